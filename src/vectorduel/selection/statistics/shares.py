"""Intervals for a share, such as a precision, among rows that may come in groups."""

import numpy as np
from scipy.special import betaincinv

from vectorduel.selection.statistics.evidence import ALPHA, Estimate


def effective_rows(flags: np.ndarray, unit: np.ndarray) -> float:
    """How many independent rows would say as much about the share of ``flags``.

    Rows of one unit that err together count as fewer. Flags that are all alike count once a unit.
    """
    swings = flags - flags.mean() if flags.any() and not flags.all() else np.ones(len(flags))
    return len(flags) / max(float((np.bincount(unit, swings) ** 2).sum() / (swings**2).sum()), 1)


def lower_bound(share: float, rows: float, risk: float) -> float:
    """Clopper and Pearson's bound: the true share lies under it with a chance of at most ``risk``."""
    return float(betaincinv(share * rows, (1 - share) * rows + 1, risk)) if share else 0.0


def share_estimate(share: float, rows: float) -> Estimate:
    """A share of this many independent rows, with Clopper and Pearson's 95% interval."""
    return Estimate(share, lower_bound(share, rows, ALPHA / 2), 1 - lower_bound(1 - share, rows, ALPHA / 2))
