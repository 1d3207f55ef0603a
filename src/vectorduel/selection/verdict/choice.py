"""The facts of a verdict, which ``sentences`` puts in words."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from vectorduel.model.routing import Routing
from vectorduel.selection.statistics.curve import Curve
from vectorduel.selection.statistics.evidence import ALPHA, Estimate
from vectorduel.selection.verdict.answers import (
    WANTED_PRECISIONS,
    ConfidenceLevel,
    Predictions,
    confidence_levels,
    round_levels,
)
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.formatting import estimated_score, shown_lead
from vectorduel.selection.verdict.promotion import Promotion
from vectorduel.selection.verdict.wrong_labels import Correction
from vectorduel.task.metrics import Scale

WIDEST_USEFUL_INTERVAL = 0.10
FEW_TEXTS, FEW_IN_A_CLASS = 500, 30


@dataclass(frozen=True)
class LikeForLike:
    """The held-out score and the expected one, over the classes that both sides have."""

    held_out: Estimate
    expected: Estimate
    classes: int | None
    """How many those are, if a side has others too."""


@dataclass(frozen=True)
class Shortage:
    """What a data set lacks, when its scores are too uncertain to use."""

    texts: int
    units: int
    """How many of them are independent."""
    small_classes: dict[str, int]
    """With their texts, smallest first, if they are the cause. Otherwise there are too few units."""


@dataclass(frozen=True, repr=False)
class Choice:
    """Which pairing is best, which is recommended, and what to expect of it."""

    comparison: Comparison
    margin: float
    max_latency: float | None
    max_size: float | None
    best: Pairing | None = None
    """None when nothing ran."""
    best_allowed: Pairing | None = None
    """The best of those that meet the limits."""
    recommended: Pairing | None = None
    """The cheapest within ``margin`` of ``best_allowed``. None when nothing ran or meets the limits."""
    p_values: Mapping[Pairing, float] = field(default_factory=dict)
    """Under 0.05 for one that is clearly not the best. Pairings that were stopped early have none."""
    expected: Estimate | None = None
    """The recommended model's score, corrected for having been picked from many."""
    guessing: float | None = None
    """The most that can be expected without reading the texts."""
    beats_guessing: bool = False
    held_out: Estimate | None = None
    held_out_rows: int = 0
    """How many were scored. Those that the model has seen are not among them."""
    like_for_like: LikeForLike | None = None
    held_out_scores: Mapping[str, float] = field(default_factory=dict)
    """By metric."""
    held_out_answers: Predictions | None = field(default=None, compare=False)
    shuffled: float | None = None
    """With times: the recommended pairing's score on the same rows, by shuffled folds of the same size."""
    shuffled_flatters: bool = False
    """Whether that is better by more than chance, which shows that the data drifts."""
    size_gain: float = 0.0
    """With times: what ``expected`` adds, as the saved model has more rows than the periods' had."""
    without_leaks: Estimate | None = None
    """The recommended pairing's score without the features that give the label away."""
    correction: Correction | None = None
    """What ``--corrections`` did to the recommended pairing's score."""
    refitted_rows: int | None = None
    """The rows of the model that learnt from held-out ones, if ``expected`` was measured anew for it."""
    curves: Sequence[Curve] = ()
    """Learning curves, if they were asked for: the recommended pairing's first."""
    by_coverage: bool = False
    """Whether the recommended pairing was picked from the tied ones for deciding the most texts."""
    promotion: Promotion | None = None
    """The registry's decision, if the model was registered."""

    @property
    def scale(self) -> Scale:
        return self.comparison.scoring.scale

    @property
    def tied(self) -> list[Pairing]:
        """The others that may be the best."""
        return [entry for entry, p in self.p_values.items() if p >= ALPHA and entry is not self.best]

    @property
    def worse(self) -> list[Pairing]:
        return [entry for entry, p in self.p_values.items() if p < ALPHA]

    @property
    def stopped(self) -> list[Pairing]:
        """The pairings that scored fewer folds than the best."""
        return [entry for entry in self.comparison.ranked if entry not in self.p_values]

    @property
    def too_little_data(self) -> bool:
        return self.shortage is not None

    @cached_property
    def shortage(self) -> Shortage | None:
        """Why the top score's interval is wide. None if it is narrow, or if more data is no clear cure."""
        if self.best is None:
            return None
        best, comparison = self.estimate(self.best), self.comparison
        if best.ci_high - best.ci_low <= WIDEST_USEFUL_INTERVAL * self.scale.span:
            return None
        rows = np.flatnonzero(comparison.fold >= 0)
        units, small = len(np.unique(comparison.units(rows))), small_classes(comparison)
        return Shortage(len(rows), units, small) if small or units < FEW_TEXTS else None

    @cached_property
    def answers(self) -> Predictions | None:
        """The out-of-fold answers of the recommended pairing, or else of the best."""
        entry = self.recommended or self.best
        return Predictions.out_of_fold(self.comparison, entry) if entry else None

    @property
    def unscored_classes(self) -> list[str]:
        """The classes that no row of ``answers`` has, such as one that only the first period has."""
        if self.answers is None:
            return []
        counts = self.comparison.problem.class_counts(self.answers.rows)
        return [self.comparison.classes[at] for at, count in enumerate(counts) if not count]

    @cached_property
    def confidence_levels(self) -> list[ConfidenceLevel]:
        """How many of ``answers`` reach each round confidence, and how many of those are right."""
        answers = self.answers
        return confidence_levels(round_levels(answers), answers, self.held_out_answers) if answers else []

    @cached_property
    def routing(self) -> Routing | None:
        """The recommended model's threshold, if a ``target_precision`` was given."""
        target = self.comparison.config.get("target_precision")
        return self.answers.routing(target) if target and self.recommended and self.answers else None

    @property
    def routing_by_class(self) -> list[dict[str, Any]]:
        """Each class's precision and coverage at that threshold, in the folds."""
        return self.answers.by_class(self.comparison, self.routing) if self.routing and self.answers else []

    @property
    def wanted_precisions(self) -> list[float]:
        return sorted({*WANTED_PRECISIONS, *([self.routing.target_precision] if self.routing else [])})

    @cached_property
    def thresholds(self) -> dict[float, ConfidenceLevel]:
        """For each wanted precision that ``answers`` can reach: the least confidence that gives it."""
        if (answers := self.answers) is None:
            return {}
        found = {wanted: answers.threshold(wanted) for wanted in self.wanted_precisions}
        reached = {wanted: least for wanted, least in found.items() if least is not None}
        return dict(
            zip(reached, confidence_levels([*reached.values()], answers, self.held_out_answers), strict=True)
        )

    @property
    def selection_bias(self) -> float:
        """How much the recommended pairing's cross-validated score flatters it, for being the pick."""
        if self.recommended is None or self.expected is None or self.refitted_rows:
            return 0.0
        corrected = self.scale.improved(self.expected.score, -self.size_gain)
        return max(shown_lead(self.score(self.recommended), corrected, self.scale), 0.0)

    @property
    def curves_with_scores(self) -> list[tuple[Curve, float]]:
        """Each curve with its last point's score, less the selection bias, as in ``expected``."""
        return [(curve, self.scale.improved(curve.last_score, -self.selection_bias)) for curve in self.curves]

    def score(self, entry: Pairing) -> float:
        """The score that is shown for an entry: its own or, if it was stopped, the top score less its gap."""
        if entry in self.p_values:
            return self.estimate(entry).score
        top = self.estimate(self.comparison.ranked[0]).score
        return estimated_score(top, self.gap(entry).score, self.scale)

    def is_clearly_worse(self, entry: Pairing) -> bool:
        """Whether an entry is surely not the best, on the folds that it scored."""
        return bool(self.comparison.standing.p_value[self.comparison.ranked.index(entry)] < ALPHA)

    def estimate(self, entry: Pairing) -> Estimate:
        """An entry's cross-validated score, on the folds that it scored."""
        return self._read(entry, self.comparison.metric, "ci_low", "ci_high")

    def gap(self, entry: Pairing) -> Estimate:
        """How far an entry is behind the best, on the folds that it scored."""
        return self._read(entry, "gap", "gap_low", "gap_high")

    def _read(self, entry: Pairing, *columns: str) -> Estimate:
        board, row = self.comparison.leaderboard, self.comparison.ranked.index(entry)
        return Estimate(*(float(board[column].iloc[row]) for column in columns))


def small_classes(comparison: Comparison) -> dict[str, int]:
    """The classes with few texts, if the metric's uncertainty is mostly theirs."""
    y = comparison.y[comparison.problem.final.train]
    counts = comparison.target.by_class(y, y)["texts"]
    scored = comparison.problem.class_counts(comparison.fold >= 0)
    present = [at for at in np.argsort(counts, kind="stable") if counts[at] and scored[at]]
    small = [at for at in present if counts[at] < FEW_IN_A_CLASS]
    all_is_small = len(small) == len(present) and len(y) < FEW_TEXTS
    # A class adds to a macro score's variance in inverse proportion to its texts.
    if (
        comparison.scoring.macro
        and not all_is_small
        and 2 * sum(1 / counts[small]) > sum(1 / counts[present])
    ):
        return {comparison.classes[at]: int(counts[at]) for at in small}
    return {}
