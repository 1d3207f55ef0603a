"""Dual coordinate ascent for the smooth losses, with an L2 penalty and a free intercept.

The weights are a sum of the rows, each times its cost and its ``error``: the slope of its loss. A step moves
one row's errors, for all classes, towards those that its present scores imply (Shalev-Shwartz and Zhang,
2013). The number of passes follows ``cost * |row|^2``, not the number of rows: about ten for text.

A free intercept makes it exact to subtract the mean row from every row. That is done in the sums alone, so
sparse rows stay sparse. The intercept itself is a constant column, whose penalty pulls it towards its value
after the last pass instead of zero, and so fades.

With many classes, dense columns go through BLAS, a batch of rows at a time. The products of the batch's rows
with each other carry each step to the rows after it, so the steps are the same as one row at a time.
"""

from enum import IntEnum
from typing import Any

import numpy as np
from numba import njit

from vectorduel.classifiers.solvers.rows import COMPILE, Rows, add, add_wide, dot, dot_wide, inner
from vectorduel.utils.simd import LANES, aligned_zeros, float32_at

_CONSTANT = 0.05  # The constant column's square, as a share of a centred row's.
_NEGLIGIBLE = 0.1  # A step is left out when its gap is under this share of the last pass's mean.
_BATCH, _CLASSES_FOR_BLAS = 128, 16
_STIFF = 200  # A step moves a margin by about 1. A row that weighs this much, of a rare label, takes several.
_TINY = np.float32(1e-20)
_ONE, _HALF = np.float32(1), np.float32(0.5)


class Loss(IntEnum):
    SQUARED = 0
    LOGISTIC = 1
    SOFTMAX = 2


class Ascent:
    """One fit of ``|W|^2 / 2 + sum(|costs| * loss)``.

    ``costs`` is rows x problems, negative where the row is not a positive; the squared loss is
    ``(1 - margin)^2 / 2``. For the softmax it has one column, and ``codes`` holds each row's class.
    """

    def __init__(self, rows: Rows, loss: Loss, costs: np.ndarray, codes: np.ndarray | None = None) -> None:
        self.rows, self.loss, self.costs = rows, loss, np.ascontiguousarray(costs, np.float32)
        n_classes = costs.shape[1] if codes is None else int(codes.max()) + 1
        # For the softmax these are probabilities, and the errors are their distance from the true class.
        self.duals = np.zeros((rows.count, n_classes), np.float32)
        if codes is not None:
            self.duals[np.arange(rows.count), codes] = 1

        self.mean, self.along, squares = rows.measure()
        centre = float(np.square(self.mean, dtype=np.float64).sum())
        spread = np.maximum(squares - 2 * self.along + centre, 0)
        self.constant = _CONSTANT * spread.mean() + 1 / np.abs(self.costs).sum(axis=0).mean()
        self.norms = (spread + self.constant).astype(np.float32)
        self.lifts = centre + self.constant - self.along

        # Blocks are quickest with each class's weights apart, CSR with the classes' weights side by side.
        by_lanes = (rows.parts["width"] == 1) & (n_classes > 1)
        by_blas = np.array([part is not None and n_classes >= _CLASSES_FOR_BLAS for part in rows.dense])
        self.plain, self.interleaved = rows.parts[~by_lanes & ~by_blas], rows.parts[by_lanes & ~by_blas]
        self.batched = [
            (part, start, np.zeros((part.shape[1], n_classes), np.float32))
            for part, start, chosen in zip(rows.dense, rows.parts["start"], by_blas, strict=True)
            if chosen and part is not None
        ]
        self.own = np.zeros((n_classes, self.plain["stop"].max(initial=0)), np.float32)
        self.wide = aligned_zeros(self.interleaved["stop"].max(initial=0), -(-n_classes // LANES) * LANES)
        self.totals, self.intercepts = np.zeros(n_classes), np.zeros(n_classes)
        self._running = np.arange(n_classes)
        self._solved: dict[int, tuple[np.ndarray, np.float32]] = {}

    @property
    def reach(self) -> float:
        """How far a typical row can move its own score. The passes that a fit needs grow with it."""
        return float(np.mean(np.abs(self.costs).mean(axis=1) * self.norms))

    def run(self, tol: float, max_passes: int, random: np.random.RandomState) -> tuple[np.ndarray, int]:
        """Return which classes have a duality gap under ``tol`` of their objective, and the passes made.

        Classes that are problems of their own leave once they are solved: a few take ten times the passes.
        """
        floors = np.zeros(len(self.totals), np.float32)
        scratch = np.zeros((5, self.wide.shape[1]), np.float32)
        passes = 0
        while passes < max_passes:
            passes += 1
            self.intercepts += self.constant * self.totals
            sums = np.zeros((2, len(self.totals)))
            order = random.permutation(self.rows.count)
            size = _BATCH if self.batched else len(order)
            for first in range(0, len(order), size):
                self._step(order[first : first + size], floors, scratch, sums)
            if self.loss == Loss.SOFTMAX:
                sums[:] = sums.mean(axis=1, keepdims=True)
            gaps, objectives = sums
            solved = gaps + self.constant * self.totals**2 / 2 <= tol * objectives
            floors = (_NEGLIGIBLE * np.maximum(gaps, tol * objectives) / self.rows.count).astype(np.float32)
            if solved.all():
                break
            if self.loss != Loss.SOFTMAX and len(solved) > LANES and 2 * solved.sum() >= len(solved):
                self._set_aside(solved)
                floors, solved = floors[~solved], solved[~solved]
        every = np.arange(len(self._running) + len(self._solved))
        return ~np.isin(every, self._running[~solved]), passes

    def _set_aside(self, solved: np.ndarray) -> None:
        """Keep the weights of the running classes that are ``solved``, and narrow every array to the rest."""
        classes, kept = self._running[solved], np.flatnonzero(~solved)
        self._solved |= dict(zip(classes.tolist(), zip(*self.weights(classes), strict=True), strict=True))
        self._running, self.own = self._running[kept], self.own[kept]
        self.totals, self.intercepts = self.totals[kept], self.intercepts[kept]
        self.costs, self.duals = self.costs.take(kept, axis=1), self.duals.take(kept, axis=1)
        self.batched = [(part, start, weights.take(kept, axis=1)) for part, start, weights in self.batched]
        wide, self.wide = self.wide, aligned_zeros(len(self.wide), -(-len(kept) // LANES) * LANES)
        self.wide[:, : len(kept)] = wide[:, kept]

    def _step(self, order: np.ndarray, floors: np.ndarray, scratch: np.ndarray, sums: np.ndarray) -> None:
        count = len(order) if self.batched else 0
        scores, steps = np.zeros((2, count, len(self.totals)), np.float32)
        products = np.zeros((count, count), np.float32)
        slabs = [(part[order], weights) for part, _, weights in self.batched]
        for slab, weights in slabs:
            scores += slab @ weights
            products += slab @ slab.T
        _sweep(
            (self.plain, self.interleaved, self.costs, self.norms, self.along, self.lifts),
            (self.duals, self.own, self.wide, self.totals, self.intercepts),
            (order, floors, scratch, sums),
            (scores, products, steps),
            int(self.loss),
        )
        for slab, weights in slabs:
            weights += slab.T @ steps

    def weights(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those classes' weights and intercepts."""
        places = np.searchsorted(self._running, classes).clip(max=len(self._running) - 1)
        weights, intercepts = self._weights_at(places)
        for at, number in enumerate(classes.tolist()):
            if number in self._solved:
                weights[at], intercepts[at] = self._solved[number]
        return weights, intercepts

    def _weights_at(self, classes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Those of the running classes at these places."""
        weights = np.outer(-self.totals[classes].astype(np.float32), self.mean)
        weights[:, : self.own.shape[1]] += self.own[classes]
        weights[:, : len(self.wide)] += self.wide[:, classes].T
        for part, start, of_part in self.batched:
            weights[:, start : start + part.shape[1]] += of_part[:, classes].T
        # Adding one number to all scores changes no softmax. As in scikit-learn, the intercepts sum to 0.
        level = self.intercepts.mean() if self.loss == Loss.SOFTMAX else 0.0
        return weights, (self.intercepts[classes] - level).astype(np.float32)


@inner
def _exp(x: np.float32) -> np.float32:
    """For ``x <= 0``, to five digits: the 64th power of a series, which unlike libm's is vectorised."""
    t = max(x, np.float32(-40)) * np.float32(1 / 64)
    y = np.float32(1 / 720) + t * (np.float32(1 / 5040) + t * np.float32(1 / 40320))
    y = np.float32(1 / 6) + t * (np.float32(1 / 24) + t * (np.float32(1 / 120) + t * y))
    y = _ONE + t * (_ONE + t * (_HALF + t * y))
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y


@inner
def _logistic(margin: np.float32, old: np.float32) -> tuple[np.float32, np.float32]:
    """The chance of the wrong side, and the most that the loss curves between that and ``old``."""
    odds = _exp(-abs(margin))
    error = (odds if margin > 0 else _ONE) / (_ONE + odds)
    steepest = min(max(min(error, old), _HALF), max(error, old))
    return error, steepest * (_ONE - steepest) + _TINY


@njit(**COMPILE, cache=True)
def _sweep(problem: Any, state: Any, work: Any, batch: Any, loss: int) -> None:
    """Step each row once. ``sums`` receives each class's duality gap, and a floor under its objective."""
    plain, interleaved, costs, norms, along, lifts = problem
    all_duals, own, wide, totals, intercepts = state
    order, floors, scratch, sums = work
    batch_scores, products, batch_steps = batch
    n_classes, stride = len(totals), wide.shape[1]
    side_by_side = float32_at(wide.ctypes.data)
    scores = float32_at(scratch.ctypes.data)
    steps = float32_at(scratch.ctypes.data + np.uintp(scratch.strides[0]))
    gaps = float32_at(scratch.ctypes.data + np.uintp(2 * scratch.strides[0]))
    wanted = float32_at(scratch.ctypes.data + np.uintp(3 * scratch.strides[0]))
    shares = float32_at(scratch.ctypes.data + np.uintp(4 * scratch.strides[0]))
    for at in range(len(order)):
        row = order[at]
        duals = float32_at(all_duals.ctypes.data + np.uintp(row * all_duals.strides[0]))
        for c in range(n_classes):
            scores[c] = intercepts[c] - along[row] * totals[c]
        if len(products):
            for c in range(n_classes):
                scores[c] += batch_scores[at, c]
            for earlier in range(at):
                product = products[at, earlier]
                for c in range(n_classes):
                    scores[c] += product * batch_steps[earlier, c]
        for p in range(len(interleaved)):
            dot_wide(interleaved[p], row, side_by_side, stride, scores)
        for p in range(len(plain)):
            for c in range(n_classes):
                weights = float32_at(own.ctypes.data + np.uintp(c * own.strides[0]))
                scores[c] = dot(plain[p], row, weights, scores[c])

        if loss == 2:
            cost = costs[row, 0]
            _softmax_step(scores, duals, cost * norms[row], n_classes, wanted, shares)
            for c in range(n_classes):
                gaps[c] = cost * (scores[c] - duals[c]) ** 2 / (scores[c] + duals[c] + _TINY)
                sums[1, c] += cost * duals[c] * (_ONE - duals[c])
                steps[c] = cost * (duals[c] - wanted[c])
        else:
            for c in range(n_classes):
                cost, old = abs(costs[row, c]), duals[c]
                margin = scores[c] if costs[row, c] > 0 else -scores[c]
                if loss == 0:
                    error, curve = _ONE - margin, _ONE
                    sums[1, c] += cost * old * _HALF
                else:
                    error, curve = _logistic(margin, old)
                    sums[1, c] += 2 * cost * old * (_ONE - old)
                gaps[c] = cost * (error - old) ** 2 * _HALF / curve
                wanted[c] = old + (error - old) / (_ONE + cost * norms[row] * curve)
            for c in range(n_classes):
                reach = abs(costs[row, c]) * norms[row]
                if loss == 1 and reach > _STIFF:
                    margin = scores[c] if costs[row, c] > 0 else -scores[c]
                    for _ in range(12):
                        error, curve = _logistic(margin + reach * (wanted[c] - duals[c]), wanted[c])
                        wanted[c] += (error - wanted[c]) / (_ONE + reach * curve)
                steps[c] = costs[row, c] * (wanted[c] - duals[c])

        moved = False
        for c in range(n_classes):
            sums[0, c] += gaps[c]
            worth_it = gaps[c] > floors[c]
            moved |= worth_it
            steps[c] = steps[c] if worth_it else np.float32(0)
            duals[c] = wanted[c] if worth_it else duals[c]
        if not moved:
            continue
        for c in range(n_classes):
            totals[c] += steps[c]
            intercepts[c] += steps[c] * lifts[row]
        if len(products):
            for c in range(n_classes):
                batch_steps[at, c] = steps[c]
        for p in range(len(interleaved)):
            add_wide(interleaved[p], row, side_by_side, stride, steps)
        for p in range(len(plain)):
            for c in range(n_classes):
                if steps[c] != 0:
                    add(plain[p], row, float32_at(own.ctypes.data + np.uintp(c * own.strides[0])), steps[c])


@inner
def _softmax_step(scores: Any, old: Any, reach: np.float32, n_classes: int, new: Any, shares: Any) -> None:
    """Turn ``scores`` into probabilities, and find ``new = softmax(scores + reach * (old - new))``.

    With the logarithm taken as a straight line, each is a blend of its old value and its probability.
    """
    highest, total = scores[0], np.float32(0)
    for c in range(n_classes):
        highest = max(highest, scores[c])
    for c in range(n_classes):
        scores[c] = _exp(scores[c] - highest)
        total += scores[c]
    missing = _ONE  # Steps that were left out let the sum drift from 1.
    for c in range(n_classes):
        scores[c] /= total
        new[c] = old[c]
        missing -= old[c]
    scale = _ONE
    for _ in range(2):
        kept = offered = np.float32(0)
        for c in range(n_classes):
            shares[c] = _ONE / (
                _ONE + reach * (np.sqrt(new[c]) + np.sqrt(scale * scores[c])) ** 2 * np.float32(0.25)
            )
            kept += shares[c] * old[c]
            offered += shares[c] * scores[c]
        scale = max(kept + missing, _HALF * kept) / offered
        for c in range(n_classes):
            new[c] = old[c] + shares[c] * (scale * scores[c] - old[c])
