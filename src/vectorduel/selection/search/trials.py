"""A trial: one recipe on one split."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from vectorduel.selection.recipes.base import Fit, Recipe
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
    """Its scores and costs, or why it has none."""

    recipe: Recipe
    split: Split
    fit: Fit | None = None
    failure: Failure | None = None
    seconds: float = 0.0
    """CPU time to fit from raw text. The steps that it shares with other trials count in full."""
    notices: Sequence[str] = ()
