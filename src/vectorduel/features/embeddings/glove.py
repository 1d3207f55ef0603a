"""GloVe: weighted least squares on the logarithms of co-occurrence counts."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import sparse

from vectorduel.features.embeddings.table import VectorTable
from vectorduel.features.embeddings.training import Trainer
from vectorduel.features.text.tokenizer import Tokens

_X_MAX = 10.0
_ALPHA = 0.75
_LEARNING_RATE = 0.15


@dataclass(frozen=True)
class GloVe(Trainer):
    """GloVe, trained on your texts.

    AdaGrad minimises the sum of ``f(X[i, j]) * (w[i] . c[j] + b[i] + d[j] - log X[i, j]) ** 2`` over the
    pairs that co-occur, where ``f(x) = min(1, x / 10) ** 0.75``. Word i's vector is ``w[i] + c[i]``.
    The window, the cut-off of 10 and the step were chosen on AG News and BBC News.
    """

    window: int = 20  # On a small corpus, wider windows classify better than the 10 of the GloVe paper.

    def train(self, tokens: Tokens, seed: int) -> VectorTable:
        return self.train_with_losses(tokens, seed)[0]

    def train_with_losses(self, tokens: Tokens, seed: int) -> tuple[VectorTable, list[float]]:
        """The vectors, and the mean weighted squared error in each epoch."""
        tokens = self.frequent(tokens)
        counts = cooccurrences(tokens, self.window)
        random = np.random.default_rng(seed)
        # Words, then contexts. The last column is the bias.
        words, contexts = (random.random((2, len(tokens.words), self.dim + 1), np.float32) - 0.5) / self.dim
        squares = np.ones((2, len(tokens.words), 2), np.float32)
        rows = np.repeat(np.arange(len(tokens.words), dtype=np.int32), np.diff(counts.indptr))
        order = random.permutation(counts.nnz)
        rows, columns, values = rows[order], counts.indices[order], counts.data[order]
        del counts, order
        targets, weights = np.log(values), np.minimum(values / _X_MAX, 1) ** _ALPHA
        losses = [
            _epoch(rows, columns, targets, weights, words, contexts, squares) / max(1, len(rows))
            for _ in range(self.passes(tokens, 10))
        ]
        return VectorTable(tokens.words, (words + contexts)[:, :-1]), losses


def cooccurrences(tokens: Tokens, window: int) -> sparse.csr_array:
    """``X[i, j]`` sums 1 / distance over the places where word j is within ``window`` tokens of word i.

    It goes one distance at a time, so that memory follows the distinct pairs, not their occurrences.
    """
    shape = (len(tokens.words),) * 2
    document = np.repeat(np.arange(len(tokens), dtype=np.int32), np.diff(tokens.offsets))
    forward = sparse.csr_array(shape, dtype=np.float32)
    for distance in range(1, min(window, len(document)) + 1):
        together = document[:-distance] == document[distance:]
        pairs = tokens.ids[:-distance][together], tokens.ids[distance:][together]
        forward += sparse.csr_array((np.ones(len(pairs[0]), np.float32), pairs), shape) / np.float32(distance)
    return sparse.csr_array(forward + forward.T, dtype=np.float32)


@njit(nogil=True, cache=True, fastmath=True, error_model="numpy")
def _epoch(
    rows: np.ndarray,
    columns: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    words: np.ndarray,
    contexts: np.ndarray,
    squares: np.ndarray,
) -> float:
    """One pass over the pairs. Returns their summed loss.

    ``squares`` has AdaGrad's running sums: for each vector one that its coordinates share, and one for its
    bias. That halves the memory traffic, and leaves no square root in the inner loop.
    """
    dim = words.shape[1] - 1
    rate = np.float32(_LEARNING_RATE)
    loss = 0.0
    for pair in range(len(rows)):
        i, j = rows[pair], columns[pair]
        dot = word_norm = context_norm = np.float32(0)
        for k in range(dim):
            dot += words[i, k] * contexts[j, k]
            word_norm += words[i, k] * words[i, k]
            context_norm += contexts[j, k] * contexts[j, k]
        error = dot + words[i, dim] + contexts[j, dim] - targets[pair]
        gradient = weights[pair] * error
        loss += gradient * error
        squared = gradient * gradient
        squares[0, i, 0] += squared * context_norm / np.float32(dim)
        squares[1, j, 0] += squared * word_norm / np.float32(dim)
        squares[0, i, 1] += squared
        squares[1, j, 1] += squared
        word_step = rate * gradient / np.sqrt(squares[0, i, 0])
        context_step = rate * gradient / np.sqrt(squares[1, j, 0])
        for k in range(dim):
            word, context = words[i, k], contexts[j, k]
            words[i, k] = word - word_step * context
            contexts[j, k] = context - context_step * word
        words[i, dim] -= rate * gradient / np.sqrt(squares[0, i, 1])
        contexts[j, dim] -= rate * gradient / np.sqrt(squares[1, j, 1])
    return loss
