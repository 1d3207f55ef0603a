"""A table of answers that a workflow can act on, as the command, Python and the served model give it."""

from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from vectorduel.model.routing import Routing
from vectorduel.task.target import Target
from vectorduel.utils.errors import InputError


@dataclass(frozen=True)
class AnswerOptions:
    """What to add to ``prediction`` and ``confidence``, and when to give no prediction."""

    top: int = 0
    probabilities: bool = False
    familiarity: bool = False
    min_confidence: float | None = None
    """None stands for the model's own threshold, if it has one."""
    min_familiarity: float = 0.0
    audit: float = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.top, Integral) or self.top < 0:
            raise InputError(f"top must be a number of classes, not {self.top!r}.")
        for name in ("min_confidence", "min_familiarity", "audit"):
            if not 0 <= (getattr(self, name) or 0) <= 1:
                raise InputError(f"{name} must be from 0 to 1, not {getattr(self, name)!r}.")


@dataclass(frozen=True)
class Answers:
    """A model's labels, confidence and probabilities for some rows."""

    target: Target
    encoded: np.ndarray
    """The predictions, as ``Target.encode`` gives labels."""
    confidence: np.ndarray
    probabilities: np.ndarray
    familiarity: np.ndarray | None
    """None unless the options need it."""
    options: AnswerOptions
    routing: Routing | None
    audit_draws: np.ndarray | None
    """Only if the options ask for an audit."""

    @property
    def declined(self) -> np.ndarray:
        """Which rows are under a threshold."""
        unfamiliar = False if self.familiarity is None else self.familiarity < self.options.min_familiarity
        if self.routing and self.options.min_confidence is None:
            return ~self.routing.decides(self.confidence) | unfamiliar
        return (self.confidence < (self.options.min_confidence or 0)) | unfamiliar

    def columns(self) -> dict[str, Any]:
        """The columns of the output table, by name."""
        options, predictions = self.options, np.where(self.declined, "", self.target.as_cells(self.encoded))
        columns: dict[str, Any] = {"prediction": predictions, "confidence": self.confidence}
        if options.familiarity:
            columns["familiarity"] = self.familiarity
        classes = np.array(self.target.classes, object)
        if options.top:
            ranked = np.argsort(-self.probabilities, axis=1, kind="stable")[:, : options.top]
            for rank, positions in enumerate(ranked.T, start=1):
                columns[f"top_{rank}"] = classes[positions]
                columns[f"top_{rank}_probability"] = self.probabilities[np.arange(len(positions)), positions]
        if options.probabilities:
            columns |= {f"p:{name}": self.probabilities[:, at] for at, name in enumerate(classes)}
        threshold = self.routing if options.min_confidence is None else options.min_confidence
        if threshold or options.min_familiarity:
            columns["declined"] = self.declined
        if self.audit_draws is not None:
            columns["audit"] = ~self.declined & (self.audit_draws < options.audit)
        return columns


def column_list(names: str) -> list[str]:
    """Split a list of column names, such as ``"id, date"``."""
    return [name.strip() for name in names.split(",") if name.strip()]


def check_kept(kept: list[str], columns: list[str]) -> None:
    """Refuse columns to keep whose names clash with each other, or with the output's ``columns``."""
    for name in kept:
        if name in columns or kept.count(name) > 1:
            raise InputError(
                f"The output would have two columns called {name!r}. Rename it, or do not keep it."
            )
