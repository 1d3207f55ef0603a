"""Weighted ridge regression for one penalty and very many classes, which all share one factorisation."""

import numpy as np
from scipy import linalg, sparse

from vectorduel.classifiers.solvers.spectrum import CentredRows, weighted_mean
from vectorduel.features.matrix import Features

_LEAST_CLASSES, _MOST_ROWS = 200, 20_000  # Their products with each other take 1.6 GB.


def worth_factoring(rows: int, n_classes: int) -> bool:
    """Whether it is quicker than coordinate ascent, whose every pass costs in proportion to the classes."""
    return n_classes > _LEAST_CLASSES and rows <= _MOST_ROWS


class FactoredRidge:
    """The problems of ``RidgePath``, from the Cholesky factor of ``Z Z' + penalty``."""

    def __init__(
        self, features: Features, members: sparse.csc_array, weight: np.ndarray, penalty: float
    ) -> None:
        self._rows, self._members = CentredRows(features, weight), members
        self._mean, self._base = weighted_mean(features, weight), 2 * (members.T @ weight) / weight.sum() - 1
        gram = self._rows.gram()
        gram[np.diag_indices_from(gram)] += penalty
        self._factor = linalg.cho_factor(gram, overwrite_a=True, check_finite=False)

    def solve(self, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those problems' weights and intercepts."""
        targets = np.where(self._members[:, problems].toarray(), 1, -1) - self._base[problems]
        scaled = self._rows.roots[:, None] * targets.astype(np.float32)
        weights = self._rows.combine(linalg.cho_solve(self._factor, scaled, check_finite=False))
        return weights, self._base[problems] - weights @ self._mean
