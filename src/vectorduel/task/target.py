"""What a label is: how it is encoded, how scores become answers, and how those are scored."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar, Self

import numpy as np

from vectorduel.task.calibration import Calibration
from vectorduel.task.metrics import ONE_LABEL_METRICS, SEVERAL_LABEL_METRICS, Counts, Metric, are_right
from vectorduel.task.thresholds import Thresholds

SEPARATOR = "|"


@dataclass(frozen=True, eq=False)
class TrainingSets:
    """What each fold's model learnt from, which decides what its scores can teach a calibration."""

    class_counts: np.ndarray
    """Folds x classes."""
    sizes: np.ndarray
    forward: bool
    """Whether the folds are periods, so that none may learn from a later one."""

    def informative(self, class_counts: np.ndarray) -> np.ndarray:
        """Folds x classes: whether the fold knew the class nearly as a model with these counts does."""
        return (self.class_counts > 0) & (4 * self.class_counts >= class_counts)


@dataclass(frozen=True)
class Target(ABC):
    """A kind of label. ``y`` is what ``encode`` gives, and ``scores`` has a column for each class.

    A head gives *raw* scores. A calibration's ``margins`` makes of them those that are decided on and scored.
    """

    classes: tuple[str, ...]
    """Sorted, unless they are ``in_order``."""

    metrics: ClassVar[Mapping[str, Metric]]
    """The metrics that apply, by name."""
    exclusive: ClassVar[bool]
    """Whether each text has exactly one class, so that one class can be taken for another."""
    in_order: ClassVar[bool] = False
    """Whether the order of the classes means something, so that reports keep it."""

    @abstractmethod
    def encode(self, label_sets: Sequence[Sequence[str]]) -> np.ndarray:
        """``y``, from each row's labels."""

    @abstractmethod
    def flags(self, y: np.ndarray) -> np.ndarray:
        """Rows x classes: whether the row has the class."""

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
    def lead(self, scores: np.ndarray) -> np.ndarray:
        """How far each row's answer is from being another."""

    @abstractmethod
    def calibrate(
        self, raw: np.ndarray, y: np.ndarray, metric: str = "macro_f1", informative: np.ndarray | None = None
    ) -> Calibration | Thresholds:
        """Learn probabilities, and any thresholds, from out-of-fold scores. Rows of NaN are left out.

        ``informative`` marks the scores in ``raw`` whose model had learnt enough of the class.
        """

    @abstractmethod
    def margins_out_of_fold(
        self, raw: np.ndarray, y: np.ndarray, fold: np.ndarray, metric: str, sets: TrainingSets | None = None
    ) -> np.ndarray:
        """The scores to decide on. Whatever is learnt for a row is learnt from other, or earlier, folds."""

    def score(self, metric: str, y: np.ndarray, scores: np.ndarray) -> float:
        return self.metrics[metric].score(y, scores)

    def by_class(self, y: np.ndarray, answers: np.ndarray) -> dict[str, np.ndarray]:
        """Each class's number of ``texts``, ``precision``, ``recall`` and ``f1``."""
        return Counts.of(y, answers, len(self.classes)).table()

    def renamed(self, name: Callable[[str], str]) -> Self:
        """The target with a new name for each class. Classes that get the same one are merged."""
        return replace(self, classes=tuple(dict.fromkeys(map(name, self.classes))))

    def distances(self, y: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """The share of answers that are 0, 1, 2 and more steps off. Empty for classes without an order."""
        return np.empty(0)

    # An answer has levels, of which the last is the whole answer. Only in a tree are there several.

    @property
    def depth(self) -> int:
        return 1

    def paths(self) -> np.ndarray:
        """Classes x levels: the name of each class, cut off after each level."""
        return np.array(self.classes, object)[:, None]

    def right_by_level(self, y: np.ndarray, answers: np.ndarray) -> np.ndarray:
        """Rows x levels: whether the answer is right down to that level."""
        return are_right(y, answers)[:, None]

    def confidence_by_level(
        self, calibration: Calibration | Thresholds, raw: np.ndarray, blank: np.ndarray | None = None
    ) -> np.ndarray:
        """Rows x levels: the chance of that. It never rises from one level to the next."""
        return calibration.confidence(raw, blank)[:, None]

    def is_whole(self, y: np.ndarray) -> np.ndarray:
        """Which labels reach the last level. The others are trained on, and never scored."""
        return np.ones(len(y), bool)

    def completed(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """For labels that are not whole, the best class by ``scores`` that agrees with each."""
        return y

    def by_level_out_of_fold(
        self, raw: np.ndarray, y: np.ndarray, fold: np.ndarray, metric: str, sets: TrainingSets | None = None
    ) -> np.ndarray:
        """Rows x levels: the confidence by a calibration that never saw the row; NaN without scores."""
        confidence = np.full((len(y), self.depth), np.nan)
        for rows, calibration in self._calibrations(raw, y, fold, metric, sets):
            confidence[rows] = self.confidence_by_level(calibration, raw[rows])
        return confidence

    def _calibrations(
        self, raw: np.ndarray, y: np.ndarray, fold: np.ndarray, metric: str, sets: TrainingSets | None
    ) -> Iterator[tuple[np.ndarray, Calibration | Thresholds]]:
        """Each fold's scored rows, with a calibration from the other folds or, of periods, the earlier ones.

        A fold without any is cut in halves, each calibrated on the other. A single row calibrates itself.
        """
        scored = np.flatnonzero((fold >= 0) & ~np.isnan(raw[:, 0]))
        for number in np.unique(fold[scored]):
            own = scored[fold[scored] == number]
            others = scored[fold[scored] < number if sets and sets.forward else fold[scored] != number]
            parts = [(own, others if len(others) else own)]
            if not len(others) and len(own) > 1:
                parts = [(own[::2], own[1::2]), (own[1::2], own[::2])]
            for rows, source in parts:
                informative = sets.informative(sets.class_counts[number])[fold[source]] if sets else None
                yield rows, self.calibrate(raw[source], y[source], metric, informative)


@dataclass(frozen=True)
class OneLabel(Target):
    """Each text has exactly one class, and ``y`` holds its position."""

    metrics = ONE_LABEL_METRICS
    exclusive = True

    def encode(self, label_sets: Sequence[Sequence[str]]) -> np.ndarray:
        position = {name: at for at, name in enumerate(self.classes)}
        return np.array([position[label] for (label,) in label_sets], np.intp)

    def flags(self, y: np.ndarray) -> np.ndarray:
        return y[:, None] == np.arange(len(self.classes))

    def decode(self, y: np.ndarray) -> np.ndarray:
        return np.array(self.classes, object)[y]

    def as_cells(self, y: np.ndarray) -> np.ndarray:
        return self.decode(y)

    def decide(self, scores: np.ndarray) -> np.ndarray:
        return scores.argmax(axis=1)

    def rivals(self, scores: np.ndarray) -> tuple[int, int | None]:
        first, second = np.argsort(-scores, kind="stable")[:2].tolist()
        return first, second

    def lead(self, scores: np.ndarray) -> np.ndarray:
        second, first = np.partition(scores, -2, axis=1)[:, -2:].T
        return first - second

    def calibrate(
        self, raw: np.ndarray, y: np.ndarray, metric: str = "macro_f1", informative: np.ndarray | None = None
    ) -> Calibration:
        return Calibration.fit(raw, y)

    def margins_out_of_fold(
        self, raw: np.ndarray, y: np.ndarray, fold: np.ndarray, metric: str, sets: TrainingSets | None = None
    ) -> np.ndarray:
        return raw  # The highest score wins, whatever the calibration.


@dataclass(frozen=True)
class SeveralLabels(Target):
    """A text has any number of the classes, and ``y`` has a column of flags for each."""

    metrics = SEVERAL_LABEL_METRICS
    exclusive = False

    def encode(self, label_sets: Sequence[Sequence[str]]) -> np.ndarray:
        position = {name: at for at, name in enumerate(self.classes)}
        y = np.zeros((len(label_sets), len(self.classes)), bool)
        for row, own in enumerate(label_sets):
            y[row, [position[label] for label in own]] = True
        return y

    def flags(self, y: np.ndarray) -> np.ndarray:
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

    def lead(self, scores: np.ndarray) -> np.ndarray:
        return np.abs(scores).min(axis=1)

    def calibrate(
        self, raw: np.ndarray, y: np.ndarray, metric: str = "macro_f1", informative: np.ndarray | None = None
    ) -> Thresholds:
        return Thresholds.fit(raw, y, self.metrics[metric].favours_rare, informative)

    def margins_out_of_fold(
        self, raw: np.ndarray, y: np.ndarray, fold: np.ndarray, metric: str, sets: TrainingSets | None = None
    ) -> np.ndarray:
        margins = raw.copy()
        for rows, thresholds in self._calibrations(raw, y, fold, metric, sets):
            margins[rows] = thresholds.margins(raw[rows])
        if sets and sets.forward and (first := fold == 0).any():
            # No earlier period can teach it thresholds, so it gives as many labels as its training rows had.
            share = sets.class_counts[0].mean() / sets.sizes[0]
            margins[first] = raw[first] - np.quantile(raw[first], 1 - share)
        return margins
