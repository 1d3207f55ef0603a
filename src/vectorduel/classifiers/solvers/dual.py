"""Dual coordinate descent for the squared hinge loss, for all classes in each pass over the rows.

With ``w = sum(alpha[i] * sign[i] * x[i])``, the dual's slope in ``alpha[i] >= 0`` is
``sign[i] * w @ x[i] - 1 + alpha[i] / (2 * cost[i])`` (Hsieh et al., 2008). Three things make it quick.

Shrinking. A pair of row and class that lies well outside the margin is left out of the next passes.
A class is solved only by a complete pass, over all its rows.

Damping. Rows have much in common: the intercept, and in dense features most of their length. That shared
direction ``u`` shortens every step, so a proximal term takes most of it out: the weights in use are
``w - shift * u``, where ``shift`` absorbs a share of each step along ``u``. It decays after each pass and
counts towards the duality gap, so the optimum is the same.

Momentum. On long rows, such as raw counts, ``alpha`` creeps the same way for thousands of passes. A fit that
is still going after some passes leaps ahead along that way, by Nesterov's rule with restarts.
"""

from typing import Any

import numpy as np
from numba import njit

from vectorduel.classifiers.solvers.rows import COMPILE, Rows, add, add_lanes, dot, dot_lanes
from vectorduel.utils.simd import LANES, aligned_zeros, float32_at

_KEPT = 0.05  # What damping leaves of the shared direction, as a share of the rest of a row's curvature.
_WIDEST_SLACK = 0.3  # A pair this far outside the margin is always left out; a nearer one as the fit settles.
_ROUGH = 1e-2  # The relative gap at which the pairs left out are first looked at again.
_REVIEW = 40  # Passes between looks at whether the dual is the wrong method for a class.
_PATIENCE, _STRIDE = 30, 4  # Passes before the first leap, and between two.


class Descent:
    """One fit. ``costs`` is rows x classes, negative where the row is not of the class.

    ``alpha``, of the same shape, is the starting point and is improved in place.
    """

    def __init__(self, rows: Rows, costs: np.ndarray, alpha: np.ndarray) -> None:
        self.rows, self.costs, self.alpha = rows, costs, alpha
        n_classes = costs.shape[1]

        mean, along, squares = rows.measure()
        length = np.sqrt(np.square(mean, dtype=np.float64).sum() + 1)  # The intercept is a column of ones.
        self.shared = (np.append(mean, 1) / length).astype(np.float32)
        norms, self.along = squares + 1, (along + 1) / length
        common = np.mean(self.along**2)
        rest = norms.mean() - common + 1 / (2 * np.abs(costs).mean())
        self.damping = float(np.clip(1 - _KEPT * rest / common, 0, 0.9999))
        self.norms = np.maximum(norms - self.damping * self.along**2, (1 - self.damping) * norms)
        self.shifts = np.zeros(n_classes)

        # Blocks are quickest with each class's weights apart, CSR with the classes' weights side by side.
        by_lanes = (rows.parts["width"] == 1) & (n_classes > 1)
        self.plain, self.interleaved = rows.parts[~by_lanes], rows.parts[by_lanes]
        self.own = np.zeros((n_classes, rows.columns + 1), np.float32)
        self.lanes = aligned_zeros(-(-n_classes // LANES), self.interleaved["stop"].max(initial=0), LANES)

        self.active = alpha > 0
        self.waiting = np.asarray(self.active.any(axis=1))
        self.slack = np.full(n_classes, _WIDEST_SLACK)
        self._pass(np.flatnonzero(self.waiting), replay=alpha)
        self.before, self.landed = np.zeros((2, n_classes, rows.count))  # Round the last leap.
        self.leaps = np.zeros(n_classes)

    def run(self, tol: float, max_passes: int, random: np.random.RandomState) -> tuple[np.ndarray, int]:
        """Return which classes are solved, and the number of passes."""
        solved = np.zeros(self.costs.shape[1], bool)
        pending = ~solved
        passes, complete, target = 0, True, np.full(len(solved), max(tol, _ROUGH))
        while passes < max_passes and pending.any():
            if complete:
                np.logical_and(self.costs != 0, pending, out=self.active)
                self.waiting[:] = True
                running = pending.copy()
            self.shifts[running] *= self.damping
            gap, objective, mass = self._pass(random.permutation(np.flatnonzero(self.waiting)))
            passes += 1
            self.slack = np.minimum(2 * np.sqrt(gap / np.where(mass > 0, mass, 1)), _WIDEST_SLACK)
            gap += self.shifts**2 / 2
            if complete:
                solved |= running & (gap <= tol * objective)
                pending &= ~solved
            if review := passes % _REVIEW == 0:
                # With more support vectors than columns the dual is near singular, and Newton is quicker.
                crowded = np.count_nonzero(self.alpha, axis=0) > 2 * self.rows.columns
                pending &= ~(running & crowded & (gap > _ROUGH * objective))
            stopping = running & ((gap <= target * objective) | ~pending)
            self.active[:, stopping] = False
            running &= ~stopping
            target[stopping] = tol
            if running.any() and passes >= _PATIENCE and passes % _STRIDE == 0:
                self._leap(running & (gap < objective))  # Not one that may be running away.
            complete = review or not running.any()
        return solved, passes

    def weights(self) -> np.ndarray:
        """Classes x (columns + 1), with the intercept last."""
        weights = np.outer(-self.shifts.astype(np.float32), self.shared)
        weights += self.own
        for group, first in zip(self.lanes, range(0, len(weights), LANES), strict=True):
            weights[first : first + LANES, : len(group)] += group.T[: len(weights) - first]
        return weights

    def _leap(self, running: np.ndarray) -> None:
        """Go on along the way since the last leap, unless the passes in between have turned back."""
        classes = np.flatnonzero(running)
        alpha, before, landed = self.alpha[:, classes].T, self.before[classes], self.landed[classes]
        onward = np.einsum("ij,ij->i", alpha - landed, alpha - before) > 0
        leaps = self.leaps[classes] = np.where(onward, self.leaps[classes] + 1, 0)
        change = np.maximum((alpha - before) * (leaps / (leaps + 3))[:, None], -alpha)
        self.before[classes], self.landed[classes] = alpha, alpha + change
        self.alpha[:, classes] += change.T
        signed = change * np.sign(self.costs[:, classes].T)
        self.shifts[classes] += self.damping * np.einsum("ij,j->i", signed, self.along)
        changes = np.zeros(self.alpha.shape)
        changes[:, classes] = change.T
        active, self.active = self.active, changes != 0
        self._pass(np.flatnonzero(change.any(axis=0)), replay=changes)
        self.active |= active

    def _pass(self, order: np.ndarray, *, replay: np.ndarray | None = None) -> np.ndarray:
        """Step the active pairs, or only add their values in ``replay`` to the weights."""
        sums = np.zeros((3, self.costs.shape[1]))
        _sweep(
            (self.plain, self.interleaved, self.costs, self.norms, self.along),
            (self.alpha if replay is None else replay, self.own, self.lanes, self.shifts),
            (order, self.active, self.waiting, self.slack),
            np.zeros((2, LANES), np.float32),
            sums,
            self.damping,
            replay is not None,
        )
        return sums


@njit(**COMPILE, cache=True)
def _sweep(
    problem: Any, state: Any, work: Any, scratch: np.ndarray, sums: np.ndarray, damping: float, replay: bool
) -> None:
    """Step each active pair once, or with ``replay`` only add its ``alpha`` to the weights.

    ``sums`` receives for each class the duality gap, the objective (``sum(alpha) / 2`` at the optimum),
    and the total cost of the rows that moved.
    """
    plain, interleaved, costs, norms, along = problem
    alpha, weights, lanes, shifts = state
    order, active, waiting, slack = work
    n_classes, intercept = weights.shape[0], weights.shape[1] - 1
    scores = float32_at(scratch.ctypes.data)
    steps = float32_at(scratch.ctypes.data + np.uintp(scratch.strides[0]))
    for row in order:
        waiting[row] = False
        for first in range(0, n_classes, LANES):
            last = min(first + LANES, n_classes)
            needed = moved = False
            for c in range(first, last):
                needed |= active[row, c]
            if not needed:
                continue
            group = float32_at(lanes.ctypes.data + np.uintp(first // LANES * lanes.strides[0]))
            for lane in range(LANES):
                scores[lane] = steps[lane] = 0
            for p in range(len(interleaved)):
                dot_lanes(interleaved[p], row, group, scores)
            for c in range(first, last):
                if not active[row, c]:
                    continue
                own = float32_at(weights.ctypes.data + np.uintp(c * weights.strides[0]))
                sign, cost = 1.0 if costs[row, c] > 0 else -1.0, abs(costs[row, c])
                change = old = alpha[row, c]
                if not replay:
                    score = scores[c - first] + own[intercept]
                    for p in range(len(plain)):
                        score = dot(plain[p], row, own, score)
                    loss = 1 - sign * (score - shifts[c] * along[row])
                    if old == 0 and loss <= 0:
                        active[row, c] = -loss < slack[c]
                        waiting[row] |= active[row, c]
                        continue
                    slope = old / (2 * cost) - loss
                    change = max(-old, -slope / (norms[row] + 1 / (2 * cost)))
                    alpha[row, c] = old + change
                    shifts[c] += damping * sign * change * along[row]
                    sums[0, c] += cost * (slope * slope - (loss * loss if loss < 0 else 0.0))
                    sums[1, c] += alpha[row, c] / 2
                    sums[2, c] += cost
                waiting[row] = moved = True
                step = steps[c - first] = np.float32(sign * change)
                own[intercept] += step
                for p in range(len(plain)):
                    add(plain[p], row, own, step)
            if moved:
                for p in range(len(interleaved)):
                    add_lanes(interleaved[p], row, group, steps)
