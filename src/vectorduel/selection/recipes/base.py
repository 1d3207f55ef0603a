"""The interface of a recipe: how one model of the leaderboard is fitted, and what that costs."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from vectorduel.engine.steps import Call, Step
from vectorduel.features.service import Service, Usage
from vectorduel.model.packing import saved_size
from vectorduel.model.scorer import FeatureScorer
from vectorduel.selection.recipes.costs import Cost, CostByPhase, measured_cost, middle_row
from vectorduel.selection.recipes.data import TrainingData
from vectorduel.task.inputs import Cells, Inputs
from vectorduel.task.splits import Split


@dataclass(frozen=True, eq=False)
class Recipe(ABC):
    """How to fit one model of the leaderboard, on any split, as cached steps."""

    candidate: str
    classifier: str
    settings: Mapping[str, Any]
    """Flat, such as ``{"vlac.n_concepts": 30, "svm.C": 1.0}``. Those that are tuned are not among them."""
    apart_of: str | None = field(default=None, kw_only=True)
    """Set if it reads each text column by itself: the candidate that reads them as one text."""
    has_short_twin: bool = field(default=False, kw_only=True)
    """Whether another candidate is the same, but for encoders that read only the start of each text."""

    takes_partial_labels: ClassVar[bool] = False
    """Whether it can learn from a label that stops above the leaves of a tree."""

    @property
    def name(self) -> str:
        return f"{self.candidate} with {self.classifier}"

    @property
    def services(self) -> list[Service]:
        """The hosted models that it sends texts to."""
        return []

    @property
    def pays_for_each_split(self) -> bool:
        """Whether a text that is scored again, after other training rows, must be paid for again."""
        return False

    def requests(self, data: TrainingData, split: Split) -> list[tuple[Service, list[str]]]:
        """The texts that a trial needs each hosted model's answers for."""
        return []

    def as_teacher(self) -> "Recipe":
        """The form of this recipe that scores a student's unlabelled texts."""
        return self

    def for_inputs(self, inputs: Inputs) -> list["Recipe"]:
        """One recipe for each way in which this one can read these columns."""
        return [self]

    @abstractmethod
    def cost(self, data: TrainingData, split: Split) -> CostByPhase:
        """Estimate a trial from the size of the data. Steps that other trials share count in full."""

    def estimated_latency_ms(self, data: TrainingData) -> float | None:
        """The time to predict one text, from the size of the data. None where only a timing can tell."""
        return None

    @abstractmethod
    def obstacle(self, data: TrainingData) -> str | None:
        """Why the recipe cannot run on this data or this machine, if that is known beforehand."""

    @abstractmethod
    def trial(self, data: TrainingData, split: Split, measure: bool) -> Step:
        """The step that fits on the split's training rows and scores its test rows. It gives a ``Fit``."""

    @abstractmethod
    def scorer(self, data: TrainingData, split: Split, trial: Step) -> Call:
        """The ``Scorer`` that ``trial`` fitted. That must have been measured, or have had no test rows."""


@dataclass(frozen=True)
class Fit:
    """The result of a trial's step."""

    scores: np.ndarray
    """A row for each test row, and a column for each class."""
    cost: Cost
    """The measured cost of the fitting in this step. The steps before it have their own."""
    tuned: Mapping[str, Any] = field(default_factory=dict)
    latency_ms: float = float("nan")
    request_ms: float = float("nan")
    size_mb: float = float("nan")
    coverage: float = 1.0
    kept: Any = None
    """What the recipe needs to make its ``Scorer``."""
    usage: Sequence[Usage] = ()
    """What predicting one row takes of each hosted model."""
    invalid: int = 0
    """How many test rows got an answer that named no class."""

    def measured(self, scorer: FeatureScorer, cells: Cells) -> "Fit":
        """Add the scorer's size, and its time for these rows in a batch and for one of them alone."""
        row = middle_row(cells)
        scorer.scores(row)  # Loads the model, and builds its indexes.
        return replace(
            self,
            latency_ms=1000 * measured_cost(lambda: scorer.scores(cells)).seconds / len(cells[0]),
            request_ms=1000 * measured_cost(lambda: scorer.scores(row)).seconds,
            size_mb=saved_size((scorer.representation, scorer.head)) / 1e6,
        )

    def with_usage(self, usage: Sequence[Usage]) -> "Fit":
        """Add the tokens of hosted models, and the time that their requests took when they were sent."""
        return replace(
            self,
            usage=usage,
            latency_ms=self.latency_ms + 1000 * sum(one.seconds for one in usage),
            request_ms=self.request_ms + 1000 * sum(one.seconds_alone for one in usage),
        )
