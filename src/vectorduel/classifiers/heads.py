"""A fitted classifier as plain data, which turns features into a score for each class."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from vectorduel.features.matrix import Features

Weights: TypeAlias = np.ndarray | sparse.sparray

LEAST_PROBABILITY = 1e-7
SURE = 3.0
"""The size of the score of a label that all training rows had, or none."""


@dataclass(frozen=True, eq=False)
class Head(ABC):
    """A fitted classifier, as a model keeps it."""

    n_classes: int
    seen: np.ndarray
    """The positions of the classes that it was trained on."""

    def scores(self, features: Features) -> np.ndarray:
        """Finite float32 margins or log-probabilities, rows x classes. A class not ``seen`` is lowest."""
        seen = self._scores(features)
        if seen.shape[1] < len(self.seen):  # One margin serves two classes.
            seen = np.hstack([-seen, seen]) / 2
        lowest = seen.min(axis=1, keepdims=True)
        scores = np.empty((len(seen), self.n_classes), np.float32)
        scores[:] = lowest - 1 - np.abs(lowest)
        scores[:, self.seen] = seen
        return scores

    def weights_between(self, first: int, second: int | None) -> np.ndarray | None:
        """The weights of the first class's lead over the second, or of its own score, if that is linear."""
        return None

    def is_clipped(self, score: float) -> bool:
        """Whether the score lies at a limit, so that the weights do not add up to it."""
        return False

    @abstractmethod
    def _scores(self, features: Features) -> np.ndarray:
        """A column for each class in ``seen``, or a single one for the second of two."""


@dataclass(frozen=True, eq=False)
class Linear(Head):
    """Scores that are ``features @ weights + intercepts``."""

    weights: np.ndarray
    """A row for each feature. Pruned weights are the values of a CSR array of that shape."""
    intercepts: np.ndarray
    log_probabilities: bool = False
    """Whether the scores go through a log-softmax, as those of naive Bayes do."""
    pruned: tuple[np.ndarray, np.ndarray] | None = None
    """That array's ``indices`` and ``indptr``."""
    clipped: bool = True
    """Whether log-probabilities stop at ``LEAST_PROBABILITY``, as in models of format 1 and 2."""

    @classmethod
    def of(cls, n_classes: int, seen: np.ndarray, coef: Weights, intercept: np.ndarray | float) -> Self:
        """From the ``classes_``, ``coef_`` and ``intercept_`` of a linear classifier."""
        intercepts = np.zeros(coef.shape[0], np.float32) + np.asarray(intercept, np.float32)
        if sparse.issparse(coef):
            kept = sparse.csr_array(coef.T, dtype=np.float32)
            return cls(n_classes, seen, kept.data, intercepts, pruned=(kept.indices, kept.indptr))
        return cls(n_classes, seen, np.ascontiguousarray(coef.T, np.float32), intercepts)

    @classmethod
    def of_naive_bayes(
        cls, n_classes: int, seen: np.ndarray, log_probabilities: np.ndarray, clipped: bool = False
    ) -> Self:
        centred = log_probabilities - log_probabilities.mean(axis=0)  # The same softmax, in fewer digits.
        weights = np.ascontiguousarray(centred.T, np.float32)
        return cls(
            n_classes, seen, weights, np.zeros(len(seen), np.float32), log_probabilities=True, clipped=clipped
        )

    def weights_between(self, first: int, second: int | None) -> np.ndarray | None:
        seen = self.seen.tolist()
        if second is None:
            return self.matrix() @ (self.seen == first).astype(np.float32)
        if first not in seen or second not in seen:
            return None
        lead = np.zeros(len(seen), np.float32)
        lead[seen.index(first)] += 1
        lead[seen.index(second)] -= 1
        return self.matrix() @ (lead if len(self.intercepts) == len(seen) else lead[1:])

    def is_clipped(self, score: float) -> bool:
        return self.log_probabilities and self.clipped and score < np.log(LEAST_PROBABILITY) + 1e-4

    def matrix(self) -> Weights:
        if self.pruned is None:
            return self.weights
        indices, indptr = self.pruned
        return sparse.csr_array((self.weights, indices, indptr), (len(indptr) - 1, len(self.intercepts)))

    def _scores(self, features: Features) -> np.ndarray:
        scores = product(features, self.matrix()) + self.intercepts
        if not self.log_probabilities:
            return scores
        scores = scores.astype(np.float64)
        scores -= np.logaddexp.reduce(scores, axis=1, keepdims=True)
        return np.maximum(scores, np.log(LEAST_PROBABILITY)) if self.clipped else scores


@dataclass(frozen=True, eq=False)
class PerLabel(Head):
    """Several labels a text, from a classifier that can only tell two classes apart."""

    heads: tuple[Head | float, ...]
    """For each label, a head of two classes, without it and with it, or else a score for every text."""

    def _scores(self, features: Features) -> np.ndarray:
        scores = np.empty((features.shape[0], len(self.heads)), np.float32)
        for label, head in enumerate(self.heads):
            scores[:, label] = np.diff(head.scores(features))[:, 0] if isinstance(head, Head) else head
        return scores


def product(features: Features, weights: Weights) -> np.ndarray:
    """``features @ weights``, also for pruned weights, which are sparse only beside a CSR part."""
    if not sparse.issparse(weights):
        return features @ weights
    scores, start = np.zeros((features.shape[0], weights.shape[1]), np.float32), 0
    for part in features.parts:
        own: sparse.csr_array = weights[start : (start := start + part.shape[1])]
        if sparse.issparse(part) and part.format == "csr":
            scores += (part @ own).toarray()
        else:
            scores += Features((part,)) @ own.toarray()
    return scores
