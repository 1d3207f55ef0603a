"""What the vectorizers need from word vectors and from contextual encoders."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, runtime_checkable

import numpy as np
from numpy.typing import ArrayLike

from vectorduel.features.matrix import segments
from vectorduel.features.text.tokenizer import Tokens


@runtime_checkable
class WordVectors(Protocol):
    """One vector for each word, whatever its context."""

    @property
    def dim(self) -> int: ...

    def lookup(self, words: Sequence[str] | np.ndarray) -> np.ndarray:
        """A finite float32 row for each word. A row of zeros means that the word has no vector."""


@dataclass(frozen=True)
class TokenVectors:
    """An encoder's output: row i of ``vectors`` (float16) belongs to token ``tokens.ids[i]``."""

    tokens: Tokens
    vectors: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "TokenVectors":
        return TokenVectors(self.tokens[rows], self.vectors[segments(self.tokens.offsets, rows)[0]])

    @classmethod
    def gathered(cls, pieces: Sequence[tuple["TokenVectors", np.ndarray, np.ndarray]]) -> "TokenVectors":
        """Join texts from several results. A piece is a result, some of its rows, and their new places."""
        lengths = np.zeros(sum(len(places) for _, _, places in pieces), np.int64)
        for result, rows, places in pieces:
            lengths[places] = np.diff(result.tokens.offsets)[rows]
        offsets = np.concatenate([[0], np.cumsum(lengths)])
        ids = np.empty(offsets[-1], np.int32)
        vectors = np.empty((offsets[-1], pieces[0][0].vectors.shape[1]), np.float16)
        names: list[str] = []
        for result, rows, places in pieces:
            taken, at = result[rows], segments(offsets, places)[0]
            ids[at], vectors[at] = taken.tokens.ids + len(names), taken.vectors
            names += taken.tokens.words.tolist()
        return cls(Tokens(ids, offsets, np.empty(0)).renamed(names).compact(), vectors)


@runtime_checkable
class Encoder(Protocol):
    """A frozen model that gives each token a vector in context. It does its own tokenising."""

    @property
    def dim(self) -> int: ...

    def encode(self, texts: Sequence[str]) -> TokenVectors:
        """Give each token a vector, whatever the other texts are. An empty text has no tokens."""


EmbeddingsSource = str | PathLike[str] | Mapping[str, ArrayLike] | WordVectors | Encoder
"""What a user may give as ``embeddings``. gensim's ``KeyedVectors`` are accepted too."""


@dataclass(frozen=True)
class Pretrained:
    """Vectors or a model whose files are all in ``folder``, which is named after their content.

    It opens its files on first use and is pickled as its folder's path, so that folds, workers and stored
    steps share one copy. A saved model takes the folder with it, and calls ``cls(folder)`` when it loads.
    """

    folder: Path

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.folder,)

    @property
    def requirements(self) -> tuple[str, ...]:
        """The distributions that using it needs, beyond those that every saved model has."""
        return ()
