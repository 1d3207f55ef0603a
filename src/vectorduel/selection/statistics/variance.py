"""The variance of cross-validated scores and of their differences.

Five fold scores alone give a variance with four degrees of freedom, too few to find a real gap among many
candidates. So the variance comes from the rows, and the folds only raise it where they disagree more than
the rows explain, as they do for a learner whose luck lies in whole fits.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtri, ndtri, stdtr, stdtrit

TINY = 1e-20
"""Stands for a variance of zero, such as that of the gap between identical predictions."""


@dataclass(frozen=True)
class StandardErrors:
    """Standard errors, each with its degrees of freedom."""

    error: np.ndarray
    freedom: np.ndarray

    def tail(self, distance: np.ndarray) -> np.ndarray:
        """The chance that luck alone moves an estimate up by ``distance`` or more."""
        return stdtr(self.freedom, -distance / self.error)

    def deviates(self, distance: np.ndarray) -> np.ndarray:
        """``distance`` as the standard normal value that is equally unlikely."""
        return -ndtri(self.tail(distance))

    def reach(self, tail: np.ndarray | float) -> np.ndarray:
        """The distance that luck alone exceeds with the chance ``tail``."""
        return -stdtrit(self.freedom, tail) * self.error


def combine(
    by_rows: np.ndarray, by_folds: np.ndarray, units: float, folds: int, overlap: float
) -> StandardErrors:
    """Standard errors from two estimates of each variance, for several scores or gaps over the same folds.

    ``units`` is their effective number.
    ``overlap`` multiplies the rows' estimate, which misses that each row also trains the other folds' models.
    """
    by_rows, row_freedom = np.maximum(by_rows, TINY), max(units - 1, 1)
    if folds == 1:
        return StandardErrors(np.sqrt(by_rows), np.full(by_rows.shape, float(row_freedom)))
    fold_freedom = folds - 1
    usual, rare = chdtri(fold_freedom, [0.5, 0.05]) / fold_freedom
    # Luck that most candidates have is measured on all of them together.
    ratios = (by_folds / by_rows)[by_rows > TINY]
    shared = by_rows * max(overlap, np.median(ratios) / usual if ratios.size else 0)
    # One that swings beyond doubt also gets its own excess, with Satterthwaite's degrees of freedom.
    own = np.where(by_folds > rare * by_rows, np.maximum(by_folds - shared, 0), 0)
    total = shared + own
    return StandardErrors(np.sqrt(total), total**2 / (shared**2 / row_freedom + own**2 / fold_freedom))


def of_differences(covariance: np.ndarray) -> np.ndarray:
    """The variance of each pair's difference."""
    variances = np.diag(covariance)
    return variances[:, None] + variances - 2 * covariance


def clustered(shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The covariance of the columns' totals, from independent rows that hold ``weights`` of the data.

    A large row pulls the mean towards itself, which hides part of its share. That part is put back.
    """
    restored = shares / np.sqrt(np.maximum(1 - weights, TINY))[:, None] if len(shares) > 1 else shares
    return restored.T @ restored
