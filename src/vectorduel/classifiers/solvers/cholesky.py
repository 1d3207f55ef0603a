"""Weighted ridge regression for one penalty and many classes or labels, which all share one factorisation."""

import numpy as np
from scipy import linalg, sparse

from vectorduel.classifiers.heads import product
from vectorduel.classifiers.solvers.spectrum import CentredRows, weighted_mean
from vectorduel.features.matrix import Features

_LEAST_CLASSES, _MOST_ROWS = 200, 20_000  # Their products with each other take 1.6 GB.
_LEAST_LABELS, _MOST_ROWS_OF_LABELS = 16, 10_000
_TOLERANCE, _MOST_STEPS = 1e-4, 1000


def worth_factoring(rows: int, n_classes: int, multi_label: bool = False) -> bool:
    """Whether it is quicker than coordinate ascent, whose every pass costs in proportion to the classes.

    A rare label, balanced by itself, takes hundreds of passes.
    """
    if multi_label and n_classes >= _LEAST_LABELS and rows <= _MOST_ROWS_OF_LABELS:
        return True
    return n_classes > _LEAST_CLASSES and rows <= _MOST_ROWS


class FactoredRidge:
    """The problems of ``RidgePath``, from the Cholesky factor of ``Z Z' + penalty``."""

    def __init__(
        self, features: Features, members: sparse.csc_array, weight: np.ndarray, penalty: float
    ) -> None:
        self._features, self._weight, self._penalty = features, weight, penalty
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

    def solve_balanced(self, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """As ``solve``, with each row's weight divided by the share of the rows on its side.

        That changes only the penalty on the diagonal, and for a rare label only at a few rows. So conjugate
        gradients take few steps, with the factor as their preconditioner.
        """
        positive, share = self._members[:, problems].toarray(), (self._base[problems] + 1) / 2
        own_share, roots = np.where(positive, share, 1 - share), self._rows.roots[:, None]
        relief = self._penalty * (1 - own_share)  # What each row's diagonal is below the factored one.
        targets = np.where(positive, 1.0, -1.0)

        def centred(columns: np.ndarray) -> np.ndarray:  # The intercept is free.
            return columns - roots * (roots.T @ columns) / self._weight.sum()

        residual = centred(roots * targets)
        duals, direction, factored = np.zeros((3, *residual.shape))
        size, enough = np.ones(len(problems)), None
        for _ in range(_MOST_STEPS):
            solved = linalg.cho_solve(self._factor, residual.astype(np.float32), check_finite=False)
            before, size = size, np.sum(residual * solved, axis=0)
            enough = _TOLERANCE**2 * size if enough is None else enough
            if not (running := size > enough).any():
                break
            kept = running * size / np.maximum(before, 1e-30)
            direction, factored = centred(solved) + kept * direction, residual + kept * factored
            image = factored - centred(relief * direction)
            step = running * size / np.maximum(np.sum(direction * image, axis=0), 1e-30)
            duals += step * direction
            residual -= step * image
        weights = self._rows.combine(duals.astype(np.float32))
        left = targets - product(self._features, weights.T)
        return weights, np.average(left, axis=0, weights=self._weight[:, None] / own_share)
