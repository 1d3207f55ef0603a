"""One vector a text, pooled from its words' vectors."""

from dataclasses import replace
from typing import Any

import numpy as np

from vectorduel.features.embeddings.base import EmbeddingsSource
from vectorduel.features.methods.base import OutputSize
from vectorduel.features.methods.embedded import WordWeights
from vectorduel.features.methods.on_embeddings import EmbeddingVectorizer, training_vectors
from vectorduel.features.methods.pooled_fitted import Pooled, mean_encoding, pooled_width
from vectorduel.features.text.documents import Analysis, Documents
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.utils.errors import unknown

POOLINGS = ("mean", "idf", "sif", "max", "halving")


class PooledEmbeddings(EmbeddingVectorizer):
    """Pool the vectors of a text's words into one of the same size.

    Use it with a sentence encoder such as ``minilm``, or for the smallest dense features. On long texts one
    vector loses much: use ``VLAC``.

    Parameters
    ----------
    embeddings
        A trainer's name, a pretrained model's name, a file, ``KeyedVectors`` or a dict, as for ``VLAC``.
    pooling
        ``mean``; ``idf``, the mean weighted by inverse document frequency; ``sif``, the mean of
        ``a / (a + p(word)) * vector`` less its part along the training texts' first singular vector; ``max``
        of each dimension; or ``halving``, ``v = (v + vector) / 2`` word by word. The last is what Sparse
        Victory's code does, and is here to reproduce it: the last word is half of the text. For a
        sentence-transformers model, ``mean`` is its own pooling and dense layers.
    normalize
        Scale each result to unit length, as a linear model likes it.
    tokenizer
        How texts are split into words. None means ``Tokenizer()``. An encoder has its own.
    random_state
        The seed for training word vectors.

    Examples
    --------
    >>> from vectorduel import PooledEmbeddings
    >>> PooledEmbeddings({"late": [1, 0], "parcel": [0, 1]}).fit_transform(["late parcel"]).tolist()
    [[0.5, 0.5]]
    """

    def __init__(
        self,
        embeddings: EmbeddingsSource = "word2vec",
        *,
        pooling: str = "mean",
        normalize: bool = False,
        tokenizer: Tokenizer | None = None,
        random_state: int = 0,
    ) -> None:
        self.embeddings = embeddings
        self.pooling = pooling
        self.normalize = normalize
        self.tokenizer = tokenizer
        self.random_state = random_state

    def validate(self) -> None:
        super().validate()
        self._require_flags("normalize")
        if self.pooling not in POOLINGS:
            raise unknown("pooling", str(self.pooling), POOLINGS)

    def analyses(self) -> list[Analysis[Any]]:
        mean = mean_encoding(self.given(), self.pooling)
        return [mean] if mean else super().analyses()

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        given = self.given()
        width = self._dim() if given is None else pooled_width(given, self.pooling)
        return OutputSize(width, width, sparse=False, signed=True)

    def _learn_on(self, documents: Documents, *shared: Any, **lookup: Any) -> Pooled:
        pooled = Pooled(pooling=self.pooling, normalize=bool(self.normalize), **lookup)
        if mean_encoding(pooled.embeddings, self.pooling):
            return pooled
        embedded = training_vectors(documents, **lookup)
        pooled = replace(pooled, coverage=embedded.coverage)
        if self.pooling == "idf":
            return replace(pooled, word_weights=WordWeights.idf(embedded.tokens))
        if self.pooling == "sif":
            pooled = replace(pooled, word_weights=WordWeights.sif(embedded.tokens))
            vectors = pooled.pool(embedded).astype(np.float64)
            direction = np.linalg.eigh(vectors.T @ vectors)[1][:, -1].astype(np.float32)
            return replace(pooled, common_direction=direction)
        return pooled
