"""From a leaderboard to a decision: what is best, what is as good, and what to ship."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from vectorduel.selection.statistics.evidence import Evidence
from vectorduel.selection.verdict.answers import ConfidenceLevel, Predictions
from vectorduel.selection.verdict.choice import Choice, Estimate
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.sentences import explain

FORMAT_VERSION = 1
"""Of verdict.json, and of the other files in its folder."""

SAME_COST = 1.5
"""Costs within this factor count as equal, so that timing noise does not choose the model."""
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
        influence, one_fold = comparison.scoring.influence(y, scores)[:, None], np.zeros(len(y), int)
        low, high = Evidence.measure(
            np.array([[values[metric]]]), influence, one_fold, answers.unit, comparison.scoring.scale
        ).intervals()
        return replace(verdict, held_out=Estimate(values[metric], float(low[0]), float(high[0])))

    def as_dict(self) -> dict[str, Any]:
        """The content of verdict.json."""
        comparison = self.comparison
        held_out = {"documents": self.held_out_rows, "scores": dict(self.held_out_scores)}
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
            "shuffled": self.shuffled,
            "curves": [curve.as_dict(today) for curve, today in self.curves_with_scores],
            "guessing": self.guessing,
            "beats_guessing": self.beats_guessing,
            "too_little_data": self.too_little_data,
            "margin": self.margin,
            "max_latency": self.max_latency,
            "max_size": self.max_size,
            "failures": [asdict(failure) for failure in comparison.failures],
            "notices": [*comparison.corpus.notices, *comparison.notices],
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

    Only a pairing that scored as many folds as any other can be the best, tied, worse or recommended.
    """
    margin = comparison.config.get("margin", 0.01)
    max_latency, max_size = comparison.config.get("max_latency"), comparison.config.get("max_size")
    verdict, ranked = Verdict(comparison, margin, max_latency, max_size), comparison.ranked
    if not ranked:
        return verdict
    evidence, problem, board = comparison.evidence, comparison.problem, comparison.leaderboard
    finished = (board["folds"] == board["folds"].max()).to_numpy()
    scored = [problem.y[problem.fold == fold] for fold in np.flatnonzero(evidence.scored[:, 0])]
    guessing = float(np.mean([comparison.scoring.guessing(y) for y in scored]))
    verdict = replace(
        verdict,
        best=ranked[0],
        p_values={ranked[at]: float(comparison.standing.p_value[at]) for at in np.flatnonzero(finished)},
        guessing=guessing,
        beats_guessing=evidence.any_beats(guessing),
    )
    latency, size = board["latency_ms"].to_numpy(), board["size_mb"].to_numpy()
    allowed = (latency <= (np.inf if max_latency is None else max_latency)) & (
        size <= (np.inf if max_size is None else max_size)
    )
    if not (allowed & finished).any():
        return verdict

    def choose(merits: np.ndarray, among: np.ndarray) -> int:
        left = np.flatnonzero(among & (merits >= merits[among].max() - margin - 1e-12))
        for cost, negligible in ((latency, NEGLIGIBLE_MS), (size, NEGLIGIBLE_MB)):
            left = left[cost[left] <= SAME_COST * max(cost[left].min(), negligible)]
        return int(left[merits[left].round(12).argmax()])

    recommended = ranked[choose(evidence.merits, allowed & finished)]
    measured, scale, optimism = verdict.estimate(recommended), comparison.scoring.scale, 0.0
    # A stopped pairing might have been picked on other rows, so it counts in the selection bias.
    if (tried := allowed & np.isfinite(evidence.means)).sum() > 1:
        corrected = evidence.bias_corrected(lambda merits: choose(merits, tried))
        optimism = max(scale.sign * (measured.score - corrected), 0.0)
    expected = Estimate(*(float(scale.improved(value, by=-optimism)) for value in asdict(measured).values()))
    best_allowed = ranked[int((allowed & finished).argmax())]
    return replace(verdict, best_allowed=best_allowed, recommended=recommended, expected=expected)


def _level_as_dict(promise: ConfidenceLevel) -> dict[str, Any]:
    held_out = promise.held_out and asdict(promise.held_out) | {
        "precision_differs": bool(promise.precision_shift),
        "coverage_differs": bool(promise.coverage_shift),
    }
    return {"min_confidence": promise.min_confidence, **asdict(promise.folds), "held_out": held_out}
