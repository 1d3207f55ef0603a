"""From a leaderboard to a decision: what is best, what is as good, and what to ship."""

from dataclasses import asdict, astuple, dataclass, replace
from typing import Any

import numpy as np

from vectorduel.selection.statistics.evidence import ALPHA, Estimate, Evidence
from vectorduel.selection.verdict.answers import ConfidenceLevel, Predictions
from vectorduel.selection.verdict.choice import Choice, LikeForLike
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.sentences import explain

FORMAT_VERSION = 1
"""Of verdict.json, and of the other files in its folder."""

SAME_COST = 1.5
"""Costs within this factor count as equal."""
NEGLIGIBLE_MS, NEGLIGIBLE_MB = 0.1, 1.0
"""A smaller cost counts as this one: nobody should give up accuracy to get further below it."""


@dataclass(frozen=True, repr=False)
class Verdict(Choice):
    """What to use, what to expect of it, and what is as good. Printed, it says so in sentences."""

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    @property
    def sentences(self) -> list[str]:
        return explain(self)

    def with_held_out(self, scores: np.ndarray, confidence: np.ndarray) -> "Verdict":
        """Add the recommended model's ``scores`` and ``confidence`` for the held-out rows, in their order."""
        comparison, metric = self.comparison, self.comparison.metric
        rows, target = comparison.problem.final.test, comparison.target
        y, answers = comparison.y[rows], Predictions.of(comparison, rows, scores, confidence)
        values = {
            name: value for name in target.metrics if np.isfinite(value := target.score(name, y, scores))
        }
        verdict = replace(self, held_out_rows=len(y), held_out_scores=values, held_out_answers=answers)
        if metric not in values:
            return verdict
        held_out = Evidence.of_rows(comparison.scoring, y, [scores], answers.unit).estimate()
        return replace(verdict, held_out=held_out, like_for_like=self._like_for_like(held_out, scores))

    def with_size_gain(self, gain: float) -> "Verdict":
        """Raise ``expected`` by what the saved model's further rows add. Half of that stays in doubt."""
        assert self.expected is not None
        score, low, high = astuple(self.expected)
        wider = Estimate(
            score, score - np.hypot(score - low, gain / 2), score + np.hypot(high - score, gain / 2)
        )
        expected = wider.moved_to(self.scale.improved(score, gain), self.scale)
        return replace(self, expected=expected, size_gain=gain) if gain else self

    def _like_for_like(self, held_out: Estimate, scores: np.ndarray) -> LikeForLike | None:
        comparison, chosen, expected = self.comparison, self.recommended, self.expected
        if chosen is None or expected is None:
            return None
        problem, rows = comparison.problem, comparison.problem.final.test
        theirs, ours = (problem.class_counts(own) > 0 for own in (rows, comparison.rows_of(chosen)))
        if not comparison.scoring.macro or (theirs == ours).all():
            return LikeForLike(held_out, expected, None)
        metric = comparison.scoring.over(theirs & ours)
        new = Evidence.of_rows(metric, problem.y[rows], [scores], problem.unit[rows])
        old = Evidence.of(metric, problem.y, problem.fold, problem.unit, [chosen.scores_of])
        if not (theirs & ours).any() or np.isnan(new.means[0] + old.means[0]):
            return None
        promised = old.means[0] + expected.score - self.estimate(chosen).score
        return LikeForLike(
            new.estimate(), old.estimate().moved_to(promised, self.scale), int((theirs & ours).sum())
        )

    def as_dict(self) -> dict[str, Any]:
        """The content of verdict.json."""
        comparison = self.comparison
        held_out = {
            "documents": self.held_out_rows,
            "left_out": comparison.audit.held_out - len(comparison.problem.final.test),
            "scores": dict(self.held_out_scores),
        }
        return {
            "format_version": FORMAT_VERSION,
            "data": comparison.corpus.name,
            "digest": comparison.corpus.digest,
            "documents": int(np.count_nonzero(comparison.fold >= 0)),
            "classes": list(comparison.classes),
            "protocol": comparison.protocol,
            "folds": comparison.n_folds,
            "metric": comparison.metric,
            "sentences": self.sentences,
            "best": self.best and self._describe(self.best),
            "tied": [self._describe(entry) for entry in self.tied],
            "worse": [self._describe(entry) for entry in self.worse],
            "stopped": [self._describe(entry) for entry in self.stopped],
            "recommended": self.recommended and self._describe(self.recommended),
            "expected": self.expected and asdict(self.expected),
            "held_out": self.held_out and asdict(self.held_out) | held_out,
            "confidence": [_level_as_dict(promise) for promise in self.confidence_levels],
            "thresholds": [
                {"wanted": wanted} | _level_as_dict(found) for wanted, found in self.thresholds.items()
            ],
            "routing": self.routing and asdict(self.routing) | {"classes": self.routing_by_class},
            "promotion": self.promotion and self.promotion.as_dict(),
            "shuffled": self.shuffled,
            "size_gain": self.size_gain,
            "shuffled_flatters": self.shuffled_flatters,
            "without_leaks": self.without_leaks
            and asdict(self.without_leaks) | {"features": list(comparison.audit.leaking_features)},
            "correction": self.correction and asdict(self.correction),
            "curves": [curve.as_dict(today) for curve, today in self.curves_with_scores],
            "guessing": self.guessing,
            "beats_guessing": self.beats_guessing,
            "too_little_data": self.too_little_data,
            "margin": self.margin,
            "max_latency": self.max_latency,
            "max_size": self.max_size,
            "failures": [asdict(failure) for failure in comparison.failures],
            "notices": [*comparison.audit.warnings, *comparison.notices],
            "config": dict(comparison.config),
        }

    def _describe(self, entry: Pairing) -> dict[str, Any]:
        gap = self.gap(entry)
        numbers = {
            **asdict(self.estimate(entry)),
            "gap": gap.score,
            "gap_low": gap.ci_low,
            "gap_high": gap.ci_high,
        }
        return {
            "candidate": entry.candidate,
            "classifier": entry.classifier,
            **{name: value if np.isfinite(value) else None for name, value in numbers.items()},
            "p_value": self.p_values.get(entry),
            "latency_ms": float(entry.latency_ms),
            "size_mb": float(entry.size_mb),
            "folds": len(entry.fit_seconds),
            "reason": entry.stopped,
        }


def decide(comparison: Comparison) -> Verdict:
    """The verdict under the ``margin``, ``max_latency`` and ``max_size`` of the comparison's config.

    Only a pairing that scored as many folds as any other can be the best, tied or worse. The recommended one
    scored as many as any other that meets the limits.
    """
    margin = comparison.config.get("margin", 0.01)
    max_latency, max_size = comparison.config.get("max_latency"), comparison.config.get("max_size")
    verdict, ranked = Verdict(comparison, margin, max_latency, max_size), comparison.ranked
    if not ranked:
        return verdict
    evidence, board = comparison.evidence, comparison.leaderboard
    folds = board["folds"].to_numpy()
    guessing = comparison.scoring.guessing(comparison.y[comparison.rows_of(ranked[0])])
    verdict = replace(
        verdict,
        best=ranked[0],
        p_values={
            ranked[at]: float(comparison.standing.p_value[at]) for at in np.flatnonzero(folds == folds.max())
        },
        guessing=guessing,
        beats_guessing=evidence.any_beats(guessing),
    )
    latency, size = board["latency_ms"].to_numpy(), board["size_mb"].to_numpy()
    allowed = (latency <= (np.inf if max_latency is None else max_latency)) & (
        size <= (np.inf if max_size is None else max_size)
    )
    if not allowed.any():
        return verdict
    eligible = allowed & (folds == folds[allowed].max())
    # A timing differs from run to run, so it chooses only where there is no estimate.
    slowness = np.array([entry.estimated_latency_ms or entry.latency_ms for entry in ranked])
    money = np.nan_to_num([entry.cost_per_1000 or 0 for entry in ranked], nan=np.inf, posinf=np.inf)

    def choose(merits: np.ndarray, among: np.ndarray) -> int:
        left = np.flatnonzero(among & (merits >= merits[among].max() - margin - 1e-12))
        for cost, negligible in ((money, 0), (slowness, NEGLIGIBLE_MS), (size, NEGLIGIBLE_MB)):
            left = left[cost[left] <= SAME_COST * max(cost[left].min(), negligible)]
        return int(left[merits[left].round(12).argmax()])

    chosen, scale = choose(evidence.merits, eligible), comparison.scoring.scale
    if target := comparison.config.get("target_precision"):
        near = evidence.merits >= evidence.merits[eligible].max() - margin - 1e-12
        tied = eligible & (near | np.array([verdict.p_values.get(entry, 0) >= ALPHA for entry in ranked]))
        coverage = np.zeros(len(ranked))
        for at in np.flatnonzero(tied):
            coverage[at] = Predictions.out_of_fold(comparison, ranked[at]).routing(target).coverage
        if coverage.any():
            chosen, verdict = choose(coverage, tied), replace(verdict, by_coverage=True)
    merit = evidence.merits[evidence.leader] - evidence.gaps[chosen, evidence.leader]
    # A stopped pairing might have been picked on other rows, so it counts in the selection bias.
    if (tried := allowed & np.isfinite(evidence.means)).sum() > 1:
        merit = min(merit, scale.sign * evidence.bias_corrected(lambda merits: choose(merits, tried)))
    recommended, best_allowed = ranked[chosen], ranked[int(eligible.argmax())]
    expected = verdict.estimate(recommended).moved_to(scale.sign * merit, scale)
    return replace(verdict, best_allowed=best_allowed, recommended=recommended, expected=expected)


def _level_as_dict(promise: ConfidenceLevel) -> dict[str, Any]:
    held_out = promise.held_out and asdict(promise.held_out) | {
        "precision_differs": bool(promise.precision_shift),
        "coverage_differs": bool(promise.coverage_shift),
    }
    return {"min_confidence": promise.min_confidence, **asdict(promise.folds), "held_out": held_out}
