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
    estimator: Any

    def _scores(self, features: Features) -> np.ndarray:
        estimator, matrix = self.estimator, features.matrix()
        with one_openmp_thread():
            if hasattr(estimator, "decision_function"):
                return np.asarray(estimator.decision_function(matrix)).reshape(matrix.shape[0], -1)
            if hasattr(estimator, "predict_proba"):
                return np.log(np.maximum(estimator.predict_proba(matrix), LEAST_PROBABILITY))
            return (np.asarray(estimator.predict(matrix))[:, None] == self.seen).astype(np.float32)


def one_openmp_thread() -> AbstractContextManager[object]:
    """Histogram boosting would take every core, although a comparison already has a step on each."""
    return _openmp().limit(limits=1)


@cache
def _openmp() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="openmp")
