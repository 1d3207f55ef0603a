"""What cross-validation shows about several candidates: their scores, their gaps, and which may be the best.

A score is that of all its folds' rows together. A candidate may have scored only some folds, and each pair is
compared on the folds that both scored.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from scipy.sparse import coo_array
from scipy.special import ndtr

from vectorduel.selection.statistics.variance import TINY, StandardErrors, clustered, combine, of_differences
from vectorduel.task.metrics import Metric, Scale

ALPHA = 0.05
SCORE_OVERLAP, GAP_OVERLAP = 1.5, 1.1
"""How much more a score and a gap vary between samples than their rows show; see benchmarks/verdict.py."""
CHANCE_OVERLAP = 2.0
"""The same for a model that learnt only noise. Two rows then each predict the other, so luck counts twice."""
SIMULATIONS, RESAMPLES = 4000, 300


@dataclass(frozen=True)
class Estimate:
    """A score, or a gap between scores, and its 95% interval."""

    score: float
    ci_low: float
    ci_high: float

    def moved_to(self, score: float, scale: Scale) -> "Estimate":
        """The interval around another score."""
        gain = scale.sign * (score - self.score)
        return Estimate(
            *(float(scale.improved(end, gain)) for end in (self.score, self.ci_low, self.ci_high))
        )


@dataclass(frozen=True)
class Standing:
    """Each candidate against the leader, which has the best score of those that scored the most folds."""

    leader: int
    gap: np.ndarray
    """How far it is behind the leader, on the folds that both scored."""
    gap_low: np.ndarray
    """With ``gap_high``, the 95% interval of its gap to the best. Above 0 only for one that is worse."""
    gap_high: np.ndarray
    p_value: np.ndarray
    """Under ``ALPHA`` for one that is not the best. With all folds, it never rises with the gap."""


@dataclass(frozen=True, eq=False)
class Evidence:
    """The scores of several candidates on the same folds, and what each row added to them."""

    fold_scores: np.ndarray
    """Folds x candidates; NaN where a candidate has no score."""
    shares: np.ndarray
    """Cells x candidates: how far the cell moves its fold's score. A cell is one unit's rows in one fold."""
    fold: np.ndarray
    """Each cell's fold."""
    unit: np.ndarray
    """Each cell's unit."""
    size: np.ndarray
    """Each cell's number of rows."""
    scale: Scale
    pooled: Mapping[bytes, np.ndarray] = field(default_factory=dict)
    """By a mask of folds, each candidate's score on them. Without it, that is the mean by rows."""
    hidden_variance: np.ndarray | float = 0.0
    """What each score's interval must add to the variance that the rows show."""

    @classmethod
    def of(
        cls,
        metric: Metric,
        y: np.ndarray,
        fold: np.ndarray,
        unit: np.ndarray,
        candidates: Sequence[Callable[[np.ndarray], np.ndarray]],
    ) -> "Evidence":
        """From each candidate's out-of-fold scores. It gives them for any rows, with NaN where it has none.

        ``fold`` numbers each row's fold, or is -1. Rows with the same ``unit`` count as one observation.
        """
        numbers, firsts = np.unique(fold, return_index=True)
        numbers, firsts = numbers[numbers >= 0], firsts[numbers >= 0]
        fold = np.where(fold < 0, -1, numbers.searchsorted(fold))
        fold_scores = np.full((len(numbers), len(candidates)), np.nan)
        influence = np.full((len(y), len(candidates)), np.nan)

        whole, hidden = np.zeros((2, len(candidates)))

        def score(column: int, rows: np.ndarray) -> float:
            return metric.pooled(y[rows], candidates[column](rows), fold[rows])

        for column, scores_of in enumerate(candidates):
            own = np.flatnonzero(~np.isnan(scores_of(firsts)[:, 0]))
            rows = np.flatnonzero(np.isin(fold, own))
            influence[rows, column] = metric.influence(y[rows], scores_of(rows))
            hidden[column] = metric.hidden_variance(y[rows], scores_of(rows))
            # A fold's own score would be over other classes. So it is the whole score, moved by its rows.
            swings = [influence[fold == number, column].mean() for number in own]
            whole[column] = score(column, rows)
            fold_scores[own, column] = whole[column] + np.array(swings)
        evidence, pooled = cls.measure(fold_scores, influence, fold, unit, metric.scale), {}
        for folds, pairs in evidence._pairs_by_folds():
            rows, scores = np.flatnonzero(np.isin(fold, np.flatnonzero(folds))), np.full(len(pairs), np.nan)
            for column in np.flatnonzero(pairs.any(axis=0)).tolist():
                are_its_own = (evidence.scored[:, column] == folds).all()
                scores[column] = whole[column] if are_its_own else score(column, rows)
            pooled[folds.tobytes()] = scores
        return replace(evidence, pooled=pooled, hidden_variance=hidden)

    @classmethod
    def of_rows(
        cls, metric: Metric, y: np.ndarray, candidates: Sequence[np.ndarray], unit: np.ndarray
    ) -> "Evidence":
        """From fitted models' scores for the same new rows, such as held-out ones."""
        return cls.of(metric, y, np.zeros(len(y), int), unit, [scores.__getitem__ for scores in candidates])

    @classmethod
    def measure(
        cls, fold_scores: np.ndarray, influence: np.ndarray, fold: np.ndarray, unit: np.ndarray, scale: Scale
    ) -> "Evidence":
        """Gather the scores on each fold and each row's influence on the metric.

        ``fold_scores`` is folds x candidates, and ``influence`` rows x candidates; both are NaN where a
        candidate has no score. ``fold`` gives each row's position in ``fold_scores``, or -1 for a row that is
        never scored. Rows with the same ``unit``, such as copies of a text, count as one observation.
        """
        rows = np.flatnonzero(fold >= 0)
        fold, folds = fold[rows], len(fold_scores)
        units = np.unique(unit[rows], return_inverse=True)[1]
        cells, cell = np.unique(units * folds + fold, return_inverse=True)
        members = coo_array((1 / np.bincount(fold)[fold], (cell, np.arange(len(rows))))).tocsr()
        shares = members @ np.nan_to_num(influence[rows])
        return cls(fold_scores, shares, cells % folds, cells // folds, np.bincount(cell), scale)

    @cached_property
    def scored(self) -> np.ndarray:
        """Folds x candidates: whether it has a score."""
        return np.isfinite(self.fold_scores)

    @cached_property
    def means(self) -> np.ndarray:
        """Each candidate's score over the folds that it scored."""
        return np.array(
            [self._scores_on(own)[at] if own.any() else np.nan for at, own in enumerate(self.scored.T)]
        )

    @cached_property
    def merits(self) -> np.ndarray:
        """``means``, with the sign that makes higher better."""
        return self.scale.sign * self.means

    @cached_property
    def complete(self) -> np.ndarray:
        """Which candidates scored as many folds as any did."""
        counts = self.scored.sum(axis=0)
        return counts == counts.max()

    @cached_property
    def leader(self) -> int:
        return int(np.where(self.complete, self.merits.round(12), -np.inf).argmax())

    @cached_property
    def gaps(self) -> np.ndarray:
        """``[i, j]`` is how far ``i`` is behind ``j`` on the folds that both scored; 0 without any."""
        gaps = np.zeros((len(self.means),) * 2)
        for folds, pairs in self._pairs_by_folds():
            merits = self.scale.sign * self._scores_on(folds)
            gaps[pairs] = (merits - merits[:, None])[pairs]
        return gaps

    def intervals(self) -> tuple[np.ndarray, np.ndarray]:
        """Wilson's 95% interval at the effective sample size, which has a width even for a perfect score."""
        errors, (least, most) = self._score_errors(SCORE_OVERLAP), sorted((self.scale.worst, self.scale.best))
        means = (self.means - least) / (most - least)
        variance = (errors.error**2 + self.hidden_variance) / (most - least) ** 2
        bernoulli = means * (1 - means)
        measured = (variance > 1e-15) & (bernoulli > 0)
        size = np.divide(bernoulli, variance, out=errors.freedom + 1, where=measured)
        size = np.where(errors.error**2 > 1e-15, size, np.minimum(size, errors.freedom + 1))
        pull = (errors.reach(ALPHA / 2) / errors.error) ** 2 / size
        centre, reach = means + pull / 2, np.sqrt(pull * bernoulli + pull**2 / 4)
        low, high = (centre - reach) / (1 + pull), (centre + reach) / (1 + pull)
        low, high = least + (most - least) * np.array([low, high])
        return np.clip(low, least, self.means), np.clip(high, self.means, most)

    def estimate(self, candidate: int = 0) -> Estimate:
        low, high = self.intervals()
        return Estimate(float(self.means[candidate]), float(low[candidate]), float(high[candidate]))

    def any_beats(self, chance: float) -> bool:
        """Whether one with all folds surely scores better than ``chance``, with Bonferroni's correction."""
        tails = self._score_errors(CHANCE_OVERLAP).tail(self.merits - self.scale.sign * chance)
        return bool(tails[self.complete].min() * len(tails) < ALPHA)

    def p_ahead(self, candidate: int, rival: int, by: float = 0.0) -> float:
        """A small value shows that ``candidate`` is not more than ``by`` ahead of ``rival``. One-sided."""
        if not (self.scored[:, candidate] & self.scored[:, rival]).any():
            return 1.0
        return float(self._gap_errors.tail(self.gaps + by)[candidate, rival])

    def largest_gaps(self, candidate: int) -> np.ndarray:
        """How far ``candidate`` could be behind each rival: the upper end of each gap's 95% interval."""
        return (self.gaps + self._gap_errors.reach(ALPHA / 2))[candidate].clip(max=self.scale.span)

    def p_best(self) -> np.ndarray:
        """For each candidate, a small value shows that it is not the best.

        Those at ``ALPHA`` or above are a confidence set: it holds the best in 95% of samples. A candidate's
        largest standardised gap to any rival is set against what that would be if all were equally good
        (Lei, Cross-Validation with Confidence, arXiv 1703.07904).
        """
        largest = self._gap_errors.deviates(self.gaps).max(axis=1)
        simulated, tail = (self._largest_by_luck >= largest).mean(axis=0), ndtr(-largest)
        # No less than a two-sided test of one pair, and no more than Bonferroni's bound over the rivals.
        p_values = np.clip(simulated, 2 * tail, max(len(tail) - 1, 2) * tail)
        return np.minimum(p_values, 1)

    def standing(self) -> Standing:
        """The confidence set, widened so that it reads in order, and the gaps with their intervals."""
        p_value, leader, errors = self.p_best(), self.leader, self._gap_errors
        gap = self.gaps[:, leader]
        ranked = np.flatnonzero(self.complete)
        at_or_below = gap[ranked].round(12) >= gap[ranked, None].round(12)
        p_value[ranked] = np.where(at_or_below, p_value[ranked], 0).max(axis=1)
        p_value[leader] = 1

        # The gap to the best is the largest gap to any of those that may be the best.
        contenders = self.complete & (p_value >= ALPHA)
        simulated = ndtr(-np.quantile(self._largest_by_luck, 1 - ALPHA, axis=0))
        tail = np.clip(simulated, ALPHA / max(contenders.sum(), 2), ALPHA / 2)
        low = (self.gaps - errors.reach(tail[:, None])).max(axis=1)
        high = (self.gaps + errors.reach(ALPHA / 2))[:, contenders].max(axis=1).round(9)
        low = np.where(p_value < ALPHA, low.clip(0), 0)
        return Standing(leader, gap, np.minimum(low, gap), high.clip(gap, self.scale.span), p_value)

    def bias_corrected(self, choose: Callable[[np.ndarray], int]) -> float:
        """The score of the candidate that ``choose`` picks by its merits, less the selection bias.

        This is BBC-CV: choose on a bootstrap sample of the units, score on those left out, and average.
        One with fewer folds takes part with the leader's score, less its gap on the folds that both scored.
        That gap varies as it would have over all folds, since none is picked before it has scored them all.
        """
        leader, leaders_folds = self.leader, self.scored[:, self.leader]
        means = self.merits[leader] - self.gaps[:, leader]
        shares = np.tile(self._unit_shares(leaders_folds)[:, [leader]], len(means))
        for folds, pairs in self._pairs_by_folds():
            common = self._unit_shares(folds)
            to_the_end = np.sqrt(folds.sum() / leaders_folds.sum())
            shares[:, pairs[leader]] += to_the_end * (common[:, pairs[leader]] - common[:, [leader]])
        shares *= self.scale.sign
        rng, units, outcomes = np.random.default_rng(0), len(shares), []
        for _ in range(RESAMPLES):
            draws = np.bincount(rng.integers(units, size=units), minlength=units)
            chosen = choose(means + draws @ shares)
            if (left_out := draws == 0).any():
                outcomes.append(means[chosen] + left_out @ shares[:, chosen] / left_out.mean())
        return self.scale.sign * float(np.mean(outcomes) if outcomes else means[choose(means)])

    def _pairs_by_folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each set of folds that some pairs have in common, with a candidates x candidates mask of those."""
        patterns, pattern = np.unique(self.scored.T, axis=0, return_inverse=True)
        common = patterns[:, None] & patterns
        for folds in np.unique(common.reshape(-1, len(self.scored)), axis=0):
            if folds.any():
                yield folds, (common == folds).all(axis=2)[np.ix_(pattern, pattern)]

    def _scores_on(self, folds: np.ndarray) -> np.ndarray:
        if (key := folds.tobytes()) in self.pooled:
            return self.pooled[key]
        return self._fold_weights(folds)[folds] @ self.fold_scores[folds]

    def _fold_weights(self, folds: np.ndarray) -> np.ndarray:
        """Each fold's share of the rows of these folds."""
        rows = np.bincount(self.fold, self.size, len(folds)) * folds
        return rows / rows.sum()

    def _unit_weights(self, folds: np.ndarray) -> np.ndarray:
        """Each unit's share of the rows of these folds."""
        rows = np.bincount(self.unit, self.size * folds[self.fold])
        return rows / rows.sum()

    def _unit_shares(self, folds: np.ndarray) -> np.ndarray:
        """Units x candidates: how far the unit moves the score over these folds. Each column sums to 0."""
        members = coo_array((self._fold_weights(folds)[self.fold], (self.unit, np.arange(len(self.unit)))))
        shares = members.tocsr() @ self.shares
        return shares - self._unit_weights(folds)[:, None] * shares.sum(axis=0)

    def _covariances(self, folds: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
        """The covariances of the scores over these folds, by rows and by folds, and the effective units."""
        units, weights = self._unit_weights(folds), self._fold_weights(folds)[folds]
        scores = np.nan_to_num(self.fold_scores[folds])
        swings = weights[:, None] * (scores - weights @ scores)
        return clustered(self._unit_shares(folds), units), clustered(swings, weights), 1 / (units @ units)

    def _score_errors(self, overlap: float) -> StandardErrors:
        error, freedom = np.full(len(self.means), np.inf), np.ones(len(self.means))
        for folds, pairs in self._pairs_by_folds():
            by_rows, by_folds, units = self._covariances(folds)
            own = np.diag(pairs)
            errors = combine(np.diag(by_rows)[own], np.diag(by_folds)[own], units, folds.sum(), overlap)
            error[own], freedom[own] = errors.error, errors.freedom
        return StandardErrors(error, freedom)

    @cached_property
    def _gap_errors(self) -> StandardErrors:
        """Candidates x candidates. A pair with no fold in common has an infinite error."""
        error, freedom = np.full(self.gaps.shape, np.inf), np.ones(self.gaps.shape)
        for folds, pairs in self._pairs_by_folds():
            *covariances, units = self._covariances(folds)
            by_rows, by_folds = (of_differences(covariance)[pairs] for covariance in covariances)
            errors = combine(by_rows, by_folds, units, folds.sum(), GAP_OVERLAP)
            error[pairs], freedom[pairs] = errors.error, errors.freedom
        return StandardErrors(error, freedom)

    @cached_property
    def _largest_by_luck(self) -> np.ndarray:
        """Simulations x candidates: its largest standardised gap to a rival, if all were equally good."""
        rng, count = np.random.default_rng(0), len(self.means)
        luck = np.empty((len(self.scored), count, SIMULATIONS))
        for fold in range(len(self.scored)):
            shares = self.shares[self.fold == fold]
            values, vectors = np.linalg.eigh(shares.T @ shares)
            root = vectors * np.sqrt(values.clip(0)) @ vectors.T
            luck[fold] = root @ rng.standard_normal((count, SIMULATIONS))
        largest = np.zeros((count, SIMULATIONS))
        for folds, pairs in self._pairs_by_folds():
            total = np.tensordot(self._fold_weights(folds), luck, 1)
            errors = np.sqrt(np.maximum(of_differences(total @ total.T / SIMULATIONS), TINY))
            for candidate, rivals in enumerate(pairs & (errors > 1e-7)):  # Its twins are no rivals.
                gaps = (total[rivals] - total[candidate]) / errors[candidate, rivals, None]
                largest[candidate] = np.maximum(largest[candidate], gaps.max(axis=0, initial=0))
        return largest.T
