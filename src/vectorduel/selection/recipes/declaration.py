"""What a kind of recipe is built from.

It is kept out of ``base``: ``Config`` imports every method, so an edit to one would recompute all trials.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from vectorduel.selection.config import Config

S = TypeVar("S")
A = TypeVar("A")


@dataclass(frozen=True)
class Declaration(Generic[S, A]):
    """A parsed candidate of one of the registry's kinds, from which its recipe is built."""

    candidate: str
    settings: S
    flat_settings: Mapping[str, Any]
    """As ``Recipe.settings`` has them."""
    argument: A
    """The text after the colon, or a ``Recipe`` for a kind that takes one."""
    config: Config
