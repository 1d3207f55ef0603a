"""Word and character n-gram counts. They equal ``CountVectorizer``'s, which a saved model cannot import."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vectorduel.features.text.tokenizer import Tokenizer, Tokens


@dataclass(frozen=True)
class TermCounts:
    """A float32 document-term matrix and its sorted terms. As in ``Tokens``, a fold keeps unused terms."""

    matrix: sparse.csr_array
    terms: np.ndarray

    def __getitem__(self, rows: np.ndarray) -> "TermCounts":
        return TermCounts(self.matrix[rows], self.terms)


@dataclass(frozen=True)
class WordNgrams:
    """Counts of runs of 1 to ``longest`` tokens."""

    tokenizer: Tokenizer
    longest: int

    def __call__(self, texts: Sequence[str]) -> TermCounts:
        runs = Tokens.of(map(self._runs, self.tokenizer(texts).lists()))
        return TermCounts(runs.counts(), runs.words)

    def _runs(self, words: list[str]) -> list[str]:
        runs = list(words)
        for length in range(2, min(self.longest, len(words)) + 1):
            runs += map(" ".join, zip(*(words[start:] for start in range(length)), strict=False))
        return runs


@dataclass(frozen=True)
class CharNgrams:
    """Counts of runs of 1 to ``longest`` characters, within words that are padded with a space.

    Equal to ``CountVectorizer(analyzer="char_wb")``, but each distinct word is cut up only once.
    """

    lowercase: bool
    longest: int

    def __call__(self, texts: Sequence[str]) -> TermCounts:
        cased = map(str.lower, texts) if self.lowercase else texts
        words = Tokens.of(unicodedata.normalize("NFC", text).split() for text in cased)
        by_word = Tokens.of(map(self._runs, words.words))
        matrix = words.counts() @ by_word.counts()
        matrix.sort_indices()
        return TermCounts(matrix, by_word.words)

    def _runs(self, word: str) -> list[str]:
        padded = f" {word} "
        lengths = range(1, min(self.longest, len(padded)) + 1)
        return [padded[start : start + n] for n in lengths for start in range(len(padded) - n + 1)]
