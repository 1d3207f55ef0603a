"""A linear head from the vectors of class names, texts without labels, and any texts with labels."""

import numpy as np
from sklearn.linear_model import Ridge

from vectorduel.classifiers.heads import Linear
from vectorduel.features.matrix import unit_rows

_ROUNDS = 3
_LABEL_PULL = 0.3
"""How much one labelled text counts in its class's anchor, where the name counts 1."""
_TEXTS_A_GUESS = 3
"""Without labels, so many guesses weigh as much as the penalty of the regression."""


def fit_self_trained(anchors: np.ndarray, texts: np.ndarray, y: np.ndarray, weight: float) -> Linear:
    """Ridge regression on the labels, and on a guess for each other text. All classes weigh the same.

    ``anchors`` has a vector for each class, and ``y`` the labels of the first of ``texts``. The guesses for
    a class together count as ``weight`` labelled texts. Each anchor is a guess too, so no class is lost.
    """
    n_classes = len(anchors)
    guessed = np.concatenate([guesses(anchors, texts, y)[len(y) :], np.arange(n_classes)])
    placed = anchors - anchors.mean(axis=0) + texts.mean(axis=0)
    weight = weight if len(y) else len(guessed) / n_classes / _TEXTS_A_GUESS
    weights = np.concatenate([_shares(y) * len(y) / max(len(set(y)), 1), _shares(guessed) * weight])
    flags = np.concatenate([y, guessed])[:, None] == np.arange(n_classes)
    ridge = Ridge(solver="cholesky").fit(np.vstack([texts, placed]), flags.astype(np.float32), weights)
    return Linear.of(n_classes, np.arange(n_classes), ridge.coef_, ridge.intercept_)


def guesses(anchors: np.ndarray, texts: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each text's nearest centre. A centre moves halfway from its anchor to the texts that it claims.

    Both sides lose their mean first: what all texts share, or all names, tells no class from another.
    """
    texts = unit_rows(texts - texts.mean(axis=0))

    def sums(labels: np.ndarray) -> np.ndarray:
        totals = np.zeros_like(anchors)
        np.add.at(totals, labels, texts[: len(labels)])
        return totals

    start = centres = unit_rows(unit_rows(anchors - anchors.mean(axis=0)) + _LABEL_PULL * sums(y))
    for _ in range(_ROUNDS):
        centres = unit_rows(start + unit_rows(sums((texts @ centres.T).argmax(axis=1))))
    return (texts @ centres.T).argmax(axis=1)


def _shares(y: np.ndarray) -> np.ndarray:
    """Each row's share of its class."""
    return 1 / np.bincount(y)[y]
