"""Training word vectors: the settings that all trainers share, and Word2Vec."""

from collections.abc import Iterator
from dataclasses import dataclass, fields
from itertools import pairwise
from numbers import Integral
from typing import Any

import numpy as np

from vectorduel.features.embeddings.base import WordVectors
from vectorduel.features.embeddings.table import VectorTable
from vectorduel.features.text.tokenizer import Tokens
from vectorduel.utils.errors import InputError, unknown
from vectorduel.utils.threads import charged_to_caller, off_the_clock

ARCHITECTURES = ("skipgram", "cbow")
_LONGEST_SENTENCE = 10_000  # gensim drops whatever follows this many tokens.


@dataclass(frozen=True)
class Trainer:
    """The settings of a trainer of word vectors.

    ``window`` counts tokens on each side. ``epochs=None`` picks a number from the size of the corpus.
    """

    dim: int = 100
    window: int = 5
    epochs: int | None = None
    min_count: int = 1

    def __post_init__(self) -> None:
        for field in fields(self):
            value = getattr(self, field.name)
            if field.type is str or (value is None and field.default is None):
                continue
            if isinstance(value, bool) or not isinstance(value, Integral) or value < 1:
                raise InputError(f"{field.name} must be a whole number of at least 1, not {value!r}.")

    def train(self, tokens: Tokens, seed: int) -> WordVectors:
        raise NotImplementedError

    def passes(self, tokens: Tokens, at_a_million: float) -> int:
        """The epochs to run. Unless they are set, eight times the tokens get half as many."""
        return self.epochs or int(np.clip(round(at_a_million * (1e6 / len(tokens.ids)) ** (1 / 3)), 2, 100))

    def frequent(self, tokens: Tokens) -> Tokens:
        """The documents with only the words that occur at least ``min_count`` times in them."""
        tokens = tokens.compact()
        if not len(tokens.words):
            raise InputError("There is no vocabulary to train word vectors on: the texts hold no words.")
        kept = np.bincount(tokens.ids) >= self.min_count
        if not kept.any():
            raise InputError(
                f"There is no vocabulary to train word vectors on: no word occurs {self.min_count} times. "
                "Lower min_count, or use more texts."
            )
        return tokens.only(kept)


@dataclass(frozen=True)
class _Sentences:
    tokens: Tokens

    def __iter__(self) -> Iterator[list[str]]:
        words, ids = self.tokens.words, self.tokens.ids
        for start, end in pairwise(self.tokens.offsets.tolist()):
            for at in range(start, end, _LONGEST_SENTENCE):
                yield words[ids[at : min(end, at + _LONGEST_SENTENCE)]].tolist()


def fit_gensim(model: Any, tokens: Tokens) -> Any:
    """Train a new gensim model, and return its vectors. The result repeats only if it has one worker."""
    counts = np.bincount(tokens.ids)
    model.build_vocab_from_freq(dict(zip(tokens.words, counts.tolist(), strict=True)))
    model._do_train_job = charged_to_caller(model._do_train_job)  # gensim trains on a thread of its own.
    model.train(_Sentences(tokens), total_words=len(tokens.ids), epochs=model.epochs)
    del model._do_train_job
    return model.wv


@dataclass(frozen=True)
class Word2Vec(Trainer):
    """Word2Vec with negative sampling, trained on your texts."""

    architecture: str = "skipgram"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.architecture not in ARCHITECTURES:
            raise unknown("architecture", str(self.architecture), ARCHITECTURES)

    def train(self, tokens: Tokens, seed: int) -> VectorTable:
        with off_the_clock():
            from gensim import models

        tokens = self.frequent(tokens)
        skipgram = self.architecture == "skipgram"
        model = models.Word2Vec(
            vector_size=self.dim,
            window=self.window,
            epochs=self.passes(tokens, 9 if skipgram else 25),  # A CBOW epoch costs about a third as much.
            sg=int(skipgram),
            min_count=1,
            workers=1,
            seed=seed,
        )
        trained = fit_gensim(model, tokens)
        return VectorTable(trained.index_to_key, trained.vectors)
