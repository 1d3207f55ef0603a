"""Concepts: clusters of word vectors, by spherical k-means."""

import warnings
from abc import abstractmethod
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import check_is_fitted

from vectorduel.features.embeddings.base import Encoder, WordVectors
from vectorduel.features.matrix import unit_rows
from vectorduel.features.methods.base import Fitting
from vectorduel.features.methods.concepts_fitted import Concepts, OnConcepts, nearest
from vectorduel.features.methods.embedded import Embedded
from vectorduel.features.methods.on_embeddings import EmbeddingVectorizer, training_vectors
from vectorduel.features.text.documents import Documents
from vectorduel.features.text.tokenizer import Tokenizer

MAX_POINTS = 50_000
"""The most words, or tokens of an encoder, that are clustered. Of more, a seeded sample is taken."""
_MAX_ROUNDS = 100
_TOLERANCE = 1e-4
_COMMON_WORDS = 40


class ConceptVectorizer(EmbeddingVectorizer):
    """A vectorizer that assigns each word to the concept with the highest cosine."""

    n_concepts: int

    @property
    def concepts_(self) -> np.ndarray:
        return self.fitted_.concepts.centres

    def concept_words(self, n: int = 8) -> list[list[str]]:
        """For each concept, the ``n`` nearest of its common words."""
        check_is_fitted(self)
        return self.fitted_.concept_words(n)

    def _shared_steps(self, fitting: Fitting, documents: Any, embeddings: Any) -> tuple[Any, ...]:
        settings = (self.lookup_tokenizer(), self.n_concepts, self.random_state)
        label = f"find {self.n_concepts} concepts"
        return (fitting.step("concepts", label, fit_concepts, documents, embeddings, *settings),)

    def _learn_on(self, documents: Documents, *shared: Concepts, **lookup: Any) -> OnConcepts:
        embedded = training_vectors(documents, **lookup)
        return self._weigh(embedded, *shared, coverage=embedded.coverage, **lookup)

    @abstractmethod
    def _weigh(self, embedded: Embedded, concepts: Concepts, **lookup: Any) -> OnConcepts:
        """The fitted representation, once the concepts are found."""


def fit_concepts(
    documents: Documents, embeddings: WordVectors | Encoder, tokenizer: Tokenizer, n_concepts: int, seed: int
) -> Concepts:
    """Cluster the vectors of the documents' words, each word once."""
    return _cluster(training_vectors(documents, embeddings, tokenizer), n_concepts, seed)


def spherical_kmeans(points: np.ndarray, k: int, random: np.random.Generator) -> np.ndarray:
    """Unit centres for unit ``points``, at a local maximum of the summed cosines to the nearest centre."""
    centres = _kmeans_plus_plus(points, k, random)
    everyone, ones = np.arange(len(points) + 1), np.ones(len(points), np.float32)
    objective = 0.0
    for _ in range(_MAX_ROUNDS):
        sums = sparse.csc_array((ones, nearest(points, centres), everyone), (k, len(points))) @ points
        lengths = np.linalg.norm(sums, axis=1)
        centres = np.where(lengths[:, None] > 0, unit_rows(sums), centres)  # An empty concept stays put.
        before, objective = objective, float(lengths.sum())
        if objective - before <= _TOLERANCE * objective:
            break
    return centres


def _kmeans_plus_plus(points: np.ndarray, k: int, random: np.random.Generator) -> np.ndarray:
    """Pick the first centres. A point is drawn in proportion to its cosine distance from those chosen."""
    chosen = [int(random.integers(len(points)))]
    distance = np.full(len(points), 2.0)
    for _ in range(k - 1):
        distance = np.minimum(distance, np.maximum(1 - points @ points[chosen[-1]], 1e-12))
        chosen.append(int(random.choice(len(points), p=distance / distance.sum())))
    return points[chosen]


def _cluster(embedded: Embedded, k: int, seed: int) -> Concepts:
    random = np.random.default_rng(seed)
    rows = np.arange(len(embedded.table))
    if len(rows) > MAX_POINTS:
        rows = np.sort(random.choice(rows, MAX_POINTS, replace=False))
    if k > len(rows):
        warnings.warn(f"There are fewer words than the {k} concepts, so each word is one.", stacklevel=2)
    points = unit_rows(embedded.table[rows])
    centres = spherical_kmeans(points, min(k, len(rows)), random)

    concept, word = nearest(points, centres), embedded.word[rows]
    uses = np.bincount(embedded.rows)[rows]
    names = []
    for number, centre in enumerate(centres):
        members = np.flatnonzero(concept == number)
        words, which = np.unique(word[members], return_inverse=True)
        cosine = np.bincount(which, points[members] @ centre) / np.bincount(which)
        common = np.argsort(-np.bincount(which, uses[members]), kind="stable")[:_COMMON_WORDS]
        names.append(embedded.tokens.words[words[common[np.argsort(-cosine[common])]]])
    return Concepts(centres, tuple(names))
