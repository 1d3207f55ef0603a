"""A trial: one recipe on one split."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from vectorduel.selection.recipes.base import Fit, Recipe
from vectorduel.selection.recipes.costs import Cost
from vectorduel.task.splits import Split


@dataclass(frozen=True)
class Failure:
    """A pairing without scores.

    ``skipped`` could not run here, ``failed`` raised an error, and ``stopped`` was left out by the search.
    """

    candidate: str
    classifier: str
    status: Literal["failed", "skipped", "stopped"]
    reason: str


@dataclass(frozen=True, eq=False)
class Trial:
    """One recipe's scores and cost on one split, or the reason why it has none."""

    recipe: Recipe
    split: Split
    fit: Fit | None = None
    failure: Failure | None = None
    cost: Cost = field(default_factory=Cost)
    """The measured cost of fitting from raw text. Steps that other trials share count in full."""
    notices: Sequence[str] = ()
