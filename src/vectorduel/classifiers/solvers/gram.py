"""Products of a ``Features`` with itself and with dense matrices, each part in its quickest way."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from vectorduel.features.matrix import Features, Part

_COMMON = 0.02  # BLAS is quicker than a sparse product for a column that this share of the rows fill.
_SLAB = 2048


def row_products(features: Features) -> np.ndarray:
    """``X @ X.T``. It is filled a few rows at a time, so that nothing else of its size is held."""
    gram = np.zeros((features.shape[0], features.shape[0]), np.float32)
    for part in features.parts:
        if not sparse.issparse(part):
            _add_dense(gram, part)
        elif part.format == "bsr" and part.blocksize[0] == 1 and part.has_canonical_format:
            _add_blocks(gram, part)
        else:
            _add_sparse(gram, part)
    return gram


def _add_dense(gram: np.ndarray, part: np.ndarray) -> None:
    for rows in _slices(len(part)):
        slab = part[rows]
        gram[rows, rows] += slab @ slab.T
        with_earlier = slab @ part[: rows.start].T
        gram[rows, : rows.start] += with_earlier
        gram[: rows.start, rows] += with_earlier.T


def _add_blocks(gram: np.ndarray, part: Part) -> None:
    owners = np.repeat(np.arange(part.shape[0]), np.diff(part.indptr))
    for block in np.unique(part.indices):
        at = np.flatnonzero(part.indices == block)
        values, own = part.data[at, 0], owners[at]
        for some in _slices(len(at)):
            gram[np.ix_(own[some], own)] += values[some] @ values.T


def _add_sparse(gram: np.ndarray, part: Part) -> None:
    columns = sparse.csc_array(part)
    common = np.diff(columns.indptr) > _COMMON * part.shape[0]
    rare, frequent = columns[:, ~common], columns[:, common]
    by_row = rare.tocsr()
    for rows in _slices(part.shape[0]):
        gram[rows] += (by_row[rows] @ rare.T).toarray()
    for some in _slices(frequent.shape[1]):
        _add_dense(gram, frequent[:, some].toarray())


def _slices(length: int) -> list[slice]:
    return [slice(first, first + _SLAB) for first in range(0, length, _SLAB)]


def combine_rows(features: Features, factors: np.ndarray) -> np.ndarray:
    """``factors.T @ X``, for ``factors`` of rows x outputs."""
    return np.vstack([part.T @ factors for part in features.parts]).T


def dense_slabs(features: Features) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The numbers of a few rows at a time, and those rows as a dense array."""
    for first in range(0, features.shape[0], _SLAB):
        rows = np.arange(first, min(first + _SLAB, features.shape[0]))
        matrix = features[rows].matrix()
        yield rows, matrix.toarray() if sparse.issparse(matrix) else matrix
