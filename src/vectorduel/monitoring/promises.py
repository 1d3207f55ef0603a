"""What a model promised when it was saved, set against new labelled rows, like with like."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from scipy.special import ndtri

from vectorduel.model.model import Model
from vectorduel.model.routing import Routing
from vectorduel.model.training_record import OutOfFold
from vectorduel.monitoring.classes import Renaming
from vectorduel.selection.statistics.evidence import ALPHA, Estimate, Evidence
from vectorduel.selection.statistics.shares import effective_rows, lower_bound, share_estimate
from vectorduel.task.metrics import Scale, are_right

LEAST_LABELS = 30
"""Fewer independent labelled rows show nothing, either way."""
LEAST_DROP = 0.02
"""A smaller fall is no drop, however many rows prove it."""
LARGEST_UNSEEN_DROP = 0.10
"""A score is good only on labels that rule out a fall of this size."""
_LEAST_LOST_COVERAGE = 0.10
_RISK, _LOW_RISK = 0.05, 0.01
"""The chance of a false drop: of the main test, and of those on picked rows and on the precision."""
_NEIGHBOURS = np.arange(-5, 5)

Basis = Literal["verdict", "classes", "confidence"]


@dataclass(frozen=True)
class Promise:
    """A score now, less the one to expect, with the interval that tests it."""

    metric: str
    basis: Basis
    """What ``promised`` is the score of: all texts, those of the classes here, or those as hard as these."""
    promised: float
    difference: float
    ci_low: float
    ci_high: float
    level: float
    """The interval's, such as 0.9."""
    dropped: bool
    holds: bool
    """Whether the labels rule out a large drop."""

    @classmethod
    def of(
        cls, metric: str, scale: Scale, basis: Basis, promised: Estimate, now: Estimate, units: int
    ) -> Self:
        """The intervals are joined as Newcombe joins Wilson's, for two independent samples."""
        gap, risk = now.score - promised.score, _LOW_RISK if basis == "confidence" else _RISK
        stretch = float(ndtri(risk) / ndtri(ALPHA / 2))
        below = stretch * float(np.hypot(now.score - now.ci_low, promised.ci_high - promised.score))
        above = stretch * float(np.hypot(now.ci_high - now.score, promised.score - promised.ci_low))
        gain, at_best = scale.sign * gap, max(scale.sign * (gap - below), scale.sign * (gap + above))
        at_worst = min(scale.sign * (end - promised.score) for end in (now.ci_low, now.ci_high))
        dropped = units >= LEAST_LABELS and at_best < 0 and gain <= -LEAST_DROP * scale.span
        holds = units >= LEAST_LABELS and not dropped and at_worst > -LARGEST_UNSEEN_DROP * scale.span
        return cls(metric, basis, promised.score, gap, gap - below, gap + above, 1 - 2 * risk, dropped, holds)


@dataclass(frozen=True)
class PromiseCheck:
    """Sets the scores of new labelled rows against those of out-of-fold rows that are like them."""

    model: Model
    renaming: Renaming
    now: Mapping[str, Estimate]
    """The new rows' scores, by metric."""
    units: int
    """How many of those rows are independent."""

    def by_classes(self, present: np.ndarray, lacks_classes: bool) -> Promise | None:
        """For a random sample, in which the ``present`` classes occur."""
        if not (record := self.model.record) or not record.promise:
            return None
        promised, usual = Estimate(*record.promise), record.out_of_fold
        if usual is None:  # A model of format 2 knows only its score on all classes.
            comparable = not lacks_classes and len(present) == len(self.model.target.classes)
            return self._against(record.metric, "verdict", promised) if comparable else None
        expected = self._expected(usual, present, record.metric, promised)
        own = self._against(record.metric, "verdict" if expected is promised else "classes", expected)
        scale = self.model.target.metrics[record.metric].scale
        if not own or own.dropped or scale.sign * own.difference > -LEAST_DROP * scale.span:
            return own
        # Rare classes make a macro score unsure. Accuracy can then confirm the fall that it shows.
        accuracy = self._against("accuracy", "classes", self._expected(usual, present, "accuracy", None))
        return accuracy if accuracy and accuracy.dropped else own

    def by_confidence(self, confidence: np.ndarray) -> Promise | None:
        """For picked rows: their accuracy against that of the out-of-fold rows nearest in confidence."""
        if not (usual := self.model.record.out_of_fold if self.model.record else None):
            return None
        order = np.argsort(usual.confidence, kind="stable")
        right = are_right(self.renaming.encoded(usual.y), self.renaming.encoded(usual.answers))[order]
        nearest = usual.confidence[order].searchsorted(confidence)[:, None] + _NEIGHBOURS
        weights = np.bincount(nearest.clip(0, len(order) - 1).ravel(), minlength=len(order)) / nearest.size
        independent = effective_rows(right, usual.unit[order]) / len(right)
        expected = share_estimate(min(float(weights @ right), 1.0), independent / float(weights @ weights))
        return self._against("accuracy", "confidence", expected)

    def _against(self, name: str, basis: Basis, expected: Estimate | None) -> Promise | None:
        if expected is None or name not in self.now:
            return None
        scale = self.model.target.metrics[name].scale
        return Promise.of(name, scale, basis, expected, self.now[name], self.units)

    def _expected(
        self, usual: OutOfFold, present: np.ndarray, name: str, promised: Estimate | None
    ) -> Estimate | None:
        """The score to expect on texts of the ``present`` classes only, under their new names.

        The verdict's ``promised`` score is moved by as much as that moves the out-of-fold score.
        """
        target, renaming = self.model.target, self.renaming
        metric = target.metrics[name]
        whole = None if metric.needs_scores else metric.score(usual.y, target.flags(usual.answers))
        y, answers = renaming.encoded(usual.y), renaming.encoded(usual.answers)
        kept = ~renaming.target.flags(y)[:, ~present].any(axis=1)
        if promised and (whole is None or (kept.all() and len(present) == len(target.classes))):
            return promised
        if whole is None or not kept.any():
            return None
        own = Evidence.of_rows(
            renaming.target.metrics[name], y[kept], [renaming.target.flags(answers[kept])], usual.unit[kept]
        ).estimate()
        if promised is None:
            return own
        score = float(metric.scale.improved(own.score, by=metric.scale.sign * (promised.score - whole)))
        below = max(own.score - own.ci_low, promised.score - promised.ci_low)
        above = max(own.ci_high - own.score, promised.ci_high - promised.score)
        return Estimate(score, score - below, score + above)


@dataclass(frozen=True)
class RoutingCheck:
    """Precision and coverage at the model's threshold, against its promise."""

    target_precision: float
    min_confidence: float | None
    promised_coverage: float
    coverage: float | None = None
    """The share of the new texts that the model decides. None if the file is not ordinary traffic."""
    coverage_fell: bool = False
    audited: int = 0
    """How many decided texts have a label."""
    precision: float | None = None
    """None if those are no fair sample of the decided texts, or if there are none."""
    ci_low: float | None = None
    ci_high: float | None = None
    dropped: bool = False
    holds: bool = False
    """Whether the labels rule out twice the mistakes that the target allows."""

    @classmethod
    def of(cls, routing: Routing, traffic: np.ndarray | None) -> Self:
        """Check the coverage, on the confidences of a sample of new texts."""
        check = cls(routing.target_precision, routing.min_confidence, routing.coverage)
        if traffic is None or not len(traffic):
            return check
        now = share_estimate(float(routing.decides(traffic).mean()), len(traffic))
        fell = max(now.ci_high, now.score + _LEAST_LOST_COVERAGE) < routing.coverage
        return replace(check, coverage=now.score, coverage_fell=fell and len(traffic) >= LEAST_LABELS)

    def with_labels(self, right: np.ndarray, unit: np.ndarray, fair: bool) -> Self:
        """Check the precision, on the decided rows that have a label."""
        if not (fair and len(right)):
            return replace(self, audited=len(right))
        rows = effective_rows(right, unit)
        now = share_estimate(float(right.mean()), rows)
        enough, target = len(np.unique(unit)) >= LEAST_LABELS, self.target_precision
        mistakes, allowed = 1 - now.score, 1 - target
        dropped = enough and lower_bound(mistakes, rows, _LOW_RISK) > allowed and mistakes > 1.1 * allowed
        return replace(
            self,
            audited=len(right),
            precision=now.score,
            ci_low=now.ci_low,
            ci_high=now.ci_high,
            dropped=dropped,
            holds=enough and not dropped and 1 - now.ci_low < 2 * allowed,
        )
