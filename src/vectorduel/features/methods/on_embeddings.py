"""What the vectorizers that start from embeddings share: where the vectors come from."""

import warnings
from abc import abstractmethod
from copy import copy
from dataclasses import replace
from typing import Any

from vectorduel.features.embeddings.base import Encoder, Pretrained, WordVectors
from vectorduel.features.embeddings.sources import TRAINERS, load_embeddings
from vectorduel.features.embeddings.training import Trainer
from vectorduel.features.methods.base import Fitting, Vectorizer, no_vocabulary
from vectorduel.features.methods.embedded import Embedded, OnVectors, TokenEncoding
from vectorduel.features.methods.names import Term
from vectorduel.features.text.documents import Analysis, Documents
from vectorduel.features.text.one_offs import without_one_off_secrets
from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.utils.errors import InputError

LOW_COVERAGE = 0.7


class EmbeddingVectorizer(Vectorizer):
    """A vectorizer of word vectors, which are given or trained, or of an encoder's."""

    embeddings: Any
    tokenizer: Tokenizer | None
    random_state: int

    @property
    def coverage_(self) -> float:
        return self.fitted_.coverage

    def validate(self) -> None:
        self.trainer()

    def trainer(self) -> Trainer | None:
        """The trainer of the word vectors, or None if they are given."""
        if not isinstance(self.embeddings, str) or self.embeddings.partition("(")[0] not in TRAINERS:
            return None
        term = Term.parse(self.embeddings)
        return term.build(TRAINERS[term.name])

    def lookup_tokenizer(self) -> Tokenizer:
        """The tokenizer for look-ups. Given vectors hold whole words, so for them it does not stem."""
        tokenizer = self.tokenizer or Tokenizer()
        return tokenizer if self.trainer() else replace(tokenizer, stem=None)

    def given(self) -> WordVectors | Encoder | None:
        """The vectors or the encoder, unless they are to be trained."""
        return None if self.trainer() else load_embeddings(self.embeddings)

    def analyses(self) -> list[Analysis[Any]]:
        given = self.given()
        return [TokenEncoding(given) if isinstance(given, Encoder) else self.lookup_tokenizer()]

    def fit_in(self, fitting: Fitting) -> Any:
        documents, settings = fitting.documents(self.analyses()), copy(self)
        settings.fitted_ = None
        if trainer := self.trainer():
            training = (trainer, documents, self.lookup_tokenizer(), self.random_state)
            embeddings = fitting.step("embed", f"train {type(trainer).__name__}", _train, *training)
        else:
            given = self.given()
            embeddings = given if isinstance(given, Pretrained | Encoder) else fitting.data(given)
            settings.embeddings = None  # Their content is in a step's key. Their path must not be.
        shared = self._shared_steps(fitting, documents, embeddings)
        label = f"fit {type(self).__name__}"
        learnt = fitting.step("vectorize", label, _learn, settings, documents, embeddings, *shared)
        return fitting.call(_with_embeddings, learnt, embeddings)

    def _shared_steps(self, fitting: Fitting, documents: Any, embeddings: Any) -> tuple[Any, ...]:
        """Plan what ``_learn_on`` needs besides the embeddings, and other methods may need too."""
        return ()

    @abstractmethod
    def _learn_on(self, documents: Documents, *shared: Any, **lookup: Any) -> OnVectors:
        """The fitted representation. ``lookup`` holds its ``embeddings`` and ``tokenizer``."""

    def _dim(self) -> int:
        return int((self.trainer() or load_embeddings(self.embeddings)).dim)


def training_vectors(
    documents: Documents, embeddings: WordVectors | Encoder, tokenizer: Tokenizer
) -> Embedded:
    """Embed the training texts. Words that a model must not keep are left out."""
    if not isinstance(embeddings, Encoder):
        documents = Documents(documents.texts, {tokenizer: without_one_off_secrets(documents, tokenizer)})
    embedded = Embedded.of(documents, embeddings, tokenizer)
    if len(embedded.rows):
        return embedded
    if isinstance(embeddings, WordVectors) and len(documents.analysed(tokenizer).ids):
        raise InputError("No word of the training texts has a vector. Are the vectors for this language?")
    raise no_vocabulary(documents)


def _train(trainer: Trainer, documents: Documents, tokenizer: Tokenizer, seed: int) -> WordVectors:
    return trainer.train(without_one_off_secrets(documents, tokenizer), seed)


def _learn(vectorizer: EmbeddingVectorizer, documents: Documents, embeddings: Any, *shared: Any) -> OnVectors:
    """Fit a representation. Its embeddings are left out, to be stored once for all the methods."""
    tokenizer = vectorizer.lookup_tokenizer()
    learnt = vectorizer._learn_on(documents, *shared, embeddings=embeddings, tokenizer=tokenizer)
    if learnt.coverage < LOW_COVERAGE and not vectorizer.trainer():
        warnings.warn(
            f"Under {LOW_COVERAGE:.0%} of the texts' words have a vector. "
            "Check that the vectors are for this language, and that the texts are not stemmed.",
            stacklevel=2,
        )
    return _with_embeddings(learnt, None)


def _with_embeddings(learnt: OnVectors, embeddings: Any) -> OnVectors:
    return replace(learnt, embeddings=embeddings)
