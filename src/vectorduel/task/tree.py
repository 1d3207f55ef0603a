"""Labels that are paths in a tree of categories."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import numpy as np

from vectorduel.data.paths import nodes, upper_nodes
from vectorduel.task.calibration import Calibration
from vectorduel.task.metrics import ONE_LABEL_METRICS, Metric
from vectorduel.task.target import OneLabel
from vectorduel.task.thresholds import Thresholds
from vectorduel.utils.errors import InputError


@dataclass(frozen=True)
class Tree(OneLabel):
    """Each text has one path. The classes are the leaves, so no answer can contradict the tree.

    A label that stops above the leaves is *partial*. In ``y`` it comes after the classes.
    """

    levels: int
    partial: tuple[str, ...] = ()

    @classmethod
    def of(cls, labels: Collection[str], trained: Collection[str]) -> Self:
        """The tree of ``labels``. Only those of the training rows decide which are leaves."""
        upper = upper_nodes(trained)
        if len(leaves := sorted(set(labels) - upper)) < 2:
            raise InputError(f"The only whole path is {leaves[0]!r}, but two are needed. Label more rows.")
        return cls(
            tuple(leaves), max(map(len, map(nodes, leaves))), tuple(sorted(upper.intersection(labels)))
        )

    @property
    def depth(self) -> int:
        return self.levels

    @property
    def metrics(self) -> Mapping[str, Metric]:  # type: ignore[override]
        found = dict(ONE_LABEL_METRICS)
        for level, node in enumerate(self.node_numbers().T[:-1], start=1):
            for name in ("macro_f1", "accuracy"):
                plain = found[name]
                found[f"level_{level}_{name}"] = AtLevel(
                    f"level {level} {plain.words}", plain.meaning, plain, node
                )
        return found

    def paths(self) -> np.ndarray:
        return _paths(self.classes, self.levels)

    def node_numbers(self) -> np.ndarray:
        """``paths``, with a number for each node of a level."""
        return _node_numbers(self.classes, self.levels)

    def encode(self, label_sets: Sequence[Sequence[str]]) -> np.ndarray:
        position = {name: at for at, name in reversed([*enumerate((*self.classes, *self.partial))])}
        return np.array([position[label] for (label,) in label_sets], np.intp)

    def decode(self, y: np.ndarray) -> np.ndarray:
        return np.array((*self.classes, *self.partial), object)[y]

    def is_whole(self, y: np.ndarray) -> np.ndarray:
        return y < len(self.classes)

    def completed(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        below = np.array([(self.paths() == node).any(axis=1) for node in self.partial])
        return np.where(below[y - len(self.classes)], scores, -np.inf).argmax(axis=1)

    def by_class(self, y: np.ndarray, answers: np.ndarray) -> dict[str, np.ndarray]:
        whole = self.is_whole(y)
        return super().by_class(y[whole], answers[whole])

    def right_by_level(self, y: np.ndarray, answers: np.ndarray) -> np.ndarray:
        node = self.node_numbers()
        return np.column_stack([node[y, :-1] == node[answers, :-1], y == answers])

    def calibrate(
        self, raw: np.ndarray, y: np.ndarray, metric: str = "macro_f1", informative: np.ndarray | None = None
    ) -> Calibration:
        """Each level has a calibration of its own. Sums of the leaves' probabilities are far too timid."""
        scored = ~np.isnan(raw).any(axis=1)
        raw, y = raw[scored], y[scored]
        upper = (
            Calibration.fit(_best_leaves(raw, node), node[y]) if node.any() else None
            for node in self.node_numbers().T[:-1]
        )
        return replace(Calibration.fit(raw, y), upper=tuple(upper))

    def confidence_by_level(
        self, calibration: Calibration | Thresholds, raw: np.ndarray, blank: np.ndarray | None = None
    ) -> np.ndarray:
        assert isinstance(calibration, Calibration)
        answers, found = self.decide(raw), [calibration.confidence(raw, blank)]
        for own, node in reversed([*zip(calibration.upper, self.node_numbers().T, strict=False)]):
            sure = own.confidence(_best_leaves(raw, node), blank) if own else np.ones(len(raw))
            has_siblings = (
                np.bincount(node)[node[answers]] > 1
            )  # Otherwise the node says as much as its leaf.
            found.insert(0, np.where(has_siblings, np.maximum(sure, found[0]), found[0]))
        return np.column_stack(found)


@dataclass(frozen=True, eq=False)
class AtLevel(Metric):
    """Another metric, of labels and answers that are cut off after some level."""

    plain: Metric
    node: np.ndarray
    """For each class, the number of its node at that level."""

    def score(self, y: np.ndarray, scores: np.ndarray) -> float:
        return self._metric().score(*self._cut(y, scores))

    def hidden_variance(self, y: np.ndarray, scores: np.ndarray) -> float:
        return self._metric().hidden_variance(*self._cut(y, scores))

    def guessing(self, y: np.ndarray) -> float:
        return self.plain.guessing(self.node[y])

    def _drops(self, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self._metric()._drops(*self._cut(y, scores))

    def _metric(self) -> Metric:
        return (
            self.plain if self.classes is None else self.plain.over(np.bincount(self.node, self.classes) > 0)
        )

    def _cut(self, y: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.node[y], self.node[scores.argmax(axis=1), None] == np.arange(self.node.max() + 1)


def _best_leaves(scores: np.ndarray, node: np.ndarray) -> np.ndarray:
    """Each node's score, which is that of its best leaf. So the best node lies on the best path."""
    order = np.argsort(node, kind="stable")
    return np.maximum.reduceat(scores[:, order], np.unique(node[order], return_index=True)[1], axis=1)


@lru_cache(maxsize=16)
def _paths(classes: tuple[str, ...], levels: int) -> np.ndarray:
    """A branch that ends early keeps its leaf at the levels below."""
    return np.array([[*nodes(path), *[path] * levels][:levels] for path in classes], object)


@lru_cache(maxsize=16)
def _node_numbers(classes: tuple[str, ...], levels: int) -> np.ndarray:
    return np.column_stack([np.unique(own, return_inverse=True)[1] for own in _paths(classes, levels).T])
