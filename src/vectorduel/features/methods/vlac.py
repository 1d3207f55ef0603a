"""Vectors of Locally Aggregated Concepts."""

from typing import Any

from vectorduel.features.embeddings.base import EmbeddingsSource
from vectorduel.features.methods.base import OutputSize
from vectorduel.features.methods.concepts import ConceptVectorizer
from vectorduel.features.methods.concepts_fitted import Concepts
from vectorduel.features.methods.embedded import Embedded, WordWeights
from vectorduel.features.methods.vlac_fitted import Residuals
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.utils.errors import unknown

RESIDUALS = ("raw", "unit")


class VLAC(ConceptVectorizer):
    """Sum, for each of k concepts, how a text's words differ from the concept's centre::

        v[c] = sum(x - concepts_[c] for each word vector x of the text whose nearest concept is c)
        v = concatenate(v);  v = sign(v) * sqrt(|v|);  v = v / ||v||

    Use it for texts of a paragraph or more, best beside TF-IDF. The result has k * D columns; for a small
    vector use ``PooledEmbeddings``. The method is Grootendorst and Vanschoren's (2019).

    Parameters
    ----------
    embeddings
        A name to train on the texts (``word2vec``, ``glove``, ``fasttext``, or with settings,
        ``word2vec(dim=300)``); a file, URL or pretrained model's name; ``KeyedVectors``; or a dict.
    n_concepts
        k, the number of clusters that spherical k-means makes of the training texts' word vectors.
    residuals
        ``raw`` takes each word's vector as it is; ``unit`` first scales it to length 1, as the centres are.
    residual_norm
        Scale each residual to length 1, so that every word counts the same.
    intra_norm
        Scale each concept's block to length 1 before the whole, so that no concept drowns the others.
    idf
        Weigh each residual by its word's inverse document frequency.
    tokenizer
        How texts are split into words. None means ``Tokenizer()``. An encoder has its own.
    random_state
        The seed for training word vectors and for clustering.

    Attributes
    ----------
    concepts_
        The k x D centres.
    coverage_
        The share of the training texts' words that have a vector. The others are left out.

    See Also
    --------
    BagOfConcepts : Counts the words of each concept.

    Examples
    --------
    >>> from vectorduel import VLAC
    >>> texts = ["late parcel", "refund the card", "parcel refund"]
    >>> vectors = {"late": [1, 0], "parcel": [1, 0.2], "refund": [0, 1], "card": [0.2, 1]}
    >>> VLAC(vectors, n_concepts=2).fit_transform(texts).shape
    (3, 4)
    """

    def __init__(
        self,
        embeddings: EmbeddingsSource = "word2vec",
        *,
        n_concepts: int = 30,
        residuals: str = "raw",
        residual_norm: bool = False,
        intra_norm: bool = False,
        idf: bool = False,
        tokenizer: Tokenizer | None = None,
        random_state: int = 0,
    ) -> None:
        self.embeddings = embeddings
        self.n_concepts = n_concepts
        self.residuals = residuals
        self.residual_norm = residual_norm
        self.intra_norm = intra_norm
        self.idf = idf
        self.tokenizer = tokenizer
        self.random_state = random_state

    def validate(self) -> None:
        super().validate()
        self._require_counts("n_concepts")
        self._require_flags("residual_norm", "intra_norm", "idf")
        if self.residuals not in RESIDUALS:
            raise unknown("kind of residuals", str(self.residuals), RESIDUALS)

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        k, dim = self.n_concepts, self._dim()
        filled = k * (1 - (1 - 1 / k) ** max(1.0, words_per_text / 2))  # Half of the words are repeats.
        return OutputSize(k * dim, int(filled * dim), sparse=False, signed=True)

    def _weigh(self, embedded: Embedded, concepts: Concepts, **lookup: Any) -> Residuals:
        return Residuals(
            concepts=concepts,
            residuals=self.residuals,
            residual_norm=bool(self.residual_norm),
            intra_norm=bool(self.intra_norm),
            word_weights=WordWeights.idf(embedded.tokens) if self.idf else None,
            **lookup,
        )
