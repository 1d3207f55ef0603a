"""Every method by name. A line here puts a method in the CLI, the configs and the contract test."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from vectorduel.features.embeddings.sources import PRETRAINED, TRAINERS
from vectorduel.features.methods.bag_of_concepts import BagOfConcepts
from vectorduel.features.methods.base import Vectorizer
from vectorduel.features.methods.combined import Concatenation
from vectorduel.features.methods.hashing import HashedWords
from vectorduel.features.methods.hosted import HostedEmbeddings, hosted_model
from vectorduel.features.methods.layers import PooledLayers
from vectorduel.features.methods.lsa import LSA
from vectorduel.features.methods.names import Term, split_candidate
from vectorduel.features.methods.on_embeddings import EmbeddingVectorizer
from vectorduel.features.methods.pooled import PooledEmbeddings
from vectorduel.features.methods.terms import TermWeights
from vectorduel.features.methods.vlac import VLAC
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.utils.errors import InputError, unknown

DEFAULT_EMBEDDINGS = "word2vec"
DEFAULT_ENCODER = "e5-small"


@dataclass(frozen=True)
class Method:
    vectorizer: type[Vectorizer]
    description: str
    defaults: Mapping[str, Any] = field(default_factory=dict)

    @property
    def takes_embeddings(self) -> bool:
        return issubclass(self.vectorizer, EmbeddingVectorizer)

    @property
    def takes_encoder(self) -> bool:
        """Whether the method needs a transformer, and takes no other embeddings."""
        return self.vectorizer is PooledLayers


def _pooled(pooling: str, description: str) -> Method:
    return Method(PooledEmbeddings, description, {"pooling": pooling, "normalize": pooling != "halving"})


METHODS = {
    "bow": Method(TermWeights, "Word counts", {"idf": False}),
    "tfidf": Method(TermWeights, "TF-IDF of words"),
    "ngrams": Method(
        TermWeights, "Sublinear TF-IDF of words and word pairs", {"ngrams": 2, "sublinear": True}
    ),
    "chars": Method(
        TermWeights,
        "Sublinear TF-IDF of 1 to 4 characters",
        {"characters": True, "ngrams": 4, "sublinear": True, "min_df": 2},
    ),
    "hashing": Method(HashedWords, "Hashed word counts, with no vocabulary"),
    "lsa": Method(LSA, "TF-IDF reduced by SVD"),
    "mean": _pooled("mean", "Mean of the word vectors"),
    "idf": _pooled("idf", "Mean weighted by IDF"),
    "sif": _pooled("sif", "Mean weighted by smooth inverse frequency"),
    "max": _pooled("max", "Maximum of each dimension"),
    "halving": _pooled("halving", "The halving rule of Sparse Victory's code"),
    "layers": Method(PooledLayers, "The pooled upper layers of a transformer"),
    "boc": Method(BagOfConcepts, "Bag-of-Concepts with CF-IDF", {"normalize": True}),
    "vlac": Method(VLAC, "Vectors of Locally Aggregated Concepts"),
}


def make_vectorizer(
    candidate: str, *, tokenizer: Tokenizer | None = None, random_state: int = 0
) -> Vectorizer:
    """Make the unfitted scikit-learn transformer of a candidate.

    Parameters
    ----------
    candidate
        A name as on the leaderboard, such as ``"ngrams+chars"`` or ``"tfidf+vlac(n_concepts=10):glove"``.
    tokenizer
        How texts are split into words. None means ``Tokenizer()``.
    random_state
        The seed for training word vectors and for clustering.

    Examples
    --------
    >>> from vectorduel import make_vectorizer
    >>> make_vectorizer("tfidf").fit(["late parcel", "late refund"]).get_feature_names_out().tolist()
    ['late', 'parcel', 'refund']
    """
    parts, weights = [], []
    for term, embeddings in split_candidate(candidate, METHODS):
        settings = dict(term.settings)
        weights.append(settings.pop("weight", 1))
        parts.append(_part(Term(term.name, settings), embeddings, tokenizer, random_state))
    weighted = any(weight != 1 for weight in weights)
    vectorizer = Concatenation(parts, weights if weighted else None) if weighted or parts[1:] else parts[0]
    vectorizer.validate()
    return vectorizer


def _part(term: Term, embeddings: str | None, tokenizer: Tokenizer | None, random_state: int) -> Vectorizer:
    if model := hosted_model(term, embeddings):
        return term.build(HostedEmbeddings, model=model)
    if term.name in TRAINERS or term.name in PRETRAINED:
        raise InputError(f"{term.name} needs a method before it: mean:{term} or vlac:{term}.")
    if term.name not in METHODS:
        raise unknown("method", term.name, METHODS)
    method = METHODS[term.name]
    if embeddings and not (method.takes_embeddings or method.takes_encoder):
        raise InputError(f"{term.name} takes no embeddings. Write it without ':{embeddings}'.")
    return term.over(method.defaults).build(
        method.vectorizer,
        embeddings=embeddings or (DEFAULT_ENCODER if method.takes_encoder else DEFAULT_EMBEDDINGS),
        tokenizer=tokenizer,
        random_state=random_state,
    )
