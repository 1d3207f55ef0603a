"""Fitted classifiers that stay scikit-learn objects: trees, and users' own. They are stored by skops."""

from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from vectorduel.classifiers.heads import LEAST_PROBABILITY, Head
from vectorduel.features.matrix import Features


@dataclass(frozen=True, eq=False)
class FittedClassifier(Head):
    """``seen`` has the position of each of the estimator's ``classes_``."""

    estimator: Any
    follows_predict: bool = False
    """Whether the estimator's ``predict`` has the last word, as it may not go by the highest score."""
    method: str | None = None
    """The method whose scores a threshold of two classes applies to."""
    cut: float = 0.0
    """That threshold, as a margin or as log odds of the second class."""

    def _scores(self, features: Features) -> np.ndarray:
        estimator = self.estimator
        offered = (name for name in ("decision_function", "predict_proba") if hasattr(estimator, name))
        method = self.method or next(offered, None)
        if method is None:
            return self._predicted(features).astype(np.float32)
        with one_openmp_thread():
            scores = np.asarray(getattr(estimator, method)(features.matrix(copy=True)))
        scores = scores.reshape(features.shape[0], -1)
        if method == "predict_proba":
            scores = np.log(np.maximum(scores, LEAST_PROBABILITY))
        if not self.follows_predict:
            return scores
        if scores.shape[1] < len(self.seen):
            scores = np.hstack([-scores, scores]) / 2
        scores = scores.astype(np.float32)
        scores[:, -1] -= self.cut
        predicted = self._predicted(features)
        rival = np.where(predicted, -np.inf, scores).max(axis=1, keepdims=True)
        return np.where(predicted & (scores <= rival), rival + 1e-5 * (1 + abs(rival)), scores)

    def _predicted(self, features: Features) -> np.ndarray:
        """Rows x ``seen``: true for the class that the estimator predicts."""
        with one_openmp_thread():
            predictions = np.asarray(self.estimator.predict(features.matrix(copy=True)))
        return predictions.reshape(-1, 1) == np.asarray(self.estimator.classes_)


def one_openmp_thread() -> AbstractContextManager[object]:
    """Histogram boosting would take every core, although a comparison already has a step on each."""
    return _openmp().limit(limits=1)


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
