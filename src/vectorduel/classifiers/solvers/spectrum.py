"""Weighted ridge regression for every penalty at once, from one eigendecomposition.

Let ``Z`` be the features, centred and with each row times the root of its weight, and ``Z Z' = U L U'``. The
fit with penalty ``a`` shrinks the targets along each column of ``U`` by ``L / (L + a)``. Dividing a row's
residual by one minus its leverage gives exactly its residual in a fit without that row.
"""

from collections.abc import Iterator
from typing import Any, Protocol

import numpy as np
from scipy import linalg, sparse

from vectorduel.classifiers.solvers.gram import combine_rows, dense_slabs, row_products
from vectorduel.features.matrix import Features


class Spectrum(Protocol):
    values: np.ndarray

    def vectors(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """The numbers of some rows at a time, and those rows of ``U``."""

    def combine(self, factors: np.ndarray) -> np.ndarray:
        """``(U @ factors).T @ Z``."""


class CentredRows:
    """``Z``, which is never formed, so that sparse parts stay sparse."""

    def __init__(self, features: Features, weight: np.ndarray) -> None:
        self.roots = np.sqrt(weight, dtype=np.float32)
        self._shares = (weight / weight.sum()).astype(np.float32)
        # Dense rows may be nearly alike, and then float32 would lose what tells them apart.
        centred = (part if sparse.issparse(part) else part - self._shares @ part for part in features.parts)
        self._features = Features(tuple(centred))

    def gram(self) -> np.ndarray:
        """``Z @ Z.T``, in the layout that LAPACK overwrites without a copy."""
        gram = row_products(self._features)
        gram -= self._shares @ gram
        gram -= (gram @ self._shares)[:, None]
        gram *= self.roots
        gram *= self.roots[:, None]
        return gram.T

    def combine(self, factors: np.ndarray) -> np.ndarray:
        """``factors.T @ Z``."""
        by_row = self.roots[:, None] * factors
        return combine_rows(self._features, by_row - np.outer(self._shares, by_row.sum(axis=0)))


class OfRows:
    """From the products of rows with rows: for few rows, and any number of columns."""

    def __init__(self, features: Features, weight: np.ndarray) -> None:
        self._rows = CentredRows(features, weight)
        values, self._vectors = linalg.eigh(self._rows.gram(), driver="evd", overwrite_a=True)
        self.values = np.maximum(values, 0)

    def vectors(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        yield np.arange(len(self._vectors)), self._vectors

    def combine(self, factors: np.ndarray) -> np.ndarray:
        return self._rows.combine(self._vectors @ factors)


class OfColumns:
    """From the products of columns with columns: for few columns, and any number of rows."""

    def __init__(self, features: Features, weight: np.ndarray) -> None:
        self._features, self._roots = features, np.sqrt(weight)
        self._mean = weighted_mean(features, weight)
        values, axes = linalg.eigh(sum(slab.T @ slab for _, slab in self._slabs()), driver="evd")
        real = values > 1e-12 * values[-1]
        self.values, self._axes = values[real], axes[:, real]

    def vectors(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, slab in self._slabs():
            yield rows, slab @ self._axes / np.sqrt(self.values)

    def combine(self, factors: np.ndarray) -> np.ndarray:
        return (factors.T * np.sqrt(self.values)) @ self._axes.T

    def _slabs(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        for rows, slab in dense_slabs(self._features):
            yield rows, self._roots[rows, None] * (slab - self._mean)


def weighted_mean(features: Features, weight: np.ndarray) -> np.ndarray:
    return combine_rows(features, (weight / weight.sum()).astype(np.float32)[:, None])[0]


class RidgePath:
    """Ridge on the targets -1 and 1, with a free intercept. ``members`` is true where the target is 1."""

    def __init__(self, features: Features, members: sparse.csc_array, weight: np.ndarray) -> None:
        self._members, self._weight = members.tocsr(), weight
        narrow = features.shape[1] < features.shape[0] / 2
        self._spectrum: Spectrum = (OfColumns if narrow else OfRows)(features, weight)
        self.spread = float(self._spectrum.values.sum() / weight.sum())
        """A row's mean squared distance from the mean row."""
        self._mean = weighted_mean(features, weight)
        self._base = 2 * (members.T @ weight) / weight.sum() - 1
        self._projected: Any = sum(
            vectors.T
            @ (np.sqrt(weight[rows, None]) * (self._targets(rows) - self._base)).astype(vectors.dtype)
            for rows, vectors in self._spectrum.vectors()
        )

    def left_out(self, penalties: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
        """The number of a penalty, and of some rows the weights, targets and scores in a fit without each."""
        values = self._spectrum.values
        for rows, vectors in self._spectrum.vectors():
            targets, weight, squares = self._targets(rows), self._weight[rows], vectors**2
            for number, penalty in enumerate(penalties):
                kept = (values / (values + penalty)).astype(vectors.dtype)
                fitted = self._base + vectors @ (kept[:, None] * self._projected) / np.sqrt(weight[:, None])
                leverage = squares @ kept + weight / self._weight.sum()
                residuals = (targets - fitted) / np.maximum(1 - leverage, 1e-6)[:, None]
                yield number, weight, targets, targets - residuals

    def solve(self, penalty: float, problems: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those problems' weights and intercepts."""
        weights = self._spectrum.combine(
            self._projected[:, problems] / (self._spectrum.values[:, None] + penalty)
        )
        return weights, self._base[problems] - weights @ self._mean

    def _targets(self, rows: np.ndarray) -> np.ndarray:
        return np.where(self._members[rows].toarray(), np.float32(1), np.float32(-1))
