"""A row cap for one slow classifier, so that it shares features and test rows with the others."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, clone


class RowCapped(ClassifierMixin, BaseEstimator):
    """Fits ``estimator`` on at most ``rows`` of the training rows, drawn at random."""

    def __init__(self, estimator: BaseEstimator, rows: int, random_state: int = 0) -> None:
        self.estimator = estimator
        self.rows = rows
        self.random_state = random_state

    def fit(self, X: Any, y: np.ndarray) -> Self:
        kept = np.sort(np.random.default_rng(self.random_state).permutation(len(y))[: self.rows])
        self.estimator_ = clone(self.estimator).fit(X[kept], y[kept])
        self.classes_ = self.estimator_.classes_
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        return self.estimator_.predict_proba(X)
