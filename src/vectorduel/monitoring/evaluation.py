"""What ``evaluate`` finds, and its sentences."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from vectorduel.data.table import counted, listed
from vectorduel.monitoring.drift import FEW_TEXTS, Change, Drift
from vectorduel.monitoring.tally import Difference
from vectorduel.selection.verdict.choice import Estimate

FORMAT_VERSION = 1
"""Of evaluation.json."""
LEAST_DROP = 0.02
"""A smaller fall is no drop, however many rows prove it."""


@dataclass(frozen=True)
class Promise:
    """The score now, less the one that the verdict said to expect. Its interval has the doubt of both."""

    metric: str
    promised: float
    difference: float
    ci_low: float
    ci_high: float
    dropped: bool

    @classmethod
    def of(cls, metric: str, promised: Estimate, now: Estimate) -> "Promise":
        """The intervals are joined as Newcombe joins Wilson's, for two independent samples."""
        gap = now.score - promised.score
        below = ((now.score - now.ci_low) ** 2 + (promised.ci_high - promised.score) ** 2) ** 0.5
        above = ((now.ci_high - now.score) ** 2 + (promised.score - promised.ci_low) ** 2) ** 0.5
        return cls(metric, promised.score, gap, gap - below, gap + above, gap < min(-above, -LEAST_DROP))


@dataclass(frozen=True, repr=False)
class Findings:
    """Without labels, only the counts and ``drift`` are filled."""

    model: str
    data: str
    metric: str
    """The one that the model was chosen by."""
    metric_names: Mapping[str, str]
    documents: int
    """The rows of the data."""
    scored: int
    """Those with a text and a label, which no model in the evaluation has learnt from."""
    left_out: Mapping[str, int]
    """The others: ``empty``, ``seen`` (the text), ``seen_group`` and ``unlabelled``."""
    drift: Drift | None
    """None if the model keeps no record, or if it has seen every text."""
    notices: Sequence[str]
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    promise: Promise | None = None
    against: Difference | None = None
    classes: Sequence[Mapping[str, Any]] = ()
    calibration: Mapping[str, Any] | None = None
    coverage: Sequence[Mapping[str, float]] = ()
    mistakes: Sequence[Mapping[str, Any]] = ()
    """The wrong answers that the model was surest of."""

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    @property
    def dropped(self) -> bool:
        """Whether the labels show a score that is surely, and by two points or more, under the promise."""
        return bool(self.promise and self.promise.dropped)

    @property
    def drifted(self) -> bool:
        return bool(self.drift and self.drift.alarm)

    @property
    def sentences(self) -> list[str]:
        found = [self._score(), self._promise(), self._against(), self._drift(), self._rows()]
        return [sentence for sentence in found if sentence]

    @property
    def alarms(self) -> list[str | None]:
        """The sentences that call for action."""
        return [self._promise() if self.dropped else None, self._drift() if self.drifted else None]

    def as_dict(self) -> dict[str, Any]:
        """The content of evaluation.json."""
        content = asdict(self)
        del content["metric_names"]
        content["drift"] = content["drift"] or {"alarm": None}
        content["metrics"] = {name: estimate.score for name, estimate in self.metrics.items()}
        intervals = {name: [estimate.ci_low, estimate.ci_high] for name, estimate in self.metrics.items()}
        return {
            "format_version": FORMAT_VERSION,
            "sentences": self.sentences,
            "intervals": intervals,
        } | content

    def _score(self) -> str | None:
        if not self.metrics:
            return None
        metric = self.metric if self.metric in self.metrics else "accuracy"
        now = self.metrics[metric]
        return (
            f"On {counted(self.scored, 'labelled text')}, {self.metric_names[metric]} is {now.score:.1%} "
            f"(95% interval {now.ci_low:.1%} to {now.ci_high:.1%})."
        )

    def _promise(self) -> str | None:
        if not (promise := self.promise):
            return None
        change = f"{_gap(promise)} from the {promise.promised:.1%} that the verdict promised"
        if promise.dropped:
            return f"It has dropped: {change}. Retrain it on newer labels."
        if promise.ci_low > 0:
            return f"It does better than expected: {change}."
        return f"No drop is {'large enough to act on' if promise.ci_high < 0 else 'shown'}: {change}."

    def _against(self) -> str | None:
        if not (other := self.against):
            return None
        standing = "cannot be told from"
        if other.ci_low > 0 or other.ci_high < 0:
            standing = "is better than" if other.difference > 0 else "is worse than"
        return (
            f"It {standing} {other.name}, whose {self.metric_names[other.metric]} on the same rows is "
            f"{other.other_score:.1%}: {_gap(other)}."
        )

    def _drift(self) -> str | None:
        if not (drift := self.drift):
            return None
        texts = counted(drift.texts, "different text")
        if not drift.alarm:
            few = " So few can show only a large change." if drift.texts < FEW_TEXTS else ""
            return f"No drift alarm on {texts}.{few}"
        causes = []
        if drift.familiarity.alarm:
            causes.append(f"Unfamiliar texts went {_moved(drift.familiarity.changes[0])}.")
        if drift.predictions.alarm:
            change = drift.predictions.changes[0]
            causes.append(f"Predictions of {change.name!r} went {_moved(change)}.")
        if drift.words.alarm:
            causes.append(f"New words: {', '.join(change.name for change in drift.words.changes[:8])}.")
        elif drift.wording.alarm:
            causes.append(
                f"Commoner words: {', '.join(change.name for change in drift.wording.changes[:8])}."
            )
        return (
            f"Drift alarm: the {texts} are unlike the labelled ones. {' '.join(causes)} "
            f"Texts from the old source raise it at most {drift.false_alarm_rate:.0%} of the time."
        )

    def _rows(self) -> str | None:
        reasons = {
            "seen": "a text that {} was trained on",
            "seen_group": "a group that {} was trained on",
            "unlabelled": "no label",
            "empty": "no text",
        }
        who = "either side" if self.against else "the model"
        parts = [f"{n:,} with {why.format(who)}" for key, why in reasons.items() if (n := self.left_out[key])]
        if not parts:
            return None
        return f"Of {counted(self.documents, 'row')}, it left out {listed(parts)}."


def _gap(gap: Promise | Difference) -> str:
    value, low, high = (f"{100 * number:+.1f}" for number in (gap.difference, gap.ci_low, gap.ci_high))
    return f"{value} points (95% interval {low} to {high})"


def _moved(change: Change) -> str:
    return f"from {change.usual:.0%} to {change.now:.0%}"
