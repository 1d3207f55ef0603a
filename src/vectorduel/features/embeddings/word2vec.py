"""Word2Vec with negative sampling (Mikolov and others, 2013).

The constants are gensim's defaults. Unlike gensim, all the neighbours of a word share its negatives, as in
Ji and others (2016), so those vectors stay in the processor's cache. ``benchmarks/embeddings.py`` sets the
two side by side.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba import njit

from vectorduel.features.embeddings.table import VectorTable
from vectorduel.features.embeddings.training import Trainer
from vectorduel.features.text.tokenizer import Tokens
from vectorduel.utils.errors import unknown
from vectorduel.utils.simd import (
    LANES,
    add_product,
    add_scaled,
    aligned_zeros,
    float32_at,
    load,
    store,
    sum_of,
    zeros,
)

ARCHITECTURES = ("skipgram", "cbow")
NEGATIVES = 5
_FIRST_RATE, _LAST_RATE = 0.025, 0.0001
_FREQUENT_SHARE = 1e-3
_NOISE_POWER = 0.75
_NOISE_A_WORD = 50


@dataclass(frozen=True)
class Word2Vec(Trainer):
    """Word2Vec with negative sampling, trained on your texts."""

    architecture: str = "skipgram"

    pace = 1.5e-8

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.architecture not in ARCHITECTURES:
            raise unknown("architecture", str(self.architecture), ARCHITECTURES)

    def train(self, tokens: Tokens, seed: int) -> VectorTable:
        tokens, random = self.frequent(tokens), np.random.default_rng(seed)
        counts, skipgram = np.bincount(tokens.ids), self.architecture == "skipgram"
        inputs, outputs = (aligned_zeros(len(counts) + 2, -(-self.dim // LANES) * LANES) for _ in range(2))
        inputs[:-2, : self.dim] = (2 * random.random((len(counts), self.dim), np.float32) - 1) / self.dim
        # A word that is over the frequent share is skipped at some of its places.
        rarity = _FREQUENT_SHARE * len(tokens.ids) / counts
        chance = (np.sqrt(rarity) + rarity).astype(np.float32)
        noise = counts**_NOISE_POWER / np.sum(counts**_NOISE_POWER)
        epochs = self.passes(tokens, 9 if skipgram else 25)  # A CBOW epoch learns less, and costs less.
        rates = np.linspace(_FIRST_RATE, _LAST_RATE, epochs + 1)
        for epoch in range(epochs):
            kept = np.flatnonzero(random.random(len(tokens.ids), np.float32) < chance[tokens.ids])
            reach = random.integers(self.window, size=len(kept), dtype=np.int32) + 1
            drawn = random.multinomial(_NOISE_A_WORD * len(counts), noise)
            negatives = random.permutation(np.repeat(np.arange(len(counts), dtype=np.int32), drawn))
            ids, offsets = tokens.ids[kept].astype(np.int32), np.searchsorted(kept, tokens.offsets)
            _epoch(ids, offsets, reach, negatives, inputs, outputs, rates[epoch : epoch + 2], skipgram)
        return VectorTable(tokens.words, inputs[:-2, : self.dim].copy())


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _epoch(
    ids: np.ndarray,
    offsets: np.ndarray,
    reach: np.ndarray,
    negatives: np.ndarray,
    inputs: np.ndarray,
    outputs: np.ndarray,
    rates: np.ndarray,
    skipgram: bool,
) -> None:
    """One pass over the texts, in which each word is predicted from those within its ``reach``.

    Skip-gram predicts it from each of them in turn, and CBOW from their mean. The ``negatives`` are taken in
    order, and the learning rate falls from the first of ``rates`` to the second. Rows are whole ``LANES``
    wide, and the last two of ``inputs`` are room to work in.
    """
    width = inputs.shape[1]
    words, vectors = float32_at(inputs.ctypes.data), float32_at(outputs.ctypes.data)
    hidden, change = len(inputs) - 2, len(inputs) - 1
    targets, steps = np.empty(1 + NEGATIVES, np.int64), np.empty(1 + NEGATIVES, np.float32)
    for text in range(len(offsets) - 1):
        for at in range(offsets[text], offsets[text + 1]):
            rate = np.float32(rates[0] + (rates[1] - rates[0]) * at / len(ids))
            targets[0] = ids[at]
            for number in range(NEGATIVES):
                targets[1 + number] = negatives[(NEGATIVES * at + number) % len(negatives)]
            start, end = max(offsets[text], at - reach[at]), min(offsets[text + 1], at + reach[at] + 1)
            together = 1 if skipgram else end - start
            for first in range(start, end, together):
                if together == 1 and first == at:
                    continue
                for k in range(hidden * width, (change + 1) * width, LANES):
                    store(words, k, zeros())
                for place in range(first, first + together):
                    if place != at:
                        _add(words, hidden, np.float32(1 / max(1, together - 1)), words, ids[place], width)
                for number, target in enumerate(targets):
                    steps[number] = _dot(words, hidden, vectors, target, width)
                for number, score in enumerate(steps):
                    predicted = np.float32(1) / (np.float32(1) + np.exp(min(-score, np.float32(30))))
                    steps[number] = rate * (np.float32(number == 0) - predicted)
                for number, target in enumerate(targets):
                    if number == 0 or target != targets[0]:
                        _add(words, change, steps[number], vectors, target, width)
                        _add(vectors, target, steps[number], words, hidden, width)
                for place in range(first, first + together):
                    if place != at:
                        _add(words, ids[place], np.float32(1), words, change, width)


@njit(inline="always")
def _add(matrix: Any, row: Any, factor: np.float32, other: Any, other_row: Any, width: int) -> None:
    """``matrix[row] += factor * other[other_row]``, for pointers."""
    for k in range(0, width, LANES):
        total = add_scaled(load(matrix, row * width + k), factor, load(other, other_row * width + k))
        store(matrix, row * width + k, total)


@njit(inline="always")
def _dot(matrix: Any, row: int, other: Any, other_row: Any, width: int) -> np.float32:
    """``matrix[row] @ other[other_row]``, for pointers."""
    total = zeros()
    for k in range(0, width, LANES):
        total = add_product(total, load(matrix, row * width + k), load(other, other_row * width + k))
    return sum_of(total)
