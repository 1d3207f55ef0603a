"""How much a text is like those that a model learnt from. It needs no examples of texts that do not belong.

There are two signals, since each is blind where the other sees. The highest class score is low for a text
that fits no class, but a model of two classes is sure of any text. The share of known words is low for
another subject or language, but not for a new class in the old words.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self
from zlib import crc32

import numpy as np
from scipy import sparse

from vectorduel.features.text.tokenizer import Tokenizer
from vectorduel.task.inputs import Cells, Inputs

READ_CHARACTERS = 2_000
"""How much of each text is read. This bounds the cost, and keeps a long text from holding every word."""
NUMBER = "0"
"""Stands for every word with a digit: ids, dates and amounts are always new, and say nothing."""
_HALF_KNOWN = 2
"""A word counts as half known when this many training texts have it."""
_QUANTILES = 1_000


def row_texts(inputs: Inputs, cells: Cells) -> list[str]:
    """One text a row, from all its columns of text."""
    columns = [column for role, column in zip(inputs.roles, cells, strict=True) if role != "feature"]
    return ["\n".join(row) for row in zip(*columns, strict=True)]


def words_in(texts: Sequence[str]) -> tuple[sparse.csr_array, np.ndarray]:
    """A matrix with a 1 for each text and each word that it has, and the words of its columns."""
    tokens = Tokenizer()([text[:READ_CHARACTERS] for text in texts])
    tokens = tokens.renamed([NUMBER if any(map(str.isdigit, word)) else word for word in tokens.words])
    holds = tokens.counts()
    holds.data[:] = 1
    return holds, tokens.words


@dataclass(frozen=True, eq=False)
class KnownWords:
    """How many of ``texts`` training texts have each word. The words are kept as their CRC-32."""

    hashes: np.ndarray
    """Sorted."""
    counts: np.ndarray
    texts: int

    @classmethod
    def learn(cls, texts: Sequence[str], unit: np.ndarray) -> tuple[Self, np.ndarray]:
        """Count the words, and give each text's ``share`` as if its ``unit`` had not been learnt from."""
        holds, words = words_in(texts)
        counts = np.bincount(holds.indices, minlength=len(words))
        in_unit = np.repeat(unit.astype(np.int64), np.diff(holds.indptr)) * len(words) + holds.indices
        _, position, own = np.unique(in_unit, return_inverse=True, return_counts=True)
        hashes, column = np.unique(_hashes(words), return_inverse=True)
        merged = np.bincount(column, counts, len(hashes)).astype(np.min_scalar_type(2 * len(texts)))
        return cls(hashes, merged, len(texts)), _known_share(holds, counts[holds.indices] - own[position])

    def count(self, words: np.ndarray) -> np.ndarray:
        """For each word, how many training texts have it."""
        if not len(self.hashes):
            return np.zeros(len(words), np.int64)
        hashes = _hashes(words)
        at = np.minimum(self.hashes.searchsorted(hashes), len(self.hashes) - 1)
        return np.where(self.hashes[at] == hashes, self.counts[at], 0).astype(np.int64)

    def counts_of_others(self, words: np.ndarray) -> np.ndarray:
        """The counts of the training texts' words that are not among these."""
        return self.counts[~np.isin(self.hashes, _hashes(words))]

    def share(self, texts: Sequence[str]) -> np.ndarray:
        """How much of each text's wording is known, from 0 to 1."""
        holds, words = words_in(texts)
        return _known_share(holds, self.count(words)[holds.indices])


@dataclass(frozen=True, eq=False)
class Familiarity:
    """Ranks a text among the labelled ones. Each array holds quantiles of a signal, taken out of fold."""

    words: KnownWords
    top_scores: np.ndarray
    word_shares: np.ndarray
    both: np.ndarray
    """The product of a text's ranks by the two signals, which is Fisher's way to join two tests."""
    centred: bool
    """Whether the top score counts from the mean of its row. Where classes compete, their level is free."""

    @classmethod
    def fit(cls, words: KnownWords, word_shares: np.ndarray, raw: np.ndarray, centred: bool) -> Self:
        """Learn the quantiles from the out-of-fold word shares and class scores."""
        tops = _tops(raw, centred)
        top_quantiles, word_quantiles = _quantiles(tops), _quantiles(word_shares)
        both = _rank(top_quantiles, tops) * _rank(word_quantiles, word_shares)
        return cls(words, top_quantiles, word_quantiles, _quantiles(both), centred)

    def of(self, texts: Sequence[str], raw: np.ndarray) -> np.ndarray:
        """For each text, with its head's scores: the share of labelled texts that looked less familiar."""
        return self.of_signals(self.words.share(texts), raw)

    def tops(self, raw: np.ndarray) -> np.ndarray:
        """Each row's top score, of which ``top_scores`` has the labelled texts' quantiles."""
        return _tops(raw, self.centred)

    def of_signals(self, word_shares: np.ndarray, raw: np.ndarray) -> np.ndarray:
        both = _rank(self.top_scores, self.tops(raw)) * _rank(self.word_shares, word_shares)
        if self.word_shares[0] > 0:  # Then a text without one known word is beyond all, whatever its scores.
            both[word_shares == 0] = 0
        return self.both.searchsorted(both.astype(np.float32)) / len(self.both)


def _tops(raw: np.ndarray, centred: bool) -> np.ndarray:
    return raw.max(axis=1) - raw.mean(axis=1) if centred else raw.max(axis=1)


def _hashes(words: np.ndarray) -> np.ndarray:
    return np.fromiter((crc32(word.encode(errors="surrogatepass")) for word in words), np.uint32, len(words))


def _known_share(holds: sparse.csr_array, counts: np.ndarray) -> np.ndarray:
    """``counts`` has, for each stored entry of ``holds``, the number of training texts with that word."""
    lengths = np.diff(holds.indptr)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    return np.bincount(rows, counts / (counts + _HALF_KNOWN), len(lengths)) / np.maximum(lengths, 1)


def _quantiles(values: np.ndarray) -> np.ndarray:
    kept = min(len(values), _QUANTILES)
    return np.sort(values)[((np.arange(kept) + 0.5) * len(values) / kept).astype(int)].astype(np.float32)


def _rank(quantiles: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The share of ``quantiles`` at or below each value. It is never 0, so that the other signal counts."""
    return (quantiles.searchsorted(values.astype(np.float32), "right") + 1) / (len(quantiles) + 1)
