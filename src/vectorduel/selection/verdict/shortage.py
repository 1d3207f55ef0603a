"""What a data set lacks, when its scores are too uncertain to use."""

from dataclasses import dataclass

import numpy as np

from vectorduel.selection.verdict.comparison import Comparison

WIDEST_USEFUL_INTERVAL = 0.10
FEW_TEXTS, FEW_IN_A_CLASS = 500, 30


@dataclass(frozen=True)
class Shortage:
    texts: int
    units: int
    """How many of them are independent."""
    small_classes: dict[str, int]
    """With their texts, smallest first, if they are the cause. Otherwise there are too few units."""


def small_classes(comparison: Comparison) -> dict[str, int]:
    """The classes with few texts, if the metric's uncertainty is mostly theirs."""
    y = comparison.y[comparison.problem.final.train]
    counts = comparison.target.by_class(y, y)["texts"]
    present = [at for at in np.argsort(counts, kind="stable") if counts[at]]
    small = [at for at in present if counts[at] < FEW_IN_A_CLASS]
    counts_every_class = comparison.metric.startswith(("macro", "balanced"))
    all_is_small = len(small) == len(present) and len(y) < FEW_TEXTS
    # A class adds to a macro score's variance in inverse proportion to its texts.
    if counts_every_class and not all_is_small and 2 * sum(1 / counts[small]) > sum(1 / counts[present]):
        return {comparison.classes[at]: int(counts[at]) for at in small}
    return {}


def find_shortage(comparison: Comparison, width: float) -> Shortage | None:
    """Why the top score's interval is this wide. None if it is narrow, or if more data is no clear cure."""
    if width <= WIDEST_USEFUL_INTERVAL:
        return None
    rows = np.flatnonzero(comparison.fold >= 0)
    units, small = len(np.unique(comparison.units(rows))), small_classes(comparison)
    return Shortage(len(rows), units, small) if small or units < FEW_TEXTS else None
