"""A table of answers that a workflow can act on, as the command, Python and the served model give it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np

from vectorduel.data.cells import cell
from vectorduel.model.routing import Routing
from vectorduel.task.target import SEPARATOR, Target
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
    labels: np.ndarray
    """The label of each of the target's classes, in the type that training was given."""
    encoded: np.ndarray
    """The predictions, as ``Target.encode`` gives labels."""
    by_level: np.ndarray
    """The confidence, with a column for each level of the target."""
    calibrated: Callable[[], np.ndarray]
    """Gives the probabilities, which most requests do not ask for."""
    familiarity: np.ndarray | None
    """None unless the options need it."""
    options: AnswerOptions
    routing: Routing | None
    audit_draws: np.ndarray | None
    """Only if the options ask for an audit."""

    @cached_property
    def probabilities(self) -> np.ndarray:
        return self.calibrated()

    @cached_property
    def depth(self) -> np.ndarray:
        """How many levels of each row's answer reach the thresholds."""
        unfamiliar = False if self.familiarity is None else self.familiarity < self.options.min_familiarity
        if self.routing and self.options.min_confidence is None:
            sure = self.routing.decides(self.by_level)
        else:
            sure = ~(self.by_level < (self.options.min_confidence or 0))
        return np.where(unfamiliar, 0, sure.sum(axis=1))

    @cached_property
    def declined(self) -> np.ndarray:
        """Which rows get no answer."""
        return self.depth == 0

    @cached_property
    def confidence(self) -> np.ndarray:
        """That of the answer as far as it is given or, if it is declined, of the whole one."""
        return self.by_level[np.arange(len(self.depth)), self.depth - 1]

    @property
    def may_decline(self) -> bool:
        """Whether a threshold applies."""
        threshold = self.routing if self.options.min_confidence is None else self.options.min_confidence
        return bool(threshold or self.options.min_familiarity)

    def predictions(self) -> np.ndarray:
        """Each row's label or sorted list of labels. The options decide the array's type, not the rows."""
        if not self.target.exclusive:
            lists = (sorted(self.labels[flags].tolist()) for flags in self.encoded & ~self.declined[:, None])
            return np.fromiter(lists, object, len(self.encoded))
        predictions = self.labels[self.encoded]
        if self.target.depth > 1:
            predictions = self.target.paths()[self.encoded, self.depth - 1]
        if self.may_decline:
            predictions = predictions.astype(object)
            predictions[self.declined] = "" if isinstance(self.labels[0], str) else None
        return predictions

    def columns(self) -> dict[str, Any]:
        """The columns of the output table, by name. Several labels are joined into one text."""
        options, predictions = self.options, self.predictions()
        if not self.target.exclusive:
            predictions = np.array([SEPARATOR.join(map(cell, labels)) for labels in predictions], object)
        columns: dict[str, Any] = {"prediction": predictions, "confidence": self.confidence}
        if self.target.depth > 1:
            columns |= {f"level_{at}_confidence": own for at, own in enumerate(self.by_level.T, start=1)}
        if options.familiarity:
            columns["familiarity"] = self.familiarity
        if options.top:
            ranked = np.argsort(-self.probabilities, axis=1, kind="stable")[:, : options.top]
            for rank, positions in enumerate(ranked.T, start=1):
                columns[f"top_{rank}"] = self.labels[positions]
                columns[f"top_{rank}_probability"] = self.probabilities[np.arange(len(positions)), positions]
        if options.probabilities:
            for at in np.argsort(self.labels, kind="stable"):
                columns[f"p:{self.target.classes[at]}"] = self.probabilities[:, at]
        if self.may_decline:
            columns["declined"] = self.declined
            if self.target.depth > 1:
                columns["partial"] = ~self.declined & (self.depth < self.target.depth)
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
