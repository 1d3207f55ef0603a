"""Word vectors in memory: trained here, or given as a dict or gensim ``KeyedVectors``."""

import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from vectorduel.features.text.vocabulary import Vocabulary
from vectorduel.utils.errors import InputError


def folded(word: str) -> str:
    """What the spellings of a word have in common, whatever their case and Unicode form."""
    return word.lower() if word.isascii() else unicodedata.normalize("NFC", word.lower())


def check_numbers(matrix: np.ndarray, words: Sequence[str], name: str) -> None:
    """Refuse numbers that would make a feature infinite: sums of their squares must fit in float32."""
    if not (sound := (np.abs(matrix) <= 1e12).all(axis=1)).all():
        row = int(sound.argmin())
        which = f"The vector of {words[row]!r:.60}" if row < len(words) else "A vector"
        raise InputError(f"{which} in {name} holds NaN, infinity or a number beyond 1e12. Remove it.")


@dataclass(eq=False)
class VectorTable:
    """Words and their rows of ``vectors``. A missing word takes its first form in another letter case."""

    words: Sequence[str] | np.ndarray
    vectors: np.ndarray

    def __post_init__(self) -> None:
        self.vocabulary = Vocabulary(np.asarray(self.words, dtype=object))
        self.words, self.vectors = self.vocabulary.words, np.ascontiguousarray(self.vectors, np.float32)

    def __reduce__(self) -> tuple[Any, ...]:
        return VectorTable, (self.vocabulary.words.tolist(), self.vectors)

    @classmethod
    def checked(cls, words: Sequence[Any], vectors: Any) -> "VectorTable":
        """A table of a user's own vectors, or an ``InputError`` that says what is wrong with them."""
        if not len(words):
            raise InputError("The embeddings hold no words.")
        for word in words:
            if not isinstance(word, str):
                raise InputError(f"The embeddings have the key {word!r:.40}. Every key must be a string.")
        shape = "The embeddings must give every word a vector of numbers, all of the same length."
        try:
            with np.errstate(over="ignore"):
                matrix = np.asarray(vectors, np.float32)
        except (TypeError, ValueError) as error:
            raise InputError(shape) from error
        if matrix.ndim != 2 or not matrix.shape[1]:
            raise InputError(shape)
        check_numbers(matrix, words, "the embeddings")
        return cls(words, matrix)

    @classmethod
    def from_mapping(cls, vectors: Mapping[str, Any]) -> "VectorTable":
        return cls.checked(list(vectors), list(vectors.values()))

    @property
    def dim(self) -> int:
        return self.vectors.shape[1]

    @cached_property
    def _other_forms(self) -> dict[str, int]:
        """Folded word -> its first row, for the words that folding changes."""
        forms: dict[str, int] = {}
        for row, word in enumerate(self.vocabulary.words):
            if (key := folded(word)) != word:
                forms.setdefault(key, row)
        return forms

    def lookup(self, words: Sequence[str] | np.ndarray) -> np.ndarray:
        rows = self.vocabulary.find(words)
        missing = np.flatnonzero(rows < 0)
        keys = [folded(word) for word in np.asarray(words, dtype=object)[missing]]
        for at, key, row in zip(missing, keys, self.vocabulary.find(keys), strict=True):
            rows[at] = row if row >= 0 else self._other_forms.get(key, -1)
        vectors = self.vectors[rows]
        vectors[rows < 0] = 0
        return vectors
