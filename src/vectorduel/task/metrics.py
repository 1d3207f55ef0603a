"""The metrics: each one's range and direction, its score, and each row's influence on that score.

``y`` holds each row's class position or, with several labels a text, a column of flags for each label.
``scores`` has a column for each class. The answer is the highest score or, of several labels, each above 0.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, replace
from typing import ClassVar, Self, TypeVar

import numpy as np

Scores = TypeVar("Scores", float, np.ndarray)


@dataclass(frozen=True)
class Scale:
    """The range and direction of a metric. An error, such as the mean absolute one, has a ``best`` of 0."""

    worst: float = 0.0
    best: float = 1.0
    percent: bool = True
    """Whether a score is written as a percentage, and a gap in points."""

    @property
    def sign(self) -> int:
        """1 if higher is better, and else -1."""
        return 1 if self.best > self.worst else -1

    @property
    def span(self) -> float:
        return abs(self.best - self.worst)

    def shortfall(self, score: Scores) -> Scores:
        """How far a score is from the best possible one."""
        return self.sign * (self.best - score)

    def improved(self, score: Scores, by: float | Scores) -> Scores:
        """The score after a gain, or after a loss if ``by`` is negative. It stays within the range."""
        least, most = sorted((self.worst, self.best))
        return np.clip(score + self.sign * by, least, most)

    @property
    def factor(self) -> int:
        """What a score is multiplied by to be shown."""
        return 100 if self.percent else 1

    @property
    def directions(self) -> tuple[str, str]:
        """The words for a better score and for a worse one."""
        return ("higher", "lower") if self.sign > 0 else ("lower", "higher")

    def digits(self, value: float, sign: str = "") -> str:
        """A score or a gap in a table whose heading has the unit."""
        return f"{self.factor * value:{sign}z.{1 if self.percent else 3}f}" if np.isfinite(value) else "n/a"

    def show(self, score: float) -> str:
        return f"{100 * score:.1f}%" if self.percent else f"{score:.3f}"

    def show_gap(self, gap: float) -> str:
        if not self.percent:
            return f"{gap:.3f}"
        points = round(100 * gap, 1)
        return f"{points:z,.10g} point{'' if points == 1 else 's'}"


@dataclass(frozen=True, eq=False)
class Counts:
    """For each class, how many rows were rightly given it, how many have it, and how many were given it."""

    hits: np.ndarray
    actual: np.ndarray
    predicted: np.ndarray
    rows: int
    right: int
    """The rows whose whole answer is right."""

    @classmethod
    def of(cls, y: np.ndarray, answers: np.ndarray, n_classes: int) -> Self:
        right = are_right(y, answers)
        if y.ndim == 2:
            hits, actual, predicted = (flags.sum(axis=0) for flags in (y & answers, y, answers))
        else:
            hits, actual, predicted = (np.bincount(at, minlength=n_classes) for at in (y[right], y, answers))
        return cls(hits, actual, predicted, len(y), int(right.sum()))

    def table(self) -> dict[str, np.ndarray]:
        """Each class's number of ``texts``, ``precision``, ``recall`` and ``f1``."""
        return {"texts": self.actual, "precision": _precision(self), "recall": _recall(self), "f1": _f1(self)}

    def less(self, hits: int | np.ndarray, actual: int | np.ndarray, predicted: int | np.ndarray) -> "Counts":
        """The counts without one row, which added these."""
        return Counts(self.hits - hits, self.actual - actual, self.predicted - predicted, self.rows - 1, 0)


@dataclass(frozen=True, eq=False)
class Metric(ABC):
    """One way to score answers. The leaderboard, held-out rows, ``evaluate`` and promotion all use it."""

    words: str
    """How it is written in a sentence."""
    meaning: str
    """A sentence that explains it."""
    _: KW_ONLY
    scale: Scale = Scale()
    favours_rare: bool = False
    """Whether finding a rare class is worth more false alarms than finding a common one."""
    classes: np.ndarray | None = None
    """Marks the only classes that a macro score may average over."""

    macro: ClassVar[bool] = False
    """Whether it is a mean over classes. Two such scores compare only if they are over the same ones."""
    needs_scores: ClassVar[bool] = False
    """Whether the answers alone do not give it."""

    @property
    def heading(self) -> str:
        """Its name and unit, for a column or an axis."""
        return f"{self.words}, %" if self.scale.percent else self.words

    def over(self, classes: np.ndarray) -> Self:
        """The same metric, but a macro score averages only over the classes that are marked."""
        return replace(self, classes=classes)

    def pooled(self, y: np.ndarray, scores: np.ndarray, fold: np.ndarray) -> float:
        """The score of several folds' rows together. A mean of the folds' scores would miss rare classes."""
        return self.score(y, scores)

    def score(self, y: np.ndarray, scores: np.ndarray) -> float:
        """NaN if these rows give no score."""
        score = self.of_counts(Counts.of(y, _answers(y, scores), scores.shape[1]))
        assert score is not None
        return score

    def of_counts(self, counts: Counts) -> float | None:
        """The score, for a metric that follows from counts alone, and else None."""
        return None

    def influence(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The jackknife's pseudo-values less their mean. The score varies as the mean of these does."""
        values = (len(y) - 1) * self._drops(y, scores)
        return values - values.mean()

    def hidden_variance(self, y: np.ndarray, scores: np.ndarray) -> float:
        """The variance of the score that ``influence`` cannot show."""
        return 0.0

    @abstractmethod
    def guessing(self, y: np.ndarray) -> float:
        """The best score that can be expected without reading the texts."""

    @abstractmethod
    def _drops(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """For each row, the score less the score without that row, up to a constant."""


class Accuracy(Metric):
    """The share of rows whose whole answer is right."""

    def of_counts(self, counts: Counts) -> float:
        return counts.right / counts.rows

    def guessing(self, y: np.ndarray) -> float:
        return float(np.unique(y, axis=0, return_counts=True)[1].max() / len(y))

    def _drops(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return are_right(y, _answers(y, scores)) / max(len(y) - 1, 1)


class MicroF1(Metric):
    """The F1 of all labels' counts together."""

    def of_counts(self, counts: Counts) -> float:
        return float(_f1(_summed(counts)))

    def guessing(self, y: np.ndarray) -> float:
        hits = np.cumsum(np.sort(y.sum(axis=0))[::-1])  # Name the commonest labels, as many as does best.
        return float((2 * hits / (y.sum() + len(y) * np.arange(1, len(hits) + 1))).max())

    def _drops(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        answers = scores > 0
        by_row = (flags.sum(axis=1) for flags in (y & answers, y, answers))
        return -_f1(_summed(Counts.of(y, answers, y.shape[1])).less(*by_row))


@dataclass(frozen=True, eq=False)
class Macro(Metric):
    """A mean over the classes that occur in ``y``. Predicting another class costs only the true one."""

    term: Callable[[Counts], np.ndarray]
    """What each class adds to the mean."""

    macro = True

    def of_counts(self, counts: Counts) -> float:
        present = self._present(counts)
        return float(self.term(counts)[present].mean()) if present.any() else 0.0

    def guessing(self, y: np.ndarray) -> float:
        return self.score(y, np.ones(y.shape)) if y.ndim == 2 else 1 / len(np.unique(y))

    def hidden_variance(self, y: np.ndarray, scores: np.ndarray) -> float:
        """A few rows that are all right, or all wrong, show no spread. So each class gets one of each."""
        counts = Counts.of(y, _answers(y, scores), scores.shape[1])
        present = self._present(counts)
        term, rows = self.term(counts)[present], counts.actual[present]
        smoothed = (rows * term + 1) / (rows + 2)
        hidden = smoothed * (1 - smoothed) / (rows + 1) - term * (1 - term) / rows
        return float(hidden.clip(0).sum() / max(len(rows), 1) ** 2)

    def _drops(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Without its only row, a class leaves the mean."""
        answers = _answers(y, scores)
        counts = Counts.of(y, answers, scores.shape[1])
        present = self._present(counts)
        if y.ndim == 2:
            without = counts.less(y & answers, y, answers)
            left = self._present(without)
            return -(self.term(without) * left).sum(axis=1) / left.sum(axis=1).clip(1)
        # Leaving a row out changes the counts of two classes at most, so all rows cost one pass.
        terms = present * self.term(counts)
        hit, miss, false_alarm = (
            terms - present * self.term(counts.less(*row)) for row in ((1, 1, 1), (0, 1, 0), (0, 0, 1))
        )
        total = terms.sum() - np.where(answers == y, hit[y], miss[y] + false_alarm[answers])
        return -total / (present.sum() - (present & (counts.actual == 1))[y]).clip(1)

    def _present(self, counts: Counts) -> np.ndarray:
        return (counts.actual > 0) & (True if self.classes is None else self.classes)


class MacroAuc(Metric):
    """The area under each class's ROC curve, as a mean over the classes that some rows have and some lack."""

    macro = needs_scores = True

    def score(self, y: np.ndarray, scores: np.ndarray) -> float:
        return self.pooled(y, scores, np.zeros(len(y), int))

    def pooled(self, y: np.ndarray, scores: np.ndarray, fold: np.ndarray) -> float:
        """A text is ranked only against those of its own fold, as each fold's scores have their own scale."""
        in_order = defaultdict(list)
        for rows in (fold == number for number in np.unique(fold)):
            for at, (own, values) in _one_vs_rest(y[rows], scores[rows], self.classes).items():
                in_order[at].append(_share_below(values[~own], values[own]))
        areas = [np.concatenate(shares).mean() for shares in in_order.values()]
        return float(np.mean(areas)) if areas else float("nan")

    def guessing(self, y: np.ndarray) -> float:
        return 0.5

    def _drops(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        drops, problems = np.zeros(len(y)), _one_vs_rest(y, scores, self.classes).values()
        for own, values in problems:
            for side, signed in ((own, values), (~own, -values)):
                in_order = _share_below(signed[~side], signed[side])
                drops[side] += (in_order - in_order.mean()) / max(len(in_order) - 1, 1)
        return drops / max(len(problems), 1)


@dataclass(frozen=True, eq=False)
class OnScale(Metric):
    """A metric of ordered classes, which counts how many steps off an answer is."""

    places: np.ndarray
    """Each class's step, from 0 to ``last``, or -1 for one that is not on the scale."""
    last: int

    def _steps(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return np.array(places_on_scale(self.places, self.last, y, scores.argmax(axis=1)), float)


class MeanError(OnScale):
    """The mean absolute error."""

    def score(self, y: np.ndarray, scores: np.ndarray) -> float:
        true, given = self._steps(y, scores)
        return float(np.abs(true - given).mean())

    def guessing(self, y: np.ndarray) -> float:
        return float(np.abs(self.places[y] - np.median(self.places[y])).mean())

    def _drops(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        true, given = self._steps(y, scores)
        return np.abs(true - given) / max(len(y) - 1, 1)


class QuadraticKappa(OnScale):
    """Cohen's kappa with quadratic weights: one less the squared error over that of shuffled answers."""

    def score(self, y: np.ndarray, scores: np.ndarray) -> float:
        return float(self._of_sums(self._terms(y, scores).sum(axis=1)))

    def guessing(self, y: np.ndarray) -> float:
        return 0.0

    def _drops(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        terms = self._terms(y, scores)
        return -self._of_sums(terms.sum(axis=1, keepdims=True) - terms)

    def _terms(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        true, given = self._steps(y, scores)
        return np.array([np.ones(len(y)), true, given, true**2 + given**2, (true - given) ** 2])

    @staticmethod
    def _of_sums(sums: np.ndarray) -> np.ndarray:
        """Where all labels and answers are one class, nothing is better than chance, and kappa is 0."""
        rows, true, given, squares, errors = sums
        by_chance = rows * squares - 2 * true * given
        return np.where(by_chance > 0, 1 - rows * errors / np.maximum(by_chance, 1), 0.0)


def places_on_scale(
    places: np.ndarray, last: int, y: np.ndarray, answers: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The steps of labels and answers. One that is not on the scale is as far from the other as can be."""
    true, given = places[y], places[answers]
    true = np.where(true < 0, last * (2 * given < last), true)
    return true, np.where(given < 0, last * (2 * true < last), given)


def are_right(y: np.ndarray, answers: np.ndarray) -> np.ndarray:
    """Which rows' answers are wholly right."""
    return (y == answers).all(axis=1) if y.ndim == 2 else y == answers


def macro_roc(y: np.ndarray, scores: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    """The share of a class that is found at each rate of ``false_alarms``, as a mean over the classes."""
    return np.mean(
        [_roc(own, values, false_alarms) for own, values in _one_vs_rest(y, scores).values()], axis=0
    )


def _roc(own: np.ndarray, values: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    positives, negatives = np.sort(values[own]), np.sort(values[~own])
    # Each distinct score of the class is a step of the curve, slanted where other texts tie with it.
    steps = np.unique(positives)[::-1]
    x, y = (
        1 - np.column_stack([side.searchsorted(steps, "right"), side.searchsorted(steps)]).ravel() / len(side)
        for side in (negatives, positives)
    )
    return np.interp(false_alarms, np.r_[0, x, 1], np.r_[0, y, 1])


def _one_vs_rest(
    y: np.ndarray, scores: np.ndarray, classes: np.ndarray | None = None
) -> dict[int, tuple[np.ndarray, np.ndarray]]:
    """For each class that some rows have and some lack: which rows have it, and the values that rank them."""
    if y.ndim == 1 and scores.shape[1] == 2:
        scores = scores - scores[:, ::-1]
    by_class, problems = np.ascontiguousarray(scores.T), {}
    for at in range(len(by_class)) if classes is None else np.flatnonzero(classes).tolist():
        own = y[:, at] if y.ndim == 2 else y == at
        if own.any() and not own.all():
            problems[at] = own, by_class[at]
    return problems


def _share_below(others: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The share of ``others`` that lies below each value. A tie counts as half."""
    ordered = np.sort(others)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(others))


def _answers(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    return scores > 0 if y.ndim == 2 else scores.argmax(axis=1)


def _summed(counts: Counts) -> Counts:
    return replace(
        counts, hits=counts.hits.sum(), actual=counts.actual.sum(), predicted=counts.predicted.sum()
    )


def _f1(counts: Counts) -> np.ndarray:
    return 2 * counts.hits / np.maximum(counts.actual + counts.predicted, 1)


def _precision(counts: Counts) -> np.ndarray:
    return counts.hits / np.maximum(counts.predicted, 1)


def _recall(counts: Counts) -> np.ndarray:
    return counts.hits / np.maximum(counts.actual, 1)


def _recall_and_specificity(counts: Counts) -> np.ndarray:
    false_alarms = (counts.predicted - counts.hits) / np.maximum(counts.rows - counts.actual, 1)
    return (_recall(counts) + 1 - false_alarms) / 2


_FOUND = "is the share of a class's texts that are found, averaged over the classes."

ONE_LABEL_METRICS: dict[str, Metric] = {
    "macro_f1": Macro(
        "macro F1",
        "Macro F1 counts every class equally, and falls with each text that is put in the wrong one.",
        _f1,
        favours_rare=True,
    ),
    "balanced_accuracy": Macro(
        "balanced accuracy", f"Balanced accuracy {_FOUND}", _recall, favours_rare=True
    ),
    "accuracy": Accuracy("accuracy", "Accuracy is the share of texts that get the right class."),
    "macro_precision": Macro(
        "macro precision",
        "Macro precision is how often a predicted class is right, averaged over the classes.",
        _precision,
    ),
    "macro_recall": Macro("macro recall", f"Macro recall {_FOUND}", _recall, favours_rare=True),
    "macro_auc": MacroAuc(
        "macro ROC AUC",
        "Macro ROC AUC is how often a text of a class scores higher for it than another text does.",
        favours_rare=True,
    ),
}

SEVERAL_LABEL_METRICS: dict[str, Metric] = {
    "macro_f1": replace(
        ONE_LABEL_METRICS["macro_f1"],
        meaning="Macro F1 counts every label equally, and falls when one is missed or wrongly given.",
    ),
    "micro_f1": MicroF1(
        "micro F1", "Micro F1 counts every missed or wrongly given label equally, so common ones weigh most."
    ),
    "balanced_accuracy": Macro(
        "balanced accuracy",
        "Balanced accuracy is each label's mean of recall and specificity, averaged.",
        _recall_and_specificity,
        favours_rare=True,
    ),
    "accuracy": Accuracy(
        "exact match", "Exact match is the share of texts that get all their labels and no other."
    ),
    **{name: ONE_LABEL_METRICS[name] for name in ("macro_precision", "macro_recall", "macro_auc")},
}


def ordered_metrics(places: np.ndarray, last: int) -> dict[str, Metric]:
    """The metrics of classes at these ``places`` on a scale from 0 to ``last``."""
    error = "The mean error is how many steps of the scale an answer is off, on average. Lower is better."
    kappa = "Quadratic kappa is 1 for perfect answers and 0 for guesses. A miss costs its distance, squared."
    return {
        "mae": MeanError("mean error", error, places, last, scale=Scale(max(last, 1), 0, percent=False)),
        "qwk": QuadraticKappa("quadratic kappa", kappa, places, last, scale=Scale(-1, 1, percent=False)),
    }


ORDERED_METRICS = ordered_metrics(np.arange(2), 1)
METRICS = SEVERAL_LABEL_METRICS | ONE_LABEL_METRICS | ORDERED_METRICS
"""All that ``--metric`` may name. A ``Target`` has those that apply to it."""
