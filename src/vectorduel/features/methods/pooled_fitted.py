"""One vector a text, pooled from its words' vectors."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vectorduel.features.embeddings.base import Encoder, WordVectors
from vectorduel.features.embeddings.table import VectorTable
from vectorduel.features.embeddings.transformer import TextEncoding, Transformer
from vectorduel.features.matrix import Features, unit_rows
from vectorduel.features.methods.embedded import Embedded, MeanEncoding, OnVectors, WordWeights
from vectorduel.features.text.documents import Analysis, Documents


@dataclass(frozen=True, eq=False, kw_only=True)
class Pooled(OnVectors):
    """A fitted ``PooledEmbeddings``, which explains the kinds of ``pooling``."""

    pooling: str
    normalize: bool
    word_weights: WordWeights | None = None
    common_direction: np.ndarray | None = None

    def features(self, documents: Documents) -> Features:
        mean = mean_encoding(self.embeddings, self.pooling)
        if mean:
            pooled = documents.analysed(mean)[:, : pooled_width(self.embeddings, self.pooling)].astype(
                np.float32
            )
        else:
            pooled = self.pool(self.embed(documents))
        if self.common_direction is not None:
            pooled -= np.outer(pooled @ self.common_direction, self.common_direction)
        return Features((unit_rows(pooled) if self.normalize else pooled,))

    def pool(self, embedded: Embedded) -> np.ndarray:
        tokens = embedded.tokens
        if self.pooling == "max":
            return _maxima(embedded)
        if self.pooling == "halving":
            return embedded.weighted_sums(
                0.5 ** (embedded.per_token(tokens.offsets[1:]) - np.arange(len(tokens.ids)))
            )
        weights = np.ones(len(tokens.ids), np.float32)
        if self.word_weights:
            weights = self.word_weights.of(tokens.words)[tokens.ids]
        totals = embedded.lengths
        if self.pooling == "idf":
            totals = np.bincount(embedded.per_token(np.arange(len(tokens))), weights, len(tokens))
        return embedded.weighted_sums(weights / embedded.per_token(totals))

    def names(self) -> Iterable[str]:
        return (f"{self.pooling}{column}" for column in range(pooled_width(self.embeddings, self.pooling)))

    def words(self, limit: int) -> list[str]:
        return list(self.embeddings.words) if isinstance(self.embeddings, VectorTable) else []


def mean_encoding(embeddings: WordVectors | Encoder | None, pooling: str) -> Analysis[np.ndarray] | None:
    """The short cut for the mean of an encoder's tokens, or for its own pooling, if that is asked for."""
    if pooling != "mean" or not isinstance(embeddings, Encoder):
        return None
    if isinstance(embeddings, Transformer) and embeddings.has_own_pooling:
        return TextEncoding(embeddings)
    return MeanEncoding(embeddings)


def pooled_width(embeddings: WordVectors | Encoder, pooling: str) -> int:
    if pooling == "mean" and isinstance(embeddings, Transformer):
        return embeddings.sentence_dim
    return embeddings.dim


def _maxima(embedded: Embedded) -> np.ndarray:
    offsets = embedded.tokens.offsets
    maxima = np.zeros((len(embedded.tokens), embedded.table.shape[1]), np.float32)

    def pool(start: int, stop: int, table: np.ndarray, first: int) -> None:
        for document in start + np.flatnonzero(np.diff(offsets[start : stop + 1])):
            maxima[document] = table[embedded.rows[offsets[document] : offsets[document + 1]] - first].max(
                axis=0
            )

    embedded.by_chunk(pool)
    return maxima
