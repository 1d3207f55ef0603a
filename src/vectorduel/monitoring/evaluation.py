"""What ``evaluate`` finds: the figures, the status that follows from them, and the next step."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import asdict, astuple, dataclass, field
from functools import cached_property
from typing import Any, Literal

from vectorduel.data.table import counted, listed
from vectorduel.monitoring.classes import MissingClass, UnknownClass
from vectorduel.monitoring.drift import FEW_TEXTS, Change, Drift
from vectorduel.monitoring.promises import Promise, RoutingCheck
from vectorduel.monitoring.sampling import Picked
from vectorduel.monitoring.tally import Difference
from vectorduel.selection.statistics.evidence import Estimate
from vectorduel.selection.verdict.formatting import shown_change
from vectorduel.task.metrics import Scale

FORMAT_VERSION = 2
"""Of evaluation.json."""

Status = Literal["good", "dropped", "drifted", "unknown"]

_RETRAIN = "Add the new labels to the training data, and retrain"
_LABEL_SOME = "a random sample of a few hundred new texts, and evaluate again"
_NAMED = 5


@dataclass(frozen=True, repr=False)
class Findings:
    """The result of an evaluation. Without labels, only the counts, ``drift`` and the coverage are filled."""

    model: str
    data: str
    metric: str
    """The one that the model was chosen by."""
    metric_names: Mapping[str, str]
    scales: Mapping[str, Scale]
    in_order: bool
    """Whether the classes have an order."""
    documents: int
    """The rows of the data."""
    scored: int
    """The rows with a text and a label, which no model in the evaluation has learnt from."""
    left_out: Mapping[str, int]
    """The others: ``empty``, ``seen`` (the text), ``seen_group`` and ``unlabelled``."""
    drift: Drift | None
    """None if the model keeps no record, if it has seen every text, or if the file's rows were picked."""
    notices: Sequence[str]
    picked: Picked | None = None
    """How the labelled rows were picked, unless they look like a random sample."""
    routing: RoutingCheck | None = None
    metrics: Mapping[str, Estimate] = field(default_factory=dict)
    promise: Promise | None = None
    against: Difference | None = None
    unknown_classes: Sequence[UnknownClass] = ()
    missing_classes: Sequence[MissingClass] = ()
    classes: Sequence[Mapping[str, Any]] = ()
    distances: Sequence[float] = ()
    """With an order: the share of answers that are 0, 1, 2 and more steps off."""
    calibration: Mapping[str, Any] | None = None
    coverage: Sequence[Mapping[str, float]] = ()
    mistakes: Sequence[Mapping[str, Any]] = ()
    """The wrong answers that the model was surest of."""

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    @property
    def status(self) -> Status:
        """``good``, ``dropped``, ``drifted`` or, on too little evidence, ``unknown``."""
        return self._judgement[0]

    @property
    def next(self) -> str:
        """What to do about the status."""
        return self._judgement[2]

    @property
    def dropped(self) -> bool:
        """Whether the labels show that the model no longer keeps its promise."""
        return self.status == "dropped"

    @property
    def drifted(self) -> bool:
        """Whether the texts have changed, whatever the labels show."""
        return bool(self.drift and self.drift.alarm) or bool(self.routing and self.routing.coverage_fell)

    @property
    def sentences(self) -> list[str]:
        """The status first, then the evidence, and last the next step."""
        found = [
            f"Status: {self.status}. {self._judgement[1]}",
            self._score(),
            self._picking(),
            self._promise(),
            self._routing(),
            self._unknown_classes(),
            self._missing_classes(),
            self._against(),
            self._drift(),
            self._rows(),
            f"Next: {self.next}",
        ]
        return [sentence for sentence in found if sentence]

    def as_dict(self) -> dict[str, Any]:
        """The content of evaluation.json."""
        content = asdict(self)
        del content["metric_names"], content["scales"], content["in_order"]
        content["drift"] = content["drift"] or {"alarm": None}
        content["metrics"] = {name: estimate.score for name, estimate in self.metrics.items()}
        intervals = {name: [estimate.ci_low, estimate.ci_high] for name, estimate in self.metrics.items()}
        return {
            "format_version": FORMAT_VERSION,
            "status": self.status,
            "next": self.next,
            "sentences": self.sentences,
            "intervals": intervals,
        } | content

    @cached_property
    def _judgement(self) -> tuple[Status, str, str]:
        """The status, its reason, and the next step. The first rule that applies decides."""
        if renamed := renames_to_suggest(self.unknown_classes):
            reason = "The labels use other names than the model's classes."
            step = f"If they mean the same, evaluate again with {rename_flags(renamed)}. If not, retrain."
            if self.drifted:
                return "drifted", f"The texts have changed. {reason}", step
            return "unknown", reason, step
        if drop := self._drop():
            return "dropped", *drop
        if missing := [one.label for one in self.missing_classes if one.notable]:
            return (
                "unknown",
                f"No label names {_some(missing)}.",
                "Evaluate on a sample of all classes. If a class is retired, retrain with --rename OLD=NEW.",
            )
        doubt = self._doubt()
        if self.drifted:
            step = doubt[1] if doubt else "The labels show no drop yet. Evaluate again on the next texts."
            return "drifted", "The texts have changed.", step
        if doubt:
            return "unknown", *doubt
        return "good", "The model keeps its promise.", "Keep the model, and evaluate again on newer texts."

    def _drop(self) -> tuple[str, str] | None:
        """The reason and the next step, if the labels show a drop."""
        if retired := [one for one in self.missing_classes if one.retired]:
            merged = {one.label: one.labelled_as or "NEW" for one in retired}
            return (
                f"The model still gives {_some(list(merged))}, which no label uses.",
                f"{_RETRAIN} with {rename_flags(merged)}.",
            )
        if self.routing and self.routing.dropped:
            return "The model's decisions are less precise than promised.", f"{_RETRAIN}."
        if self.promise and self.promise.dropped:
            return "The model scores less than it promised.", f"{_RETRAIN}."
        return None

    def _doubt(self) -> tuple[str, str] | None:
        """The reason and the next step, if the labels are not enough to call the model good."""
        audit = "Label the rows that predict --audit marks, a hundred or more, and evaluate the whole file."
        routes = bool(self.routing and self.routing.min_confidence is not None)
        if not self.scored:
            return "No labelled row could be scored.", audit if routes else f"Label {_LABEL_SOME}."
        if new := [one.label for one in self.unknown_classes if one.notable]:
            return (
                f"The model does not have {_some(new)}.",
                f"{_RETRAIN}. If that is another name for one of its classes, use --rename OLD=NEW.",
            )
        if self.picked == "file":
            return (
                "A model picked these texts, or they are far harder than usual.",
                f"Label {_LABEL_SOME}. If these are one, add --random-labels.",
            )
        if self.picked and not routes:
            return "The labelled rows are no random sample.", f"Label {_LABEL_SOME}."
        if self.picked and self.routing:
            return None if self.routing.holds else ("Too few decided texts have a label.", audit)
        if self.promise is None:
            return "The model keeps no promised score to compare with.", "Retrain it, so that it has one."
        if not self.promise.holds:
            sample = _LABEL_SOME if self.scored < FEW_TEXTS else "more texts, at random, and evaluate again"
            return "The labels are too few to rule out a drop.", f"Label {sample}."
        return None

    def _score(self) -> str | None:
        if not self.metrics:
            return None
        shown = [self.metric if self.metric in self.metrics and not self.picked else "accuracy"]
        scores = (
            "{} is {} (95% interval {} to {})".format(
                self.metric_names[name], *map(self.scales[name].show, astuple(self.metrics[name]))
            )
            for name in dict.fromkeys(shown + ([self.promise.metric] if self.promise else []))
        )
        return f"On {counted(self.scored, 'labelled text')}, {', and '.join(scores)}."

    def _picking(self) -> str | None:
        if self.picked is None:
            return None
        said = "These rows are no random sample by confidence, so the score on all texts cannot be known."
        return said if self.picked == "labels" else f"{said} Nor can drift, without the other texts."

    def _promise(self) -> str | None:
        if not (promise := self.promise):
            return None
        source = {
            "verdict": "that the verdict promised",
            "classes": "expected for these classes",
            "confidence": "expected for texts as hard as these",
        }[promise.basis]
        words, scale = self.metric_names[promise.metric], self.scales[promise.metric]
        gap, promised = _gap(promise, promise.promised, promise.level, scale), scale.show(promise.promised)
        change = f"{words} is {gap} from the {promised} {source}"
        least_gain, most_gain = sorted(scale.sign * end for end in (promise.ci_low, promise.ci_high))
        if promise.dropped:
            return f"It has {'dropped' if scale.sign > 0 else 'become worse'}: {change}."
        if self.dropped or not promise.holds:
            return f"{change[0].upper()}{change[1:]}."
        if least_gain > 0:
            return f"It does better than expected: {change}."
        return f"No drop is {'sure and large enough to act on' if most_gain < 0 else 'shown'}: {change}."

    def _routing(self) -> str | None:
        if not (check := self.routing):
            return None
        target = f"{100 * check.target_precision:g}%"
        if check.min_confidence is None:
            return f"The model declines every text, as no threshold could promise a precision of {target}."
        precision = "Its precision cannot be known, as no random sample of its decisions has labels."
        if check.precision is not None:
            precision = (
                f"Of {counted(check.audited, 'labelled decision')}, {check.precision:.1%} are right (95% "
                f"interval {check.ci_low:.1%} to {check.ci_high:.1%}), against a target of {target}."
            )
        if check.coverage is None:
            return precision
        promised = f"against {check.promised_coverage:.1%} promised"
        return f"It decides {check.coverage:.1%} of the texts, {promised}. {precision}"

    def _unknown_classes(self) -> str | None:
        if not self.unknown_classes:
            return None
        named = [f"{one.label!r:.60} ({_where(one)})" for one in self.unknown_classes]
        return f"Labels that the model does not have count as mistakes: {listed(named, _NAMED)}."

    def _missing_classes(self) -> str | None:
        if not self.missing_classes:
            return None
        named = [
            f"{one.label!r} (still predicted for {_where(one)})" if one.texts else repr(one.label)
            for one in self.missing_classes
        ]
        return f"Classes of the model that no label uses: {listed(named, _NAMED)}."

    def _against(self) -> str | None:
        if not (other := self.against):
            return None
        standing, scale = "cannot be told from", self.scales[other.metric]
        if other.ci_low > 0 or other.ci_high < 0:
            standing = "is better than" if scale.sign * other.difference > 0 else "is worse than"
        rows = "the same rows"
        if unanswered := self.scored - other.rows:
            rows = (
                f"the {counted(other.rows, 'row')} that it answers ({unanswered:,} are empty, and left out)"
            )
        return (
            f"It {standing} {other.name}, whose {self.metric_names[other.metric]} on {rows} is "
            f"{scale.show(other.other_score)}: {_gap(other, other.other_score, 0.95, scale)}."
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
            causes.append(f"Unfamiliar texts went {moved(drift.familiarity.changes[0])}.")
        if drift.predictions.alarm:
            change = drift.predictions.changes[0]
            causes.append(f"Predictions of {change.name!r} went {moved(change)}.")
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
        return f"Of {counted(self.documents, 'row')}, the scores leave out {listed(parts)}."


def renames_to_suggest(unknown: Sequence[UnknownClass]) -> dict[str, str]:
    """The labels that seem to be other names for the model's classes, with those classes."""
    return {one.label: one.renamed_from for one in unknown if one.notable and one.renamed_from}


def rename_flags(renames: Mapping[str, str]) -> str:
    """The flags for these renames, quoted for a shell."""
    return " ".join(f"--rename {shlex.quote(f'{old}={new}')}" for old, new in renames.items())


def moved(change: Change) -> str:
    return f"from {change.usual:.1%} to {change.now:.1%}"


def _some(names: Sequence[str]) -> str:
    return listed([f"{name!r:.60}" for name in names], _NAMED)


def _where(found: UnknownClass | MissingClass) -> str:
    """Such as 'row 7', or '40 rows: 2, 9, 11, …'."""
    if found.texts == 1:
        return f"row {found.rows[0]}"
    more = ["…"] if found.texts > len(found.rows) else []
    return f"{found.texts:,} rows: {', '.join([*map(str, found.rows), *more])}"


def _gap(gap: Promise | Difference, start: float, level: float, scale: Scale) -> str:
    change = shown_change(start, gap.difference, scale)
    value, low, high = (scale.digits(number, "+") for number in (change, gap.ci_low, gap.ci_high))
    return f"{value}{' points' * scale.percent} ({level:.0%} interval {low} to {high})"
