"""For several labels a text: from each label's score to its probability, and to a yes or a no."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vectorduel.task.calibration import sigmoid

_PULL = 2.0
"""How firmly a label's curve is held to the one that all labels share. A rare label stays near it."""
_TRUSTED_FROM = 30
"""With this many texts of a label, their F1 counts as much as the F1 that its curve expects."""
_STEPS = 25


@dataclass(frozen=True, eq=False)
class Thresholds:
    """A label's probability is ``sigmoid(slope * score + intercept)``. From its threshold up, it is given.

    With true probabilities, micro F1 is highest at a threshold of half that F1. A label may have a threshold
    of its own, where its own F1 is highest. That stays above a quarter of the shared one, as a label that
    cannot be learnt would else be given to most texts.
    """

    slopes: np.ndarray
    intercepts: np.ndarray
    thresholds: np.ndarray
    at_least_one: bool
    """Whether every text that it learnt from has a label. If so, the likeliest is always given."""
    shares: np.ndarray
    """Of the texts that have each label."""
    exact_match: tuple[float, float] = (1.0, 0.0)
    """The slope and intercept that correct the odds of a whole answer, as labels are not independent."""

    @classmethod
    def fit(
        cls,
        scores: np.ndarray,
        y: np.ndarray,
        favour_rare: bool = True,
        informative: np.ndarray | None = None,
    ) -> Self:
        """Learn from scores of rows that the classifier was not trained on. Rows of NaN are left out.

        Only the ``informative`` scores count. A label with no such score for a text that has it gets the
        shared curve and the shared threshold.
        """
        scored = ~np.isnan(scores).any(axis=1)
        scores, y = scores[scored].astype(float), y[scored]
        counted = np.ones(y.shape, bool) if informative is None else informative[scored]
        counted = counted & (counted & y).any(axis=0)
        if not counted.any():
            counted = ~counted
        centre, spread = scores[counted].mean(), scores[counted].std() or 1.0
        x = (scores - centre) / spread
        shared = _logistic(x[counted][:, None], y[counted][:, None], np.zeros((2, 1)), 0.01)
        slopes, intercepts = _logistic(x, y, np.repeat(shared, y.shape[1], axis=1), _PULL, counted)
        slopes = np.maximum(slopes, 1e-6) / spread  # A higher score never means less.
        intercepts = intercepts - slopes * centre
        chances = sigmoid(scores * slopes + intercepts) * counted
        pooled = np.sort(chances, axis=None)[::-1, None]
        thresholds = np.full(y.shape[1], _f1_by_cut(pooled).max() / 2)
        if favour_rare:
            own = np.maximum(_own_thresholds(chances, y & counted), thresholds / 4)
            thresholds = np.where(counted.any(axis=0), own, thresholds)
        fitted = cls(slopes, intercepts, thresholds, bool(y.any(axis=1).all()), y.mean(axis=0))
        right = ((fitted.margins(scores) > 0) == y).all(axis=1)
        line = _logistic(fitted._odds(scores)[:, None], right[:, None], np.array([[1.0], [0.0]]), _PULL)
        return replace(fitted, exact_match=(max(float(line[0, 0]), 0.0), float(line[1, 0])))

    def margins(self, scores: np.ndarray) -> np.ndarray:
        """How far each label's log-odds lie above its threshold's."""
        odds = scores * self.slopes + self.intercepts
        margins = (odds - _logit(self.thresholds)).astype(np.float32)
        if self.at_least_one:
            empty = np.flatnonzero(margins.max(axis=1) <= 0)
            margins[empty, odds[empty].argmax(axis=1)] = 1e-6
        return margins

    def cut(self, label: int) -> float:
        """The score at which the label reaches its threshold."""
        return float((_logit(self.thresholds[label]) - self.intercepts[label]) / self.slopes[label])

    def probabilities(self, scores: np.ndarray, blank: np.ndarray | None = None) -> np.ndarray:
        """Each label's own. ``blank`` marks texts without any feature, of which nothing more is known."""
        chances = sigmoid(scores * self.slopes + self.intercepts)
        if blank is not None:
            chances[blank] = self.shares
        return chances

    def confidence(self, scores: np.ndarray, blank: np.ndarray | None = None) -> np.ndarray:
        """For each row, the chance that the labels that are given are exactly the right ones."""
        return sigmoid(self.exact_match[0] * self._odds(scores, blank) + self.exact_match[1])

    def _odds(self, scores: np.ndarray, blank: np.ndarray | None = None) -> np.ndarray:
        chances = self.probabilities(scores, blank)
        return _logit(np.where(self.margins(scores) > 0, chances, 1 - chances).prod(axis=1))


def _logit(chances: np.ndarray) -> np.ndarray:
    chances = np.clip(chances, 1e-9, 1 - 1e-9)
    return np.log(chances / (1 - chances))


def _logistic(
    x: np.ndarray, y: np.ndarray, prior: np.ndarray, pull: float, counted: np.ndarray | bool = True
) -> np.ndarray:
    """For each column, the slope and intercept of the ``counted`` rows' logistic curve, near ``prior``."""
    line, identity = prior.copy(), np.eye(2)[:, :, None]
    for _ in range(_STEPS):
        chances = 1 / (1 + np.exp(-np.clip(x * line[0] + line[1], -30, 30)))
        errors, weights = (chances - y) * counted, chances * (1 - chances) * counted
        gradient = np.array([(errors * x).sum(axis=0), errors.sum(axis=0)]) + pull * (line - prior)
        cross = (weights * x).sum(axis=0)
        hessian = np.array([[(weights * x * x).sum(axis=0), cross], [cross, weights.sum(axis=0)]])
        step = np.linalg.solve((hessian + pull * identity).T, gradient.T[..., None])[..., 0].T
        line -= step / np.maximum(np.abs(step).max(axis=0) / 2, 1)
        if np.abs(step).max() < 1e-3:
            break
    return line


def _own_thresholds(chances: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Where each label's F1 is highest, by a blend of its true labels and its probabilities."""
    order, labels = np.argsort(-chances, axis=0, kind="stable"), np.arange(y.shape[1])
    chances, y = np.take_along_axis(chances, order, axis=0), np.take_along_axis(y, order, axis=0)
    trust = y.sum(axis=0) / (y.sum(axis=0) + _TRUSTED_FROM)
    last = _f1_by_cut(trust * y + (1 - trust) * chances).argmax(axis=0)
    return np.sqrt(chances[last, labels] * np.vstack([chances[1:], np.zeros(len(labels))])[last, labels])


def _f1_by_cut(truth: np.ndarray) -> np.ndarray:
    """For each column, the F1 of saying yes to the first row, to the first two, and so on."""
    hits = np.cumsum(truth, axis=0)
    return 2 * hits / (hits[-1] + np.arange(1, len(hits) + 1)[:, None])
