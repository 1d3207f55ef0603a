"""Bag-of-Concepts with CF-IDF."""

from typing import Any

import numpy as np

from vectorduel.features.embeddings.base import EmbeddingsSource
from vectorduel.features.methods.base import OutputSize
from vectorduel.features.methods.concepts import ConceptVectorizer
from vectorduel.features.methods.concepts_fitted import ConceptCounts, Concepts
from vectorduel.features.methods.embedded import Embedded
from vectorduel.features.text.tokenizer import Tokenizer


class BagOfConcepts(ConceptVectorizer):
    """Count a text's words by concept, and weigh each count as TF-IDF weighs a word's::

        feature[c] = (words of the text in concept c) * ln(N / training texts that use c)

    Use it when every column must be readable: each is a group of related words. It needs hundreds of
    concepts, and is seldom the most accurate; for that use ``VLAC`` or TF-IDF.

    Parameters
    ----------
    embeddings
        A trainer's name, a pretrained model's name, a file, ``KeyedVectors`` or a dict, as for ``VLAC``.
    n_concepts
        The number of clusters of word vectors, and so of columns.
    normalize
        Scale each result to unit length, as a linear model likes it.
    tokenizer
        How texts are split into words. None means ``Tokenizer()``. An encoder has its own.
    random_state
        The seed for training word vectors and for clustering.

    Examples
    --------
    >>> from vectorduel import BagOfConcepts
    >>> texts = ["late parcel", "refund the card", "parcel refund"]
    >>> vectors = {"late": [1, 0], "parcel": [1, 0.2], "refund": [0, 1], "card": [0.2, 1]}
    >>> concepts = BagOfConcepts(vectors, n_concepts=2).fit(texts)
    >>> sorted(map(sorted, concepts.concept_words()))
    [['card', 'refund'], ['late', 'parcel']]
    """

    _dense_in_a_table = True

    def __init__(
        self,
        embeddings: EmbeddingsSource = "word2vec",
        *,
        n_concepts: int = 200,
        normalize: bool = False,
        tokenizer: Tokenizer | None = None,
        random_state: int = 0,
    ) -> None:
        self.embeddings = embeddings
        self.n_concepts = n_concepts
        self.normalize = normalize
        self.tokenizer = tokenizer
        self.random_state = random_state

    def validate(self) -> None:
        super().validate()
        self._require_counts("n_concepts")
        self._require_flags("normalize")

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        return OutputSize(
            self.n_concepts, int(min(self.n_concepts, words_per_text)), sparse=True, signed=False
        )

    def _weigh(self, embedded: Embedded, concepts: Concepts, **lookup: Any) -> ConceptCounts:
        texts = np.bincount(concepts.counts(embedded).indices, minlength=len(concepts.centres))
        idf = np.log(len(embedded.tokens) / np.maximum(texts, 1)).astype(np.float32)
        return ConceptCounts(concepts=concepts, idf=idf, normalize=bool(self.normalize), **lookup)
