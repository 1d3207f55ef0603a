"""A model's answers for rows that it had not seen, and what its confidence promises."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtri

from vectorduel.model.routing import Routing
from vectorduel.selection.statistics.evidence import ALPHA
from vectorduel.selection.statistics.shares import effective_rows, lower_bound
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.task.metrics import Counts, are_right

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

    @classmethod
    def out_of_fold(cls, comparison: Comparison, entry: Pairing) -> "Predictions":
        """A pairing's answers. Each fold's confidence is calibrated on the other folds."""
        rows = comparison.rows_of(entry)
        confidence = comparison.target.confidence_out_of_fold(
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
        decided = comparison.target.decide(scores)
        right = are_right(comparison.y[rows], decided)
        return cls(rows, decided, right, confidence, comparison.units(rows))

    def kept(self, least: float) -> Coverage:
        right = self.right[self.confidence >= least]
        return Coverage(len(right), len(right) / len(self.rows), float(right.mean()) if len(right) else None)

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """At each confidence that occurs, highest first: the coverage and the precision."""
        level = np.unique(-self.confidence, return_inverse=True)[1]
        texts, right = np.bincount(level).cumsum(), np.bincount(level, self.right).cumsum()
        return texts / len(self.rows), right / texts

    def threshold(self, precision: float) -> float | None:
        """The lowest confidence from which the answers are surely right that often, or None."""
        for least in _THRESHOLDS:
            kept = self.confidence >= least
            if kept.any() and (share := self.right[kept].mean()) >= precision:
                rows = effective_rows(self.right[kept], self.unit[kept])
                if lower_bound(share, rows, _THRESHOLD_RISK) >= precision:
                    return float(least)
        return None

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
    by_texts: dict[int, float] = {}
    for least in ROUND_LEVELS:
        if texts := answers.kept(least).texts:
            by_texts.setdefault(texts, least)
    return list(by_texts.values())


def confidence_levels(
    levels: Sequence[float], folds: Predictions, held_out: Predictions | None
) -> list[ConfidenceLevel]:
    """A row for each level. Precision and coverage are each tested at 5% for all rows (Bonferroni)."""
    if held_out is None:
        return [ConfidenceLevel(least, folds.kept(least), None) for least in levels]
    found, sides = [], (folds, held_out)
    for least in levels:
        kept, alpha = [side.confidence >= least for side in sides], ALPHA / len(levels)
        right = [(side.right[own], side.unit[own]) for side, own in zip(sides, kept, strict=True)]
        covered = [(own, side.unit) for side, own in zip(sides, kept, strict=True)]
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
