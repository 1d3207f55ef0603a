"""The leaderboard's rows and caption, as the terminal, Markdown and the report all show them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vectorduel.selection.search.trials import Failure
from vectorduel.selection.verdict.choice import Estimate
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.formatting import amount, shown_lead
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.task.metrics import Scale

PROTOCOLS = {"strict": "strict protocol", "published": "protocol as published"}
ESTIMATED = "stopped early: estimated from its gap to the top on the folds it scored"
"""What a ``~`` before a score means."""


@dataclass(frozen=True)
class Row:
    """One pairing, with the one score that is shown for it everywhere."""

    rank: int
    entry: Pairing
    estimate: Estimate
    """``Verdict.score``, with its interval."""
    gap: Estimate
    """The difference of the written scores, and the interval of its gap to the truly best."""
    scores: dict[str, float]
    """By metric, on the folds that it scored."""
    recommended: bool
    standing: str
    """``best``, ``tied``, ``worse`` or ``stopped``."""
    clearly_worse: bool
    scale: Scale

    @property
    def score(self) -> str:
        return "~" * (self.standing == "stopped") + self.scale.digits(self.estimate.score)

    @property
    def contender(self) -> bool:
        return self.standing in ("best", "tied")

    @property
    def folds(self) -> int:
        return len(self.entry.fit_seconds)

    @property
    def interval(self) -> str:
        low, high = self.estimate.ci_low, self.estimate.ci_high
        return (" to " if low < 0 else "-").join(map(self.scale.digits, (low, high)))

    @property
    def behind(self) -> list[str]:
        """The gap to the best, and its interval. Blank for the best itself."""
        if self.standing == "best":
            return ["", ""]
        gap, low, high = map(self.scale.digits, (self.gap.score, self.gap.ci_low, self.gap.ci_high))
        return [gap, f"{low}-{high}" if self.clearly_worse and self.gap.ci_low >= 0 else f"up to {high}"]

    @property
    def costs(self) -> list[str]:
        """Seconds to fit, milliseconds a text, megabytes."""
        entry = self.entry
        return [amount(cost) for cost in (float(np.mean(entry.fit_seconds)), entry.latency_ms, entry.size_mb)]


def leaderboard_rows(verdict: Verdict) -> list[Row]:
    """The pairings by their score, with the stopped ones last."""
    comparison, scale, ranked = verdict.comparison, verdict.scale, verdict.comparison.ranked
    standings = {
        **dict.fromkeys(ranked[:1], "best"),
        **dict.fromkeys(verdict.tied, "tied"),
        **dict.fromkeys(verdict.worse, "worse"),
    }
    metrics = comparison.leaderboard[list(comparison.target.metrics)].to_dict("records")
    scores, rows = dict(zip(ranked, metrics, strict=True)), []
    stopped = sorted(verdict.stopped, key=lambda entry: verdict.gap(entry).score)
    for rank, entry in enumerate([*ranked[: len(standings)], *stopped], start=1):
        estimate, gap = verdict.estimate(entry), verdict.gap(entry)
        behind = shown_lead(verdict.score(ranked[0]), verdict.score(entry), scale)
        rows.append(
            Row(
                rank,
                entry,
                estimate if entry in standings else estimate.moved_to(verdict.score(entry), scale),
                Estimate(behind, min(gap.ci_low, behind), max(gap.ci_high, behind)),
                scores[entry],
                recommended=entry is verdict.recommended,
                standing=standings.get(entry, "stopped"),
                clearly_worse=verdict.is_clearly_worse(entry),
                scale=scale,
            )
        )
    return rows


def caption(comparison: Comparison) -> str:
    """What was scored, and under which protocol."""
    split = f"{comparison.n_folds} folds" if comparison.n_folds > 1 else "one split"
    if comparison.corpus.times is not None:
        split += " forward in time"
    texts, protocol = np.count_nonzero(comparison.fold >= 0), PROTOCOLS[comparison.protocol]
    kind = "classes" if comparison.target.exclusive else "labels"
    return f"{texts:,} texts scored, {len(comparison.classes)} {kind}, {split}, {protocol}"


def causes(failures: Iterable[Failure]) -> dict[tuple[str, str], list[str]]:
    """(status, reason) -> the pairings that it left without a score, so that a shared cause is told once."""
    found: dict[tuple[str, str], dict[str, list[str]]] = {}
    for failure in failures:
        named = found.setdefault((failure.status, failure.reason), {})
        named.setdefault(failure.candidate, []).append(failure.classifier)
    return {
        cause: [f"{candidate} with {', '.join(classifiers)}" for candidate, classifiers in named.items()]
        for cause, named in found.items()
    }
