"""The rows of a ``Features``, as the solvers read them: in place, through one table of addresses.

Every part is taken as blocks of ``width`` columns. A dense row is one block, and a CSR entry is a block of
one. So any mix of parts has the same Numba type, and the solvers are compiled once.

Numba's disk cache watches only a kernel's own file: after editing this one, delete ``__pycache__``.
"""

from typing import Any

import numpy as np
from numba import njit
from scipy import sparse

from vectorduel.features.matrix import Features, Part
from vectorduel.utils.simd import LANES, add_scaled, float32_at, int32_at, int64_at, load, store

COMPILE: dict[str, Any] = {"fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy", "nogil": True}
_NO_WRAPPERS: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}  # Less to compile.
inner = njit(**COMPILE, **_NO_WRAPPERS, forceinline=True)

_ADDRESSES = [(name, np.uintp) for name in ("values", "indices", "indptr")]
_PART = np.dtype([*_ADDRESSES, ("width", np.int64), ("start", np.int64), ("stop", np.int64)], align=True)


class Rows:
    """``parts`` is the table. It is valid for as long as this object, which holds the arrays, lives."""

    def __init__(self, features: Features) -> None:
        self.count, self.columns = features.shape
        self._arrays = [_as_blocks(part) for part in features.parts]
        self.dense = [
            None if sparse.issparse(part) else arrays[0]
            for part, arrays in zip(features.parts, self._arrays, strict=True)
        ]
        """Each part's array, or ``None`` for a sparse one."""
        self.parts = np.zeros(len(features.parts), _PART)
        start = 0
        for at, (part, arrays) in enumerate(zip(features.parts, self._arrays, strict=True)):
            stop = start + part.shape[1]
            self.parts[at] = (*(array.ctypes.data for array in arrays), arrays[0].shape[1], start, stop)
            start = stop

    def measure(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The mean of some 500 rows, each row's product with that, and each row's squared norm."""
        mean, along, squares = np.zeros(self.columns, np.float32), np.zeros(self.count), np.zeros(self.count)
        _measure(self.parts, mean, along, squares)
        if not np.isfinite(squares).all():
            raise ValueError("X contains NaN, infinity or a value too large for float32.")
        return mean, along, squares


def _as_blocks(part: Part) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    if not sparse.issparse(part):
        values, indices, indptr = part, np.zeros(len(part), np.int32), np.arange(len(part) + 1)
    else:
        if part.format != "bsr" or part.blocksize[0] != 1:
            part = part.tocsr()
        if not part.has_canonical_format:
            part = part.copy()
            part.sum_duplicates()
        values = part.data[:, 0] if part.format == "bsr" else part.data[:, None]
        indices, indptr = part.indices, part.indptr
    return (
        np.ascontiguousarray(values, np.float32),
        np.ascontiguousarray(indices, np.int32),
        np.ascontiguousarray(indptr, np.int64),
    )


@inner
def squared_norm(part: Any, row: int) -> np.float32:
    values, indptr = float32_at(part.values), int64_at(part.indptr)
    total = np.float32(0)
    for at in range(indptr[row] * part.width, indptr[row + 1] * part.width):
        total += values[at] * values[at]
    return total


@inner
def dot(part: Any, row: int, weights: Any, zero: Any) -> Any:
    """``zero + row @ weights``, summed in the precision of ``zero``."""
    values, indices, indptr = float32_at(part.values), int32_at(part.indices), int64_at(part.indptr)
    width, start, total = part.width, part.start, zero
    if width == 1:
        for at in range(indptr[row], indptr[row + 1]):
            total += values[at] * weights[start + indices[at]]
        return total
    for at in range(indptr[row], indptr[row + 1]):
        source, target = at * width, start + indices[at] * width
        for column in range(width):
            total += values[source + column] * weights[target + column]
    return total


@inner
def add(part: Any, row: int, weights: Any, step: Any) -> None:
    """``weights += step * row``."""
    values, indices, indptr = float32_at(part.values), int32_at(part.indices), int64_at(part.indptr)
    width, start = part.width, part.start
    if width == 1:
        for at in range(indptr[row], indptr[row + 1]):
            weights[start + indices[at]] += step * values[at]
        return
    for at in range(indptr[row], indptr[row + 1]):
        source, target = at * width, start + indices[at] * width
        for column in range(width):
            weights[target + column] += step * values[source + column]


@inner
def dot_lanes(part: Any, row: int, weights: Any, scores: Any) -> None:
    """``dot`` for a CSR part and ``LANES`` classes at once, whose weights for a column lie side by side."""
    values, indices, indptr = float32_at(part.values), int32_at(part.indices), int64_at(part.indptr)
    start, total = part.start, load(scores, 0)
    for at in range(indptr[row], indptr[row + 1]):
        total = add_scaled(total, values[at], load(weights, (start + indices[at]) * LANES))
    store(scores, 0, total)


@inner
def add_lanes(part: Any, row: int, weights: Any, steps: Any) -> None:
    """``add``, as ``dot_lanes`` is ``dot``."""
    values, indices, indptr = float32_at(part.values), int32_at(part.indices), int64_at(part.indptr)
    start, step = part.start, load(steps, 0)
    for at in range(indptr[row], indptr[row + 1]):
        target = (start + indices[at]) * LANES
        store(weights, target, add_scaled(load(weights, target), values[at], step))


@inner
def dot_wide(part: Any, row: int, weights: Any, stride: int, scores: Any) -> None:
    """``dot`` for a CSR part and all classes, with ``stride`` weights a column, in whole vectors."""
    values, indices, indptr = float32_at(part.values), int32_at(part.indices), int64_at(part.indptr)
    for at in range(indptr[row], indptr[row + 1]):
        value, source = values[at], (part.start + indices[at]) * stride
        for first in range(0, stride, LANES):
            store(scores, first, add_scaled(load(scores, first), value, load(weights, source + first)))


@inner
def add_wide(part: Any, row: int, weights: Any, stride: int, steps: Any) -> None:
    """``add``, as ``dot_wide`` is ``dot``."""
    values, indices, indptr = float32_at(part.values), int32_at(part.indices), int64_at(part.indptr)
    for at in range(indptr[row], indptr[row + 1]):
        value, target = values[at], (part.start + indices[at]) * stride
        for first in range(0, stride, LANES):
            store(
                weights, target + first, add_scaled(load(weights, target + first), value, load(steps, first))
            )


@njit(**COMPILE, cache=True)
def _measure(parts: Any, mean: np.ndarray, along: np.ndarray, squares: np.ndarray) -> None:
    total, every = float32_at(mean.ctypes.data), 1 + len(along) // 500
    share = np.float32(1 / -(-len(along) // every))
    for row in range(0, len(along), every):
        for p in range(len(parts)):
            add(parts[p], row, total, share)
    for row in range(len(along)):
        for p in range(len(parts)):
            along[row] += dot(parts[p], row, total, np.float32(0))
            squares[row] += squared_norm(parts[p], row)
