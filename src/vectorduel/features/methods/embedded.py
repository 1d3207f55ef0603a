"""Texts as rows of a table of vectors: the one form that pooling, Bag-of-Concepts and VLAC read."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from vectorduel.features.embeddings.base import Encoder, TokenVectors, WordVectors
from vectorduel.features.representation import Representation
from vectorduel.features.text.documents import Documents
from vectorduel.features.text.tokenizer import Tokenizer, Tokens
from vectorduel.features.text.vocabulary import Vocabulary
from vectorduel.utils.threads import thread_map

CHUNK = 256
"""Documents in one piece of work. It bounds the float32 copy of an encoder's vectors."""


@dataclass(frozen=True)
class TokenEncoding:
    """The analysis that keeps every token's vector."""

    encoder: Encoder

    def __call__(self, texts: Sequence[str]) -> TokenVectors:
        return self.encoder.encode(texts)


@dataclass(frozen=True)
class MeanEncoding:
    """The analysis that keeps only each text's mean vector, so that memory does not follow the tokens."""

    encoder: Encoder

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        means = np.zeros((len(texts), self.encoder.dim), np.float32)
        for start in range(0, len(texts), 2 * CHUNK):
            rows = slice(start, start + 2 * CHUNK)
            embedded = Embedded.in_context(self.encoder.encode(texts[rows]))
            means[rows] = embedded.weighted_sums(1 / embedded.per_token(embedded.lengths))
        return means


@dataclass(frozen=True)
class Embedded:
    """Texts whose tokens have vectors.

    Token i of ``tokens`` has the vector ``table[rows[i]]``, and row j belongs to word ``word[j]``.
    Word vectors have a row for each word; an encoder has one for each token. Words without a vector are gone.
    """

    tokens: Tokens
    rows: np.ndarray
    table: np.ndarray
    word: np.ndarray
    coverage: float = 1.0
    """The share of the texts' tokens that have a vector."""

    @classmethod
    def of(cls, documents: Documents, embeddings: WordVectors | Encoder, tokenizer: Tokenizer) -> Self:
        if isinstance(embeddings, Encoder):
            return cls.in_context(documents.analysed(TokenEncoding(embeddings)))
        tokens = documents.analysed(tokenizer).compact()
        table, total = embeddings.lookup(tokens.words), len(tokens.ids)
        if not (known := np.asarray(table.any(axis=1))).all():
            tokens, table = tokens.only(known), table[known]
        return cls(tokens, tokens.ids, table, np.arange(len(table)), len(tokens.ids) / max(total, 1))

    @classmethod
    def in_context(cls, encoded: TokenVectors) -> Self:
        tokens = encoded.tokens.compact()
        return cls(tokens, np.arange(len(tokens.ids), dtype=np.int32), encoded.vectors, tokens.ids)

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.tokens.offsets)

    def per_token(self, per_document: np.ndarray) -> np.ndarray:
        return np.repeat(per_document, self.lengths)

    def counts(self, column: np.ndarray | None = None, width: int | None = None) -> sparse.csr_array:
        """How often each document uses each row of the table, or each ``column`` that rows are mapped to."""
        ids = self.rows if column is None else column[self.rows]
        return Tokens(ids, self.tokens.offsets, np.empty(width or len(self.table))).counts()

    def by_chunk(self, work: Callable[[int, int, np.ndarray, int], None]) -> None:
        """Call ``work(start, stop, table, first)`` on threads, for runs of documents that have tokens.

        ``table`` is the float32 part of the table that they use, which begins at row ``first``.
        """

        def run(start: int) -> None:
            stop = min(start + CHUNK, len(self.tokens))
            rows = self.rows[self.tokens.offsets[start] : self.tokens.offsets[stop]]
            if len(rows):
                first = int(rows.min())
                work(start, stop, np.asarray(self.table[first : rows.max() + 1], np.float32), first)

        thread_map(run, range(0, len(self.tokens), CHUNK))

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        """Each document's sum of its tokens' vectors, with a weight for each token."""
        sums = np.zeros((len(self.tokens), self.table.shape[1]), np.float32)

        def add(start: int, stop: int, table: np.ndarray, first: int) -> None:
            offsets = self.tokens.offsets[start : stop + 1]
            at = slice(offsets[0], offsets[-1])
            picks = (weights[at].astype(np.float32), self.rows[at] - first, offsets - offsets[0])
            sums[start:stop] = sparse.csr_array(picks, (stop - start, len(table))) @ table

        self.by_chunk(add)
        return sums


@dataclass(frozen=True, eq=False, kw_only=True)
class OnVectors(Representation):
    """A representation that starts from its words' vectors."""

    embeddings: WordVectors | Encoder
    tokenizer: Tokenizer
    """For word vectors. An encoder has its own."""
    coverage: float = 1.0

    def embed(self, documents: Documents) -> Embedded:
        return Embedded.of(documents, self.embeddings, self.tokenizer)

    @property
    def is_slow(self) -> bool:
        return isinstance(self.embeddings, Encoder)


@dataclass(frozen=True, eq=False)
class WordWeights:
    """A weight for each training word, and one for all the others."""

    vocabulary: Vocabulary
    weights: np.ndarray

    @classmethod
    def idf(cls, tokens: Tokens) -> Self:
        """``ln((1 + n) / (1 + df)) + 1``, as scikit-learn has it."""
        return cls._of(tokens, tokens.counts().indices, lambda df: np.log((1 + len(tokens)) / (1 + df)) + 1)

    @classmethod
    def sif(cls, tokens: Tokens) -> Self:
        """``a / (a + p(word))``, with a = 0.001."""
        return cls._of(tokens, tokens.ids, lambda count: 1e-3 / (1e-3 + count / len(tokens.ids)))

    @classmethod
    def _of(cls, tokens: Tokens, ids: np.ndarray, formula: Callable[[np.ndarray], np.ndarray]) -> Self:
        counts = np.bincount(ids, minlength=len(tokens.words) + 1)  # The last, 0, serves unseen words.
        return cls(Vocabulary(tokens.words), formula(counts).astype(np.float32))

    def of(self, words: np.ndarray) -> np.ndarray:
        return self.weights[self.vocabulary.find(words)]
