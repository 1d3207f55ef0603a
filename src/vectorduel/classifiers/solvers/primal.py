"""Newton's method for one class, in float64: for badly scaled features, on which the dual crawls.

The loops over rows are compiled, and only when a fit first needs them.
"""

from typing import Any

import numpy as np
from numba import njit

from vectorduel.classifiers.solvers.rows import COMPILE, Rows, add, dot
from vectorduel.utils.simd import float64_at

_PRECISION = 0.01
_MAX_CONJUGATE_STEPS = 250


def solve_primal(
    rows: Rows, costs: np.ndarray, weights: np.ndarray, tol: float, max_steps: int
) -> tuple[bool, int]:
    """Improve ``weights`` (intercept last) in place. Return whether they converged, and the steps taken."""
    signs, costs = np.sign(costs), np.abs(costs)
    w = weights.astype(np.float64)
    margins = signs * _times(rows.parts, w, np.empty(rows.count))
    # The dual may have left weights that are worse than none.
    scale = _best_step(np.zeros_like(w), w, np.ones(rows.count), margins, costs)
    w, losses = scale * w, 1 - scale * margins
    steps = 0
    while True:
        support = np.flatnonzero((losses > 0) & (costs > 0))
        objective = _inner(w, w) / 2 + _inner(costs[support], losses[support] ** 2)
        gradient = _gram(rows.parts, support, 2 * costs, w, signs, w.copy())
        # The objective is 1-strongly convex, so this is the duality gap.
        converged = _inner(gradient, gradient) / 2 <= tol * objective
        if converged or steps == max_steps:
            weights[:] = w
            return converged, steps
        direction = _newton_direction(rows, support, costs, gradient)
        gains = signs * _times(rows.parts, direction, np.empty(rows.count))
        step = _best_step(w, direction, losses, gains, costs)
        w, losses, steps = w + step * direction, losses - step * gains, steps + 1


def _newton_direction(rows: Rows, support: np.ndarray, costs: np.ndarray, gradient: np.ndarray) -> np.ndarray:
    """Conjugate gradients on ``(I + X' 2C X) d = -gradient``, until a step adds little to the fall."""
    direction, residual, search = np.zeros_like(gradient), -gradient, -gradient
    factors, zeros = 2 * costs, np.zeros(rows.count)
    size, fall = _inner(residual, residual), 0.0
    for count in range(1, _MAX_CONJUGATE_STEPS + 1):
        curved = _gram(rows.parts, support, factors, search, zeros, search.copy())
        step = size / _inner(search, curved)
        direction += step * search
        residual -= step * curved
        fall += step * size
        before, size = size, _inner(residual, residual)
        if size == 0 or count * step * before <= _PRECISION * fall:
            break
        search = residual + size / before * search
    return direction


def _best_step(
    w: np.ndarray, direction: np.ndarray, losses: np.ndarray, gains: np.ndarray, costs: np.ndarray
) -> float:
    """The minimum along ``direction``, where the slope is piecewise linear: Newton steps within a bracket."""
    along, length = _inner(w, direction), _inner(direction, direction)
    if length == 0:
        return 0.0
    step, low, high = 1.0, 0.0, np.inf
    for _ in range(50):
        left = losses - step * gains
        pull = 2 * costs * gains * (left > 0)
        slope = along + step * length - _inner(pull, left)
        low, high = (step, high) if slope < 0 else (low, step)
        change = -slope / (length + _inner(pull, gains))
        if abs(change) <= 1e-6 * step:
            break
        step = step + change if low < step + change < high else (low + high) / 2
    return step


def _inner(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.einsum("i,i", a, b))  # Not BLAS, whose sums vary with its threads.


@njit(**COMPILE, cache=True)
def _times(parts: Any, vector: np.ndarray, out: np.ndarray) -> np.ndarray:
    """``out = X @ vector``."""
    for row in range(len(out)):
        total = vector[-1]
        for p in range(len(parts)):
            total = dot(parts[p], row, float64_at(vector.ctypes.data), total)
        out[row] = total
    return out


@njit(**COMPILE, cache=True)
def _gram(
    parts: Any,
    chosen: np.ndarray,
    factors: np.ndarray,
    vector: np.ndarray,
    targets: np.ndarray,
    out: np.ndarray,
) -> np.ndarray:
    """``out += X.T @ (factors * (X @ vector - targets))`` over the chosen rows, reading each once."""
    for row in chosen:
        total = vector[-1] - targets[row]
        for p in range(len(parts)):
            total = dot(parts[p], row, float64_at(vector.ctypes.data), total)
        step = factors[row] * total
        out[-1] += step
        for p in range(len(parts)):
            add(parts[p], row, float64_at(out.ctypes.data), step)
    return out
