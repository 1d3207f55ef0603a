"""A two-sample test of the shares of all words together, for a shift that no single word shows.

It is Chen and Qin's test of two means in many dimensions. One side is known by its counts alone, so the
statistic's spread and skew are measured on the other: where nothing has changed, the two are alike.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtrc

_RARE = 0.002
"""A word weighs the inverse of its share of the texts, with this added."""
_PAIRED = 400
"""The spread is measured on all pairs of this many texts."""
_BATCH = 500
"""More texts than this do not make a change surer, so that a trivial one stays unseen in a large file."""
_LEAST_TEXTS = 50


@dataclass(frozen=True)
class Shift:
    p_value: float
    size: float
    """The share of the texts that carry it, by how unevenly they add to it."""
    by_word: np.ndarray
    """What each column adds."""


def shift_in_wording(holds: sparse.csr_array, usual: np.ndarray, absent: np.ndarray, m: int) -> Shift:
    """``holds`` marks the words of each new text, and ``usual`` counts them among ``m`` labelled texts.

    ``absent`` has the counts of the labelled texts' other words.
    """
    n, columns = holds.shape
    if min(n, m) < _LEAST_TEXTS:  # The spread itself would be a guess.
        return Shift(1.0, 0.0, np.zeros(columns))
    old = np.concatenate([usual, absent]).astype(float)
    new = np.bincount(holds.indices, minlength=len(old)).astype(float)
    weights = (old + new > 1) / ((old + new) / (n + m) + _RARE)
    # The squared distance of the means, without the pairs of a text with itself, which would bias it.
    terms = weights * (new * (new - 1) / n / (n - 1) + old * (old - 1) / m / (m - 1) - 2 * new * old / n / m)
    distance, weights = terms.sum(), weights[:columns]
    square, cube = _traces(holds[:_PAIRED], weights)
    if distance <= 0 or square <= 0:
        return Shift(1.0, 0.0, terms[:columns])

    deviate = distance / np.sqrt(2 * square) / (1 / min(n, _BATCH) + 1 / m)
    freedom = np.clip(square**3 / max(cube, 1e-9) ** 2, 1, 1e6)
    p_value = chdtrc(freedom, freedom + deviate * np.sqrt(2 * freedom))
    # Each text's lean towards the other new texts, from the labelled texts' mean.
    own, rest, mean = holds @ weights, new[:columns] / (n - 1), usual / m
    by_text = holds @ (weights * (rest - mean * (1 - 1 / (n - 1)))) - own / (n - 1)
    uneven = max(by_text.var() - square * (1 / n + 1 / m), 0)
    return Shift(float(p_value), float(distance**2 / (distance**2 + uneven)), terms[:columns])


def _traces(holds: sparse.csr_array, weights: np.ndarray) -> tuple[float, float]:
    """Those of the square and the cube of the weighted words' covariance, from pairs of different texts."""
    gram, k = (holds.multiply(weights).tocsr() @ holds.T).toarray(), holds.shape[0]
    np.fill_diagonal(gram, 0)
    means = gram.sum(axis=1) / (k - 2)
    gram += means.sum() / (k - 1) - means - means[:, None]
    np.fill_diagonal(gram, 0)
    return float((gram**2).sum() / k / (k - 3)), float((gram @ gram * gram).sum() / k / (k - 1) / (k - 2))
