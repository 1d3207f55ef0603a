"""VLAC's features: for each concept, the summed residuals of a text's words."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse

from vectorduel.features.matrix import Features
from vectorduel.features.methods.concepts_fitted import OnConcepts, nearest
from vectorduel.features.methods.embedded import WordWeights
from vectorduel.features.text.documents import Documents


@dataclass(frozen=True, eq=False, kw_only=True)
class Residuals(OnConcepts):
    """A fitted ``VLAC``, which has the equations and the meaning of the settings."""

    residuals: str
    residual_norm: bool
    intra_norm: bool
    word_weights: WordWeights | None

    requirements = ("numba",)

    def features(self, documents: Documents) -> Features:
        blocks, filled = self._blocks(documents, dense=False)
        shape = (len(documents), self.concepts.centres.size)
        return Features((sparse.bsr_array((blocks[:, None], filled.indices, filled.indptr), shape),))

    def matrix(self, documents: Documents) -> np.ndarray:
        """The features as a dense array, filled in place so that it is never held twice."""
        return self._blocks(documents, dense=True)[0].reshape(len(documents), self.concepts.centres.size)

    def names(self) -> Iterable[str]:
        return (f"{name}{column}" for name in self.concept_names() for column in range(self.embeddings.dim))

    def _blocks(self, documents: Documents, dense: bool) -> tuple[np.ndarray, sparse.csr_array]:
        """Blocks of D values (for each document and concept, or only the filled), and which are filled."""
        embedded, (k, dim) = self.embed(documents), self.concepts.centres.shape
        concept = nearest(embedded.table, self.concepts.centres)
        counts, filled = embedded.counts(), embedded.counts(concept, k)
        if self.word_weights:
            counts.data *= self.word_weights.of(embedded.tokens.words)[embedded.word[counts.indices]]
        slots = np.arange(filled.nnz)
        if dense:
            slots = np.repeat(np.arange(len(documents)) * k, np.diff(filled.indptr)) + filled.indices
        blocks = np.zeros((len(documents) * k if dense else filled.nnz, dim), np.float32)

        def fill(start: int, stop: int, table: np.ndarray, first: int) -> None:
            _aggregate(
                (counts.indptr[start : stop + 1], counts.indices, counts.data),
                (filled.indptr[start : stop + 1], filled.indices, slots),
                (table, first, concept, self.concepts.centres),
                (self.residuals == "unit", self.residual_norm, self.intra_norm),
                blocks,
            )

        embedded.by_chunk(fill)
        return blocks, filled


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _aggregate(words: tuple, filled: tuple, vectors: tuple, options: tuple, blocks: np.ndarray) -> None:
    """Write the blocks of a run of documents. ``words`` and ``filled`` are CSR matrices' arrays."""
    word_offsets, word_rows, word_weights = words
    block_offsets, block_concepts, block_slots = filled
    table, first, concept, centres = vectors
    unit, residual_norm, intra_norm = options
    dim, zero, one = centres.shape[1], np.float32(0), np.float32(1)
    slot_of = np.empty(len(centres), np.int64)

    for document in range(len(word_offsets) - 1):
        own = range(block_offsets[document], block_offsets[document + 1])
        for at in own:
            slot_of[block_concepts[at]] = block_slots[at]

        for at in range(word_offsets[document], word_offsets[document + 1]):
            row, weight = word_rows[at], word_weights[at]
            x, centre, block = table[row - first], centres[concept[row]], blocks[slot_of[concept[row]]]
            if unit or residual_norm:
                _add_scaled(block, x, centre, weight, unit, residual_norm)
            else:
                for j in range(dim):
                    block[j] += weight * (x[j] - centre[j])

        # The squared length after the square root is the sum of the absolute values before it.
        total = zero
        for at in own:
            block, mass = blocks[block_slots[at]], zero
            for j in range(dim):
                mass += abs(block[j])
            if intra_norm and mass > 0:
                for j in range(dim):
                    block[j] /= mass
                mass = one
            total += mass
        scale = one / total if total > 0 else zero
        for at in own:
            block = blocks[block_slots[at]]
            for j in range(dim):
                block[j] = np.copysign(np.sqrt(abs(block[j]) * scale), block[j])


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _add_scaled(
    block: np.ndarray, x: np.ndarray, centre: np.ndarray, weight: float, unit: bool, residual_norm: bool
) -> None:
    """Add one residual, worked out in float64: a unit vector and its centre share their leading digits."""
    scale = 1.0
    if unit:
        square = 0.0
        for j in range(len(x)):
            square += np.float64(x[j]) ** 2
        scale = 1 / np.sqrt(square) if square > 0 else 0.0
    square = 0.0
    for j in range(len(x)):
        square += (scale * x[j] - centre[j]) ** 2
    if square < 1e-12:  # The word is its own centre: keep rounding noise from the square root.
        return
    factor = weight / np.sqrt(square) if residual_norm else weight
    for j in range(len(x)):
        block[j] += factor * (scale * x[j] - centre[j])
