"""Feature matrices inside a comparison: float32 parts side by side, each in its cheapest layout."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

Part = Any
"""A float32 ``ndarray``, ``csr_array``, or ``bsr_array`` with blocks of one row by D columns."""


def segments(offsets: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Select rows of a ragged array: the positions of their items, and the rows' new offsets."""
    lengths = offsets[rows + 1] - offsets[rows]
    new = np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)])
    return np.arange(new[-1]) + np.repeat(offsets[rows] - new[:-1], lengths), new


@dataclass(frozen=True)
class Features:
    """The concatenation of ``parts``, without the copy. ``LinearSVM`` reads it as it is."""

    parts: tuple[Part, ...]

    @property
    def shape(self) -> tuple[int, int]:
        return self.parts[0].shape[0], sum(part.shape[1] for part in self.parts)

    def __getitem__(self, rows: np.ndarray) -> "Features":
        return Features(tuple(_take(part, rows) for part in self.parts))

    def __matmul__(self, weights: np.ndarray) -> np.ndarray:
        """The product with a matrix that has a row for each column. Not by BLAS, whose sums vary."""
        product, start = np.zeros((self.shape[0], weights.shape[1]), np.float32), 0
        for part in self.parts:
            own = weights[start : (start := start + part.shape[1])]
            if sparse.issparse(part):
                product += part @ own
            else:
                product += np.einsum("ij,kj->ik", part, np.ascontiguousarray(own.T))
        return product

    def matrix(self, copy: bool = False) -> Any:
        """One matrix that any scikit-learn estimator accepts: CSR if a part is CSR, else dense.

        With ``copy`` it shares no memory with the parts, so an estimator may change it in place.
        """
        if copy and len(self.parts) == 1:
            return Features((self.parts[0].copy(),)).matrix()
        if not any(sparse.issparse(part) and part.format == "csr" for part in self.parts):
            dense = [_dense(part) if sparse.issparse(part) else part for part in self.parts]
            return dense[0] if len(dense) == 1 else np.hstack(dense)
        joined = sparse.hstack([sparse.csr_array(part) for part in self.parts], format="csr")
        # liblinear and the trees take 32-bit indices only.
        joined.indices, joined.indptr = sparse.safely_cast_index_arrays(joined, np.int32)
        return joined


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    """Float32 rows of length 1. A row of zeros stays as it is."""
    vectors = np.asarray(vectors, np.float32)
    lengths = np.sqrt(np.einsum("ij,ij->i", vectors, vectors))[:, None]
    return vectors / np.where(lengths > 0, lengths, 1)


def unit_sparse_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """``unit_rows`` for CSR, in place."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    lengths = np.sqrt(np.bincount(rows, matrix.data**2))
    matrix.data /= np.where(lengths > 0, lengths, 1)[rows]
    return matrix


def _dense(blocks: Part) -> np.ndarray:
    """What ``toarray`` gives, without its detour through one index pair for each value."""
    (rows, columns), width = blocks.shape, blocks.blocksize[1]
    dense = np.zeros((rows, columns // width, width), np.float32)
    dense[np.repeat(np.arange(rows), np.diff(blocks.indptr)), blocks.indices] = blocks.data[:, 0]
    return dense.reshape(rows, columns)


def _take(part: Part, rows: np.ndarray) -> Part:
    if not (sparse.issparse(part) and part.format == "bsr"):
        return part[rows]
    at, offsets = segments(part.indptr, rows)
    return sparse.bsr_array(
        (part.data[at], part.indices[at], offsets), shape=(len(rows), part.shape[1]), blocksize=part.blocksize
    )
