"""A model's answers for rows that it had not seen, and what its confidence promises."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from vectorduel.model.routing import Routing, answered, changes_by_level
from vectorduel.selection.statistics.evidence import ALPHA
from vectorduel.selection.statistics.shares import effective_rows, lower_bound
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.task.metrics import Counts

ROUND_LEVELS = (0.0, 0.3, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99)
WANTED_PRECISIONS = (0.8, 0.9, 0.95, 0.99)
_THRESHOLDS = np.r_[np.arange(99) / 100, np.arange(990, 1000) / 1000]
_THRESHOLD_RISK = ALPHA / 2
"""For each threshold that is tried. The lowest that passes has had some luck, so its risk is higher."""


@dataclass(frozen=True)
class Coverage:
    """The texts whose confidence reaches some level."""

    texts: int
    coverage: float
    """Their share of all texts."""
    precision: float | None
    """The share of them whose answer is right. None without any."""


@dataclass(frozen=True, eq=False)
class Predictions:
    """A model's answers for some rows, with their confidence. Each array has an item for each row."""

    rows: np.ndarray
    """Positions in the corpus."""
    decided: np.ndarray
    """Encoded as the labels are."""
    right: np.ndarray
    confidence: np.ndarray
    unit: np.ndarray
    levels: tuple[np.ndarray, np.ndarray] | None = None
    """``right`` and ``confidence`` with a column for each level, if the answers are paths in a tree."""

    @classmethod
    def out_of_fold(cls, comparison: Comparison, entry: Pairing) -> "Predictions":
        """A pairing's answers. Each fold's confidence is calibrated on the other folds."""
        rows = comparison.rows_of(entry)
        confidence = comparison.target.by_level_out_of_fold(
            entry.raw_scores,
            comparison.y,
            comparison.fold,
            comparison.metric,
            comparison.problem.training_sets,
        )[rows]
        return cls.of(comparison, rows, entry.scores_of(rows), confidence)

    @classmethod
    def of(
        cls, comparison: Comparison, rows: np.ndarray, scores: np.ndarray, confidence: np.ndarray
    ) -> "Predictions":
        """``confidence`` has a column for each of the target's levels."""
        decided = comparison.target.decide(scores)
        right = comparison.target.right_by_level(comparison.y[rows], decided)
        confidence = confidence.reshape(right.shape)
        levels = (right, confidence) if comparison.target.depth > 1 else None
        return cls(rows, decided, right[:, -1], confidence[:, -1], comparison.units(rows), levels)

    def at(self, least: float) -> tuple[np.ndarray, np.ndarray]:
        """Which rows get an answer from this confidence up, and whether each of those answers is right."""
        return answered(*self._by_level(), least)

    def _by_level(self) -> tuple[np.ndarray, np.ndarray]:
        return self.levels or (self.right[:, None], self.confidence[:, None])

    def kept(self, least: float) -> Coverage:
        right = self.at(least)[1]
        return Coverage(len(right), len(right) / len(self.rows), float(right.mean()) if len(right) else None)

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """At each confidence that occurs, highest first: the coverage and the precision."""
        right, confidence = self._by_level()
        step = np.unique(-confidence.ravel(), return_inverse=True)[1]
        texts, right = (np.bincount(step, change).cumsum() for change in changes_by_level(right))
        return texts / len(self.rows), right / texts

    def threshold(self, precision: float) -> float | None:
        """The lowest confidence from which the answers are surely right that often, or None."""
        for least in _THRESHOLDS:
            if (self.kept(least).precision or 0) >= precision and self.proven_precision(least) >= precision:
                return float(least)
        return None

    def proven_precision(self, least: float) -> float:
        """The lower end of the 95% interval of the precision from a confidence that some row reaches."""
        kept, right = self.at(least)
        return float(lower_bound(right.mean(), effective_rows(right, self.unit[kept]), _THRESHOLD_RISK))

    def routing(self, precision: float) -> Routing:
        """The threshold for a wanted precision, and what it gives on these rows."""
        if (least := self.threshold(precision)) is None:
            return Routing(precision, None, 0.0, None)
        kept = self.kept(least)
        return Routing(precision, least, kept.coverage, kept.precision)

    def by_class(self, comparison: Comparison, routing: Routing) -> list[dict[str, Any]]:
        """Each class's coverage (of its texts) and precision (of the decisions for it)."""
        y, decided, classes = comparison.y[self.rows], routing.decides(self.confidence), comparison.classes
        texts = Counts.of(y, self.decided, len(classes)).actual
        kept = Counts.of(y[decided], self.decided[decided], len(classes))
        return [
            {
                "label": classes[at],
                "texts": int(texts[at]),
                "coverage": float(kept.actual[at] / texts[at]),
                "decisions": int(kept.predicted[at]),
                "precision": float(kept.hits[at] / kept.predicted[at]) if kept.predicted[at] else None,
            }
            for at in np.flatnonzero(texts)
        ]


@dataclass(frozen=True)
class ConfidenceLevel:
    """What the folds promise from some confidence up, and what the held-out rows got."""

    min_confidence: float
    folds: Coverage
    held_out: Coverage | None
    precision_shift: int = 0
    """-1 or 1 if the held-out rows' precision is lower or higher by more than chance."""
    coverage_shift: int = 0


def round_levels(answers: Predictions) -> list[float]:
    """Round confidences, for as long as each keeps other texts than the one before."""
    by_coverage: dict[Coverage, float] = {}
    for least in ROUND_LEVELS:
        if (kept := answers.kept(least)).texts:
            by_coverage.setdefault(kept, least)
    return list(by_coverage.values())


def confidence_levels(
    levels: Sequence[float], folds: Predictions, held_out: Predictions | None
) -> list[ConfidenceLevel]:
    """A row for each level. Precision and coverage are each tested at 5% for all rows (Bonferroni)."""
    if held_out is None:
        return [ConfidenceLevel(least, folds.kept(least), None) for least in levels]
    found, sides = [], (folds, held_out)
    for least in levels:
        kept, alpha = [(side.unit, *side.at(least)) for side in sides], ALPHA / len(levels)
        right = [(are_right, unit[own]) for unit, own, are_right in kept]
        covered = [(own, unit) for unit, own, _ in kept]
        shifts = _shift(right, alpha), _shift(covered, alpha)
        found.append(ConfidenceLevel(least, folds.kept(least), held_out.kept(least), *shifts))
    return found


def _shift(samples: Sequence[tuple[np.ndarray, np.ndarray]], alpha: float) -> int:
    """The sign of the second share less the first, or 0 within chance. A sample is (flags, their units).

    This is the two-sided test of two proportions with Yates's correction, at the effective sample sizes.
    """
    (first, _), (second, _) = samples
    if not len(first) or not len(second):
        return 0
    pooled = np.r_[first, second].mean()
    inverse_size = sum(1 / effective_rows(flags, unit) for flags, unit in samples)
    gap, error = second.mean() - first.mean(), np.sqrt(pooled * (1 - pooled) * inverse_size)
    return int(np.sign(gap)) if abs(gap) - inverse_size / 2 > -ndtri(alpha / 2) * error else 0
