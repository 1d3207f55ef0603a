"""The leaderboard's rows and caption, as the terminal, Markdown and the report all show them."""

from dataclasses import dataclass

import numpy as np

from vectorduel.selection.verdict.choice import Estimate
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.formatting import amount
from vectorduel.selection.verdict.verdict import Verdict
from vectorduel.task.metrics import Scale

PROTOCOLS = {"strict": "strict protocol", "published": "protocol as published"}


@dataclass(frozen=True)
class Row:
    rank: int
    entry: Pairing
    estimate: Estimate
    gap: Estimate
    comparable: float
    """The top score less ``gap``: its own score, unless it was stopped and so scored other folds."""
    scores: dict[str, float]
    recommended: bool
    standing: str
    """``best``, ``tied``, ``worse`` or ``stopped``."""
    scale: Scale

    @property
    def score(self) -> str:
        return self.scale.digits(self.estimate.score)

    @property
    def contender(self) -> bool:
        return self.standing in ("best", "tied")

    @property
    def folds(self) -> int:
        return len(self.entry.fit_seconds)

    @property
    def interval(self) -> str:
        return f"{self.scale.digits(self.estimate.ci_low)}-{self.scale.digits(self.estimate.ci_high)}"

    @property
    def behind(self) -> list[str]:
        """The gap to the best, and its interval. Blank for the best itself."""
        if self.standing == "best":
            return ["", ""]
        gap, low, high = map(self.scale.digits, (self.gap.score, max(self.gap.ci_low, 0), self.gap.ci_high))
        return [gap, f"{low}-{high}"]

    @property
    def costs(self) -> list[str]:
        """Seconds to fit, milliseconds a text, megabytes."""
        entry = self.entry
        return [amount(cost) for cost in (float(np.mean(entry.fit_seconds)), entry.latency_ms, entry.size_mb)]


def leaderboard_rows(verdict: Verdict) -> list[Row]:
    comparison = verdict.comparison
    standings = {
        **dict.fromkeys(comparison.ranked[:1], "best"),
        **dict.fromkeys(verdict.tied, "tied"),
        **dict.fromkeys(verdict.worse, "worse"),
    }
    scores = comparison.leaderboard[list(comparison.target.metrics)].to_dict("records")
    return [
        Row(
            rank,
            entry,
            verdict.estimate(entry),
            verdict.gap(entry),
            verdict.scale.improved(verdict.estimate(comparison.ranked[0]).score, -verdict.gap(entry).score),
            values,
            recommended=entry is verdict.recommended,
            standing=standings.get(entry, "stopped"),
            scale=verdict.scale,
        )
        for rank, (entry, values) in enumerate(zip(comparison.ranked, scores, strict=True), start=1)
    ]


def caption(comparison: Comparison) -> str:
    """What was scored, and under which protocol."""
    split = f"{comparison.n_folds} folds" if comparison.n_folds > 1 else "one split"
    if comparison.corpus.times is not None:
        split += " forward in time"
    texts, protocol = np.count_nonzero(comparison.fold >= 0), PROTOCOLS[comparison.protocol]
    kind = "classes" if comparison.target.exclusive else "labels"
    return f"{texts:,} texts scored, {len(comparison.classes)} {kind}, {split}, {protocol}"


def causes(comparison: Comparison) -> dict[tuple[str, str], list[str]]:
    """(status, reason) -> the pairings that it kept from finishing, so that a shared cause is told once."""
    unfinished: list[tuple[str, str, str, str]] = [
        (failure.status, failure.reason, failure.candidate, failure.classifier)
        for failure in comparison.failures
    ]
    for entry in comparison.ranked:
        if entry.stopped:
            unfinished.append(("stopped", entry.stopped, entry.candidate, entry.classifier))
    found: dict[tuple[str, str], dict[str, list[str]]] = {}
    for status, reason, candidate, classifier in unfinished:
        found.setdefault((status, reason), {}).setdefault(candidate, []).append(classifier)
    return {
        cause: [f"{candidate} with {', '.join(classifiers)}" for candidate, classifiers in named.items()]
        for cause, named in found.items()
    }
