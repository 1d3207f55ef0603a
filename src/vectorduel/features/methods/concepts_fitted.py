"""Concepts, which are clusters of word vectors, and Bag-of-Concepts."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vectorduel.features.matrix import Features, unit_sparse_rows
from vectorduel.features.methods.embedded import Embedded, OnVectors
from vectorduel.features.text.documents import Documents

_ROWS_AT_ONCE = 8192


@dataclass(frozen=True, eq=False)
class Concepts:
    centres: np.ndarray
    words: tuple[np.ndarray, ...]
    """For each concept, its most frequent words, the nearest first."""

    def counts(self, embedded: Embedded) -> sparse.csr_array:
        """How many words of each text belong to each concept."""
        return embedded.counts(nearest(embedded.table, self.centres), len(self.centres))


@dataclass(frozen=True, eq=False, kw_only=True)
class OnConcepts(OnVectors):
    """A representation that assigns each word to the concept with the highest cosine."""

    concepts: Concepts

    def concept_words(self, n: int) -> list[list[str]]:
        return [list(words[:n]) for words in self.concepts.words]

    def concept_names(self) -> list[str]:
        return [f"concept{number}[{' '.join(words)}]" for number, words in enumerate(self.concept_words(3))]

    def words(self, limit: int) -> list[str]:
        return list(dict.fromkeys(word for words in self.concept_words(limit) for word in words))


@dataclass(frozen=True, eq=False, kw_only=True)
class ConceptCounts(OnConcepts):
    """A fitted ``BagOfConcepts``."""

    idf: np.ndarray
    normalize: bool

    def features(self, documents: Documents) -> Features:
        weighted = self.concepts.counts(self.embed(documents))
        weighted.data *= self.idf[weighted.indices]
        return Features((unit_sparse_rows(weighted) if self.normalize else weighted,))

    def names(self) -> Iterable[str]:
        return self.concept_names()


def nearest(table: np.ndarray, centres: np.ndarray) -> np.ndarray:
    """The concept of each row. The centres have unit length, so the dot product ranks as the cosine does."""
    concept = np.empty(len(table), np.int32)
    for start in range(0, len(table), _ROWS_AT_ONCE):
        rows = slice(start, start + _ROWS_AT_ONCE)
        concept[rows] = (np.asarray(table[rows], np.float32) @ centres.T).argmax(axis=1)
    return concept
