"""From a classifier's scores to the chance that its prediction is right, and to every class's."""

from dataclasses import dataclass

import numpy as np

RIVALS = 5


@dataclass(frozen=True)
class Calibration:
    """Temperature scaling of the top class against its nearest rivals, then a logistic curve (Platt).

    ``confidence = sigmoid(slope * odds + intercept)``, with ``odds = -log(sum(exp(-lead / temperature)))``
    over the top class's leads. It never changes a prediction.
    """

    temperature: float
    slope: float
    intercept: float
    shares: tuple[float, ...] = ()
    """Of each class among the texts: how often it is the right answer when nothing could be read."""
    upper: tuple["Calibration | None", ...] = ()
    """In a tree, the calibration of each level above the leaves. None for a level of a single node."""

    @classmethod
    def fit(cls, scores: np.ndarray, y: np.ndarray) -> "Calibration":
        """Learn from scores of rows that the classifier was not trained on. Rows of NaN are left out."""
        from scipy.optimize import minimize, minimize_scalar  # Slow to import, and predicting needs neither.

        scored = ~np.isnan(scores).any(axis=1)
        scores, y = scores[scored], np.asarray(y)[scored]
        leads = _leads(scores)
        # As if one more right and one more wrong prediction had been seen: no sample proves certainty.
        target = ((scores.argmax(axis=1) == y) * len(y) + 1) / (len(y) + 2)

        def loss(odds: np.ndarray) -> float:
            return float(np.sum(np.logaddexp(0, odds) - target * odds))

        scale = np.log(np.median(leads[:, 0]) or leads[:, 0].mean() or 1.0)
        search = minimize_scalar(
            lambda log: loss(_odds(leads, np.exp(log))),
            bounds=(scale - 5, scale + 5),
            options={"xatol": 0.01},
        )
        temperature = float(np.exp(search.x))
        design = np.column_stack([_odds(leads, temperature), np.ones(len(y))])
        unchanged = np.array([1.0, 0.0])

        def objective(line: np.ndarray) -> tuple[float, np.ndarray]:
            odds, change = design @ line, line - unchanged
            return loss(odds) + change @ change, (sigmoid(odds) - target) @ design + 2 * change

        slope, intercept = minimize(objective, unchanged, jac=True, bounds=[(0, None), (None, None)]).x
        shares = np.bincount(y, minlength=scores.shape[1]) / len(y)
        return cls(temperature, float(slope), float(intercept), tuple(shares.tolist()))

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """The scores to decide on: the head's own."""
        return scores

    def confidence(self, scores: np.ndarray, blank: np.ndarray | None = None) -> np.ndarray:
        """For each row, the chance that the class with the highest score is the right one.

        ``blank`` marks texts without any feature. The intercepts alone score those, and can look very sure.
        """
        confidence = sigmoid(self.slope * _odds(_leads(scores), self.temperature) + self.intercept)
        if blank is not None:
            confidence[blank] = np.minimum(confidence[blank], np.take(self.shares, scores[blank].argmax(1)))
        return confidence

    def probabilities(self, scores: np.ndarray, blank: np.ndarray | None = None) -> np.ndarray:
        """The top class has its ``confidence``, and the others share the rest by the softmax of their scores.

        The top class stays on top: it gets at least an even share, and the others are levelled if need be.
        """
        n_classes, top = scores.shape[1], (np.arange(len(scores)), scores.argmax(axis=1))
        confidence = np.maximum(self.confidence(scores, blank), 1 / n_classes + 1e-6)[:, None]
        rivals = scores.astype(float) / self.temperature
        rivals[top] = -np.inf
        rivals = np.exp(rivals - rivals.max(axis=1, keepdims=True))
        rivals *= (1 - confidence) / rivals.sum(axis=1, keepdims=True)
        level = (1 - confidence) / (n_classes - 1)
        room, excess = confidence - 1e-7 - level, rivals.max(axis=1, keepdims=True) - level
        probabilities = level + (rivals - level) * room / np.maximum(excess, room)
        probabilities[top] = confidence[:, 0]
        return np.maximum(probabilities, 0)


def sigmoid(odds: np.ndarray) -> np.ndarray:
    return np.exp(-np.logaddexp(0, -odds))


def _leads(scores: np.ndarray) -> np.ndarray:
    top = np.sort(scores, axis=1)[:, ::-1][:, : RIVALS + 1].astype(float)
    return top[:, :1] - top[:, 1:]


def _odds(leads: np.ndarray, temperature: float) -> np.ndarray:
    nearest = leads[:, :1]
    return nearest[:, 0] / temperature - np.log(np.exp((nearest - leads) / temperature).sum(axis=1))
