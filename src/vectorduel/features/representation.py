"""The fitted form of a method: plain data that turns texts into features."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from vectorduel.features.matrix import Features
from vectorduel.features.text.documents import Documents


class Representation(ABC):
    """A fitted vectorizer. Each kind is a frozen dataclass, whose fields a saved model stores."""

    coverage: float = 1.0
    """The share of the training texts' words that it can read."""

    @abstractmethod
    def features(self, documents: Documents) -> Features: ...

    @abstractmethod
    def names(self) -> Iterable[str]:
        """The name of each column."""

    def matrix(self, documents: Documents) -> Any:
        """The features as one array or CSR matrix."""
        return self.features(documents).matrix()

    def methods(self) -> Sequence["Representation"]:
        """The single methods in this representation: itself, unless it is a concatenation."""
        return [self]

    def words(self, limit: int) -> list[str]:
        """The words that it keeps, for explaining: the ``limit`` commonest, if it knows which those are."""
        return []

    def concept_words(self, n: int) -> list[list[str]]:
        """For each concept, if it has any, the ``n`` nearest of its common words."""
        return []

    @property
    def is_slow(self) -> bool:
        """Whether each text goes through a neural network."""
        return False

    @property
    def hosted_model(self) -> str | None:
        """The hosted model that it sends each text to, if any."""
        return None


@dataclass(frozen=True, eq=False)
class SideBySide(Representation):
    """A fitted ``Concatenation``: the columns of several representations."""

    parts: tuple[Representation, ...]

    def features(self, documents: Documents) -> Features:
        return Features(tuple(matrix for part in self.parts for matrix in part.features(documents).parts))

    def names(self) -> Iterable[str]:
        return (f"{number}__{name}" for number, part in enumerate(self.parts) for name in part.names())

    def methods(self) -> Sequence[Representation]:
        return [method for part in self.parts for method in part.methods()]


@dataclass(frozen=True, eq=False)
class Weighted(Representation):
    """A part's features times a weight, which sets its influence in a concatenation."""

    part: Representation
    weight: float

    def features(self, documents: Documents) -> Features:
        return Features(tuple(matrix * self.weight for matrix in self.part.features(documents).parts))

    def names(self) -> Iterable[str]:
        return self.part.names()

    def words(self, limit: int) -> list[str]:
        return self.part.words(limit)

    def concept_words(self, n: int) -> list[list[str]]:
        return self.part.concept_words(n)

    @property
    def coverage(self) -> float:  # type: ignore[override]
        return self.part.coverage

    @property
    def is_slow(self) -> bool:
        return self.part.is_slow

    @property
    def hosted_model(self) -> str | None:
        return self.part.hosted_model
