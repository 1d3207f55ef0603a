"""Labels that have an order, such as stars or priorities."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from vectorduel.task.metrics import ONE_LABEL_METRICS, Metric, ordered_metrics, places_on_scale
from vectorduel.task.target import OneLabel


@dataclass(frozen=True)
class Ordered(OneLabel):
    """Each text has one step of a scale, and a mistake costs more the further off it is."""

    order: tuple[str, ...]
    """Every step of the scale. ``classes`` has those that some row has, in the same order."""

    in_order = True

    @property
    def metrics(self) -> Mapping[str, Metric]:  # type: ignore[override]
        return ordered_metrics(self._places(), len(self.order) - 1) | ONE_LABEL_METRICS

    def renamed(self, name: Callable[[str], str]) -> Self:
        return replace(super().renamed(name), order=tuple(dict.fromkeys(map(name, self.order))))

    def distances(self, y: np.ndarray, answers: np.ndarray) -> np.ndarray:
        true, given = places_on_scale(self._places(), len(self.order) - 1, y, answers)
        return np.bincount(np.abs(true - given)) / len(y)

    def _places(self) -> np.ndarray:
        place = {name: at for at, name in enumerate(self.order)}
        return np.array([place.get(name, -1) for name in self.classes])
