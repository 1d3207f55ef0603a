"""A model's classes against those of new labels: renamed, unknown and retired ones."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from vectorduel.data.cells import plain_value
from vectorduel.data.paths import renamed_path
from vectorduel.task.target import Target

Labels = tuple[str, ...]
"""One row's labels or answers, whatever the kind of target."""

NOTABLE_SHARE, _NOTABLE_ROWS = 0.02, 3
"""A class with fewer of the labelled rows than these is named, but changes no status."""
_BY_CHANCE = 0.01
"""The chance that any class of an ordinary sample is called missing."""
_ROWS_SHOWN = 5


class Renaming:
    """A model's classes under new names. Classes that get the same name are merged.

    Names match in any case or spacing. Where one of ``spellings`` matches, the name is spelt that way.
    """

    def __init__(self, target: Target, renames: Mapping[str, str], spellings: Iterable[str] = ()) -> None:
        self._renames = {plain_value(old): new for old, new in renames.items()}
        self._are_paths = target.depth > 1
        self._exact = {*spellings} or {*target.classes}
        known = (*renames.values(), *target.classes, *self._exact)
        self._spellings = {plain_value(name): name for name in known}
        names = list(map(self.name, target.classes))
        self.target = target.renamed(self.name)
        position = {name: at for at, name in enumerate(self.target.classes)}
        self._position = np.array([position[name] for name in names])

    def name(self, label: str) -> str:
        if self._are_paths:
            label = renamed_path(label, self._renames)
        else:
            label = self._renames.get(plain_value(label), label)
        return label if label in self._exact else self._spellings.get(plain_value(label), label)

    def labels(self, labels: Labels) -> Labels:
        return tuple(sorted(set(map(self.name, labels))))

    def scores(self, scores: np.ndarray) -> np.ndarray:
        """Margins or flags with a column for each new class. A merged class has its parts' highest."""
        merged = scores[:, np.unique(self._position, return_index=True)[1]]
        if merged.shape != scores.shape:
            np.maximum.at(merged.T, self._position, scores.T)
        return merged

    def encoded(self, y: np.ndarray) -> np.ndarray:
        """Labels or answers that the old target encoded, as the new one encodes them."""
        return self._position[y] if y.ndim == 1 else self.scores(y)

    def counts(self, by_class: np.ndarray) -> np.ndarray:
        return np.bincount(self._position, by_class)


@dataclass(frozen=True)
class UnknownClass:
    """A label that the model does not have."""

    label: str
    texts: int
    rows: Sequence[int | str]
    """The first few."""
    notable: bool
    """Whether it is on too many rows to be a slip."""
    renamed_from: str | None
    """The class that the model mostly gives these texts, if no label names that class."""


@dataclass(frozen=True)
class MissingClass:
    """A class of the model that no label names, though a sample of this size should have it."""

    label: str
    usual_share: float
    texts: int
    """How many texts the model still gives it."""
    rows: Sequence[int | str]
    """The first few of those."""
    labelled_as: str | None
    """Their commonest label."""
    notable: bool
    """Whether the model still gives it to more than a few."""
    retired: bool
    """Whether its texts still come, under other labels."""


def surely_missing(expected: np.ndarray, actual: np.ndarray) -> np.ndarray:
    """Which classes have no row, though so many were ``expected`` that chance does not explain it."""
    return (actual == 0) & (expected > np.log(len(expected) / _BY_CHANCE))


class Confusions:
    """Counts labels and answers by name, a batch at a time, to find the classes that have changed."""

    def __init__(self, classes: Sequence[str]) -> None:
        self._classes, self._texts = classes, 0
        self._actual: Counter[str] = Counter()
        self._confidence: defaultdict[str, float] = defaultdict(float)
        self._answers_for: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._labels_for: defaultdict[str, Counter[str]] = defaultdict(Counter)
        self._wrongly_given: Counter[str] = Counter()
        self._rows: defaultdict[str, list[int | str]] = defaultdict(list)

    def add(
        self, numbers: np.ndarray, labels: Sequence[Labels], answers: Sequence[Labels], confidence: np.ndarray
    ) -> None:
        self._texts += len(labels)
        for number, own, answer, sure in zip(numbers, labels, answers, confidence.tolist(), strict=True):
            self._actual.update(own)
            missed, extra = set(own) - set(answer), set(answer) - set(own)
            self._wrongly_given.update(extra)
            for name in extra:
                self._confidence[name] += sure
            for name in missed | extra:
                if len(self._rows[name]) < _ROWS_SHOWN:
                    self._rows[name].append(number)
            for label, given in product(sorted(missed), sorted(extra)):
                self._answers_for[label][given] += 1
                self._labels_for[given][label] += 1

    def unknown(self) -> list[UnknownClass]:
        """The labels that the model does not have, commonest first."""
        found, known = [], set(self._classes)
        all_unknown = len(self._actual) > 1 and known.isdisjoint(self._actual)
        for label, texts in self._actual.most_common():
            if label not in known:
                given, times = _commonest(self._answers_for[label])
                renamed = given not in self._actual and (all_unknown or 2 * times > texts)
                notable = all_unknown or self._is_notable(texts)
                found.append(
                    UnknownClass(label, texts, self._rows[label], notable, given if renamed else None)
                )
        return found

    def missing(self, usual_shares: np.ndarray, picked: bool) -> list[MissingClass]:
        """The classes that the labels lack. In ``picked`` rows, the confidence says how many to expect."""
        actual = np.array([self._actual[name] for name in self._classes])
        confidence = np.array([self._confidence[name] for name in self._classes])
        lacking = surely_missing(confidence if picked else usual_shares * self._texts, actual)
        whole = np.count_nonzero(actual) > 1 and 2 * usual_shares[lacking].sum() <= usual_shares.sum()
        found = []
        for at in np.flatnonzero(lacking).tolist():
            name, usual = self._classes[at], float(usual_shares[at])
            texts, (label, _) = self._wrongly_given[name], _commonest(self._labels_for[name])
            notable = self._is_notable(texts)
            retired = bool(whole and notable and not picked and 2 * texts >= usual * self._texts)
            found.append(
                MissingClass(name, usual, texts, self._rows[name], label, notable or not whole, retired)
            )
        return sorted(found, key=lambda one: -one.texts)

    def _is_notable(self, texts: int) -> bool:
        return texts >= max(_NOTABLE_ROWS, NOTABLE_SHARE * self._texts)


def _commonest(counts: Counter[str]) -> tuple[str | None, int]:
    return counts.most_common(1)[0] if counts else (None, 0)
