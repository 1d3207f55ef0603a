"""The settings that all trainers of word vectors share."""

from dataclasses import dataclass, fields
from numbers import Integral
from typing import ClassVar

import numpy as np

from vectorduel.features.embeddings.base import WordVectors
from vectorduel.features.text.tokenizer import Tokens
from vectorduel.utils.errors import InputError


@dataclass(frozen=True)
class Trainer:
    """The settings of a trainer of word vectors.

    ``window`` counts tokens on each side. ``epochs=None`` picks a number from the size of the corpus.
    """

    dim: int = 100
    window: int = 5
    epochs: int | None = None
    min_count: int = 1

    pace: ClassVar[float] = 6e-8
    """Rough seconds for each token, dimension and epoch."""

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
