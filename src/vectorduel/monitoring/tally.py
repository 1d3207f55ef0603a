"""Scores and their intervals, from labelled rows that come a batch at a time.

Counts cover every row, so the scores that follow from them are exact. Intervals and ROC AUC need the rows
themselves, and come from a sample when there are too many to keep.
"""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
from scipy.special import stdtrit

from vectorduel.model.routing import changes_by_level
from vectorduel.monitoring.classes import Labels
from vectorduel.monitoring.reservoir import Reservoir, objects
from vectorduel.selection.statistics.evidence import ALPHA, Estimate, Evidence
from vectorduel.task.metrics import Counts
from vectorduel.task.target import Target

SAMPLE = 20_000
_NO_ANSWER = ""
_NEVER = -1e9
"""The score of a class that a model does not have."""


@dataclass(frozen=True)
class Difference:
    """A score less another on the same rows, with its paired 95% interval."""

    name: str
    """The other side's."""
    metric: str
    rows: int
    score: float
    other_score: float
    difference: float
    ci_low: float
    ci_high: float


def answers_of(target: Target, margins: np.ndarray) -> list[Labels]:
    classes = np.array(target.classes, object)
    return [tuple(classes[flags]) for flags in target.flags(target.decide(margins))]


def right_by_level(target: Target, labels: Sequence[Labels], answers: Sequence[Labels]) -> np.ndarray:
    """``Target.right_by_level``, from names. A label need not be one of the classes."""
    wider = replace(target, classes=tuple(sorted({*chain(*labels), *chain(*answers)})))
    return wider.right_by_level(wider.encode(labels), wider.encode(answers))


class Tally:
    """How one side has answered. Classes go by name.

    A macro score leaves out the labels that the side does not have, so that one mistyped label does not weigh
    as much as a whole class. Their rows still count as mistakes.
    """

    def __init__(self, target: Target) -> None:
        self.target, self.rows, self.right = target, 0, 0
        self.actual: Counter[str] = Counter()
        self.given: Counter[str] = Counter()
        self._hits: Counter[str] = Counter()
        self._sample, self._has_margins = Reservoir(SAMPLE), True

    def add(
        self,
        texts: np.ndarray,
        unit: np.ndarray,
        labels: Sequence[Labels],
        said: np.ndarray | Sequence[Labels],
    ) -> Sequence[Labels]:
        """Count rows, given by their hashes, and return the answers. ``said`` is margins or answers."""
        self._has_margins = isinstance(said, np.ndarray)
        answers = answers_of(self.target, said) if isinstance(said, np.ndarray) else said
        self.rows += len(labels)
        for own, answer in zip(labels, answers, strict=True):
            self.right += set(own) == set(answer)
            self.actual.update(own)
            self.given.update(answer)
            self._hits.update(set(own) & set(answer))
        kept = said if isinstance(said, np.ndarray) else objects(said)
        self._sample.add(texts, unit=unit, labels=objects(labels), said=kept)
        return answers

    @property
    def sampled(self) -> list[str]:
        """The metrics whose scores are of the sample, and not of all rows."""
        if len(self._sample) == self.rows:
            return []
        counts = self._counts(self.target.classes)
        return [name for name, metric in self.target.metrics.items() if metric.of_counts(counts) is None]

    def by_class(self) -> list[dict[str, Any]]:
        """The scores of each class that is a label or an answer: in their order, or else weakest first."""
        classes = sorted(self.actual | self.given)
        counts = self._counts(classes)
        table = {"predicted": counts.predicted, **counts.table()}
        rows = [
            {"label": label, **{name: column[at].item() for name, column in table.items()}}
            for at, label in enumerate(classes)
        ]
        place = {name: at for at, name in enumerate(self.target.classes) if self.target.in_order}
        return sorted(rows, key=lambda row: (place.get(row["label"], len(place)), row["f1"]))

    def distances(self) -> list[float]:
        """The share of answers that are 0, 1, 2 and more steps off, if the classes have an order."""
        if not self.target.in_order:
            return []
        target, y, margins = self._kept()
        return target.distances(y, target.decide(margins)).tolist()

    def estimates(self) -> dict[str, Estimate]:
        """Each metric's score and interval. ROC AUC is left out if the rows are all of one class."""
        estimates, (target, y, margins) = {}, self._kept()
        known = np.arange(len(target.classes)) < len(self.target.classes)
        for name, metric in target.metrics.items():
            score, influence = self._measure(name, self.target.classes, target, y, margins)
            if np.isfinite(score):
                one_fold = np.zeros(len(y), int)
                evidence = Evidence.measure(
                    np.array([[score]]), influence[:, None], one_fold, self._units, metric.scale
                )
                hidden = metric.over(known).hidden_variance(y, margins) * len(y) / self.rows
                estimates[name] = replace(evidence, hidden_variance=hidden).estimate()
        return estimates

    def against(self, other: "Tally", name: str, metric: str) -> Difference:
        """The paired difference from ``other``, which has the same rows, over the classes that either has.

        This side's order or tree scores both. Where the rows give no ROC AUC, macro F1 stands in for it.
        """
        classes = {*self.target.classes, *other.target.classes, *other.given}
        if metric == "macro_auc" and not (other._has_margins and len(classes & set(self.actual)) > 1):
            metric = "macro_f1"
        scoring = self.target.metrics[metric]
        score, influence = self._measure(metric, classes, *self._kept())
        other_score, other_influence = other._measure(metric, classes, *other._kept(self.target))
        shares = np.bincount(self._units, influence - other_influence) / len(influence)
        freedom, gap = len(shares) - 1, score - other_score
        reach = np.inf
        if freedom:
            reach = stdtrit(freedom, 1 - ALPHA / 2) * np.sqrt(shares @ shares * len(shares) / freedom)
        low, high = np.clip([gap - reach, gap + reach], -scoring.scale.span, scoring.scale.span).tolist()
        return Difference(name, metric, self.rows, score, other_score, gap, low, high)

    @property
    def _units(self) -> np.ndarray:
        return np.unique(self._sample["unit"], return_inverse=True)[1]

    def _measure(
        self, key: str, over: Collection[str], target: Target, y: np.ndarray, margins: np.ndarray
    ) -> tuple[float, np.ndarray]:
        """The score ``over`` some classes, and each kept row's influence, scaled to all rows."""
        metric, over, counted = target.metrics[key], set(over), list(self.actual | self.given)
        on_sample = metric.over(np.array([name in over for name in target.classes]))
        score = metric.over(np.array([name in over for name in counted], bool)).of_counts(
            self._counts(counted)
        )
        if score is None:
            return on_sample.score(y, margins), on_sample.influence(y, margins)
        return score, on_sample.influence(y, margins) * np.sqrt(len(y) / self.rows)

    def _counts(self, classes: Sequence[str]) -> Counts:
        counters = self._hits, self.actual, self.given
        hits, actual, given = (np.array([counter[name] for name in classes], int) for counter in counters)
        return Counts(hits, actual, given, self.rows, self.right)

    def _kept(self, like: Target | None = None) -> tuple[Target, np.ndarray, np.ndarray]:
        """The sample as a target reads it, with a column for each class that only the labels have."""
        labels, said, known = self._sample["labels"], self._sample["said"], self.target.classes
        classes = (*known, *sorted(set(self.actual) - set(known)))
        if self._has_margins:
            margins = np.pad(said, [(0, 0), (0, len(classes) - len(known))], constant_values=_NEVER)
        else:
            classes = (_NO_ANSWER, *classes)  # First, so that it wins where no class has a score.
            position = {name: at for at, name in enumerate(classes)}
            margins = np.full((len(said), len(classes)), -1, np.float32)
            for row, answer in enumerate(said):
                margins[row, [position.get(name, 0) for name in answer]] = 1
        target = replace(like or self.target, classes=classes)
        return target, target.encode(list(labels)), margins


class Reliability:
    """How often answers are right at each confidence, in steps of a hundredth."""

    def __init__(self) -> None:
        self._sums = np.zeros((3, 100))
        """The number of rows, the sum of their confidences, and the number that are right."""
        self._admitted = np.zeros((2, 100))
        """What a threshold that comes down to each step adds to the answers, and to the right ones."""

    def add(self, confidence: np.ndarray, right: np.ndarray) -> None:
        """Count rows. Both arrays have a column for each level."""
        step = np.minimum(confidence * 100, 99).astype(int)
        self._sums += [np.bincount(step[:, -1], own, 100) for own in (None, confidence[:, -1], right[:, -1])]
        self._admitted += [np.bincount(step.ravel(), change, 100) for change in changes_by_level(right)]

    def calibration(self) -> dict[str, Any]:
        """The expected calibration ``error`` over ten ``bins`` of equal width."""
        rows, confidence, right = self._sums.reshape(3, 10, 10).sum(axis=2).tolist()
        bins = [
            {"from": at / 10, "texts": int(n), "confidence": confidence[at] / n, "accuracy": right[at] / n}
            for at, n in enumerate(rows)
            if n
        ]
        return {"error": float(np.abs(np.subtract(confidence, right)).sum() / sum(rows)), "bins": bins}

    def coverage(self) -> list[dict[str, float]]:
        """At round values of ``min_confidence``: the share of texts that is kept, and their accuracy."""
        table: dict[tuple[float, float], dict[str, float]] = {}
        for least in (0, 30, 50, 60, 70, 80, 90, 95, 99):
            rows, right = self._admitted[:, least:].sum(axis=1).tolist()
            if rows:
                kept = rows / float(self._sums[0].sum())
                table.setdefault(
                    (rows, right), {"min_confidence": least / 100, "kept": kept, "accuracy": right / rows}
                )
        return list(table.values())
