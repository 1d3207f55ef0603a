"""Word and character n-gram counts. They equal ``CountVectorizer``'s, which a saved model cannot import."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
from scipy import sparse

from vectorduel.features.text.tokenizer import Tokenizer, Tokens
from vectorduel.features.text.vocabulary import Vocabulary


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

    def count(self, texts: Sequence[str], vocabulary: Vocabulary) -> sparse.csr_array:
        """Count only the runs in ``vocabulary``, so that memory does not follow the unknown ones."""
        if _is_one_short_text(texts) and self.tokenizer.only_splits:
            return vocabulary.count([self._runs(self.tokenizer.split(texts[0]))])
        return vocabulary.count(map(self._runs, self.tokenizer(texts).lists()))

    def _runs(self, words: list[str]) -> Iterator[str]:
        lengths = range(2, min(self.longest, len(words)) + 1)
        runs = (zip(*(words[start:] for start in range(n)), strict=False) for n in lengths)
        return chain(words, map(" ".join, chain.from_iterable(runs)))


@dataclass(frozen=True)
class CharNgrams:
    """Counts of runs of 1 to ``longest`` characters, within words that are padded with a space.

    Equal to ``CountVectorizer(analyzer="char_wb")``, but each distinct word is cut up only once.
    """

    lowercase: bool
    longest: int

    def __call__(self, texts: Sequence[str]) -> TermCounts:
        words = self._words(texts)
        by_word = Tokens.of(map(self._runs, words.words))
        return TermCounts((words.counts() @ by_word.counts()).sorted_indices(), by_word.words)

    def count(self, texts: Sequence[str], vocabulary: Vocabulary) -> sparse.csr_array:
        """Count only the runs in ``vocabulary``, so that memory does not follow the unknown ones."""
        if _is_one_short_text(texts):
            return vocabulary.count([chain.from_iterable(map(self._runs, self._split(texts[0])))])
        words = self._words(texts)
        return (words.counts() @ vocabulary.count(map(self._runs, words.words))).sorted_indices()

    def _words(self, texts: Sequence[str]) -> Tokens:
        return Tokens.of(map(self._split, texts))

    def _split(self, text: str) -> list[str]:
        return unicodedata.normalize("NFC", text.lower() if self.lowercase else text).split()

    def _runs(self, word: str) -> Iterator[str]:
        padded = f" {word} "
        lengths = range(1, min(self.longest, len(padded)) + 1)
        return (padded[start : start + n] for n in lengths for start in range(len(padded) - n + 1))


def _is_one_short_text(texts: Sequence[str]) -> bool:
    """As in most requests. The arrays that make a batch fast would then take most of the time."""
    return len(texts) == 1 and len(texts[0]) < 1000
