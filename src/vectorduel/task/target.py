"""What a label is: how it is encoded, how scores become answers, and how those are scored."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from vectorduel.task import jackknife, label_metrics, metrics
from vectorduel.task.calibration import Calibration
from vectorduel.task.thresholds import Thresholds

SEPARATOR = "|"


@dataclass(frozen=True)
class Target(ABC):
    """``y`` is what ``encode`` gives. ``scores`` has a row for each text and a column for each class.

    A head gives *raw* scores. A calibration's ``margins`` makes of them those that are decided on and scored.
    """

    classes: tuple[str, ...]
    """Sorted."""

    metrics: ClassVar[Mapping[str, str]]
    """Name -> how it is written in a sentence."""

    @abstractmethod
    def encode(self, labels: Sequence[Any]) -> np.ndarray: ...

    @abstractmethod
    def decode(self, y: np.ndarray) -> np.ndarray:
        """An object array with each row's label, or list of labels."""

    @abstractmethod
    def as_cells(self, y: np.ndarray) -> np.ndarray:
        """One string a row, for a table."""

    @abstractmethod
    def decide(self, scores: np.ndarray) -> np.ndarray:
        """The answers, encoded as ``y`` is."""

    @abstractmethod
    def rivals(self, scores: np.ndarray) -> tuple[int, int | None]:
        """For one row, the leading class and its rival: another class, or None for its threshold."""

    @abstractmethod
    def score(self, metric: str, y: np.ndarray, scores: np.ndarray) -> float: ...

    @abstractmethod
    def influence(self, metric: str, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each row's share in the score, from which its variance follows."""

    @abstractmethod
    def guessing(self, metric: str, y: np.ndarray) -> float:
        """The most that can be expected without reading the texts."""

    @abstractmethod
    def by_class(self, y: np.ndarray, answers: np.ndarray) -> dict[str, np.ndarray]:
        """Each class's number of ``texts``, ``precision``, ``recall`` and ``f1``."""

    @abstractmethod
    def calibrate(self, raw: np.ndarray, y: np.ndarray, metric: str = "macro_f1") -> Calibration | Thresholds:
        """Learn probabilities, and any thresholds, from out-of-fold scores. Rows of NaN are left out."""

    def right(self, y: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Which answers are wholly right."""
        return (y == answers).reshape(len(y), -1).all(axis=1)

    def margins_out_of_fold(
        self, raw: np.ndarray, y: np.ndarray, fold: np.ndarray, metric: str
    ) -> np.ndarray:
        """The scores to decide on. Whatever is learnt for a row is learnt from other folds."""
        margins = raw.copy()
        for rows, others in _each_fold_and_the_rest(raw, fold):
            margins[rows] = self.calibrate(raw[others], y[others], metric).margins(raw[rows])
        return margins

    def confidence_out_of_fold(
        self, raw: np.ndarray, y: np.ndarray, fold: np.ndarray, metric: str = "macro_f1"
    ) -> np.ndarray:
        """Each row's confidence by a calibration that never saw it; NaN for a row without scores."""
        confidence = np.full(len(y), np.nan)
        for rows, others in _each_fold_and_the_rest(raw, fold):
            confidence[rows] = self.calibrate(raw[others], y[others], metric).confidence(raw[rows])
        return confidence


@dataclass(frozen=True)
class OneLabel(Target):
    """Each text has exactly one class, and ``y`` holds its position."""

    metrics = metrics.METRICS

    def encode(self, labels: Sequence[str]) -> np.ndarray:
        position = {name: at for at, name in enumerate(self.classes)}
        return np.array([position[label] for label in labels], np.intp)

    def decode(self, y: np.ndarray) -> np.ndarray:
        return np.array(self.classes, object)[y]

    def as_cells(self, y: np.ndarray) -> np.ndarray:
        return self.decode(y)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1)

    def rivals(self, scores: np.ndarray) -> tuple[int, int | None]:
        first, second = np.argsort(-scores, kind="stable")[:2].tolist()
        return first, second

    def score(self, metric: str, y: np.ndarray, scores: np.ndarray) -> float:
        return metrics.score(metric, y, scores)

    def influence(self, metric: str, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return jackknife.influence(metric, y, scores)

    def guessing(self, metric: str, y: np.ndarray) -> float:
        if metric == "macro_auc":
            return 0.5
        counts = np.bincount(y)
        return float(counts.max() / len(y) if metric == "accuracy" else 1 / np.count_nonzero(counts))

    def by_class(self, y: np.ndarray, answers: np.ndarray) -> dict[str, np.ndarray]:
        return metrics.class_table(*metrics.class_counts(y, answers, len(self.classes)))

    def calibrate(self, raw: np.ndarray, y: np.ndarray, metric: str = "macro_f1") -> Calibration:
        return Calibration.fit(raw, y)

    def margins_out_of_fold(
        self, raw: np.ndarray, y: np.ndarray, fold: np.ndarray, metric: str
    ) -> np.ndarray:
        return raw  # The highest score wins, whatever the calibration.


@dataclass(frozen=True)
class SeveralLabels(Target):
    """A text has any number of the classes, and ``y`` has a column of flags for each."""

    metrics = label_metrics.METRICS

    def encode(self, labels: Sequence[Sequence[str]]) -> np.ndarray:
        position = {name: at for at, name in enumerate(self.classes)}
        y = np.zeros((len(labels), len(self.classes)), bool)
        for row, own in enumerate(labels):
            y[row, [position[label] for label in own]] = True
        return y

    def decode(self, y: np.ndarray) -> np.ndarray:
        classes = np.array(self.classes, object)
        return np.fromiter((classes[flags].tolist() for flags in y), object, len(y))

    def as_cells(self, y: np.ndarray) -> np.ndarray:
        return np.array([SEPARATOR.join(labels) for labels in self.decode(y)], object)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores > 0

    def rivals(self, scores: np.ndarray) -> tuple[int, int | None]:
        return int(scores.argmax()), None

    def score(self, metric: str, y: np.ndarray, scores: np.ndarray) -> float:
        return label_metrics.score(metric, y, scores)

    def influence(self, metric: str, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return label_metrics.influence(metric, y, scores)

    def guessing(self, metric: str, y: np.ndarray) -> float:
        return label_metrics.guessing(metric, y)

    def by_class(self, y: np.ndarray, answers: np.ndarray) -> dict[str, np.ndarray]:
        return metrics.class_table(*label_metrics.label_counts(y, answers))

    def calibrate(self, raw: np.ndarray, y: np.ndarray, metric: str = "macro_f1") -> Thresholds:
        return Thresholds.fit(raw, y, favour_rare=metric not in ("micro_f1", "accuracy", "macro_precision"))


def _each_fold_and_the_rest(raw: np.ndarray, fold: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Of the rows that have scores. A single fold is cut in two halves, and a single row stands for both."""
    rows = np.flatnonzero((fold >= 0) & ~np.isnan(raw[:, 0]))
    part = fold[rows] if len(np.unique(fold[rows])) > 1 else np.arange(len(rows)) % 2
    for number in np.unique(part):
        yield rows[part == number], rows[part != number] if len(rows) > 1 else rows
