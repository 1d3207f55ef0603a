"""What every recipe offers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from vectorduel.engine.steps import Call, Step
from vectorduel.selection.recipes.data import TrainingData
from vectorduel.selection.recipes.effort import Effort
from vectorduel.task.inputs import Inputs
from vectorduel.task.splits import Split


@dataclass(frozen=True, eq=False)
class Recipe(ABC):
    """How to fit one model of the leaderboard, on any split, as cached steps."""

    candidate: str
    classifier: str
    settings: Mapping[str, Any]
    """Flat, such as ``{"vlac.n_concepts": 30, "svm.C": 1.0}``. Those that are tuned are not among them."""

    @property
    def name(self) -> str:
        return f"{self.candidate} with {self.classifier}"

    def for_inputs(self, inputs: Inputs) -> list["Recipe"]:
        """The recipes to try in its place, if it can read these columns in several ways."""
        return [self]

    @abstractmethod
    def effort(self, data: TrainingData, split: Split) -> Effort:
        """What a trial will take."""

    @abstractmethod
    def obstacle(self, data: TrainingData) -> str | None:
        """Why it cannot run on this data or this machine, if that is known beforehand."""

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
    seconds: float
    """The CPU time of the fitting in this step. The steps before it have their own."""
    tuned: Mapping[str, Any] = field(default_factory=dict)
    latency_ms: float = float("nan")
    size_mb: float = float("nan")
    coverage: float = 1.0
    kept: Any = None
    """What the recipe needs to make its ``Scorer``."""
