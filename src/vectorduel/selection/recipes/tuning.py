"""Fitting a classifier on features, with settings that are chosen inside the training rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, clone

from vectorduel.classifiers.fitting import fit_head
from vectorduel.classifiers.heads import Head
from vectorduel.classifiers.ordinal import fit_ordinal
from vectorduel.classifiers.svm import LinearSVM
from vectorduel.features.matrix import Features
from vectorduel.task.target import Target


@dataclass(frozen=True)
class Training:
    """How a head is trained."""

    estimator: BaseEstimator
    grid: Sequence[Mapping[str, Any]]
    """The estimator's settings to choose from."""
    balanced: bool
    metric: str | None
    """The metric for tuning. None if nothing is tuned, so that a run with another metric reuses the fits."""
    ordinal: bool = False

    def choose(
        self, variants: Sequence[Features], target: Target, y: np.ndarray, inner: np.ndarray | None
    ) -> tuple[int, Mapping[str, Any]]:
        """The position of the best variant of the features, and the best settings for it."""
        if inner is None:
            return 0, self.grid[0]
        table = np.array([self._inner_scores(features, target, y, inner) for features in variants])
        variant, best = divmod(int(np.nan_to_num(table).argmax()), len(self.grid))
        return variant, self.grid[best]

    def fit(self, features: Features, target: Target, y: np.ndarray, settings: Mapping[str, Any]) -> Head:
        return self._head(clone(self.estimator), settings, features, target, y)

    def _head(
        self,
        estimator: BaseEstimator,
        settings: Mapping[str, Any],
        features: Features,
        target: Target,
        y: np.ndarray,
    ) -> Head:
        estimator.set_params(**settings)  # A frozen one returns None, not itself.
        if self.ordinal:
            return fit_ordinal(estimator, features, y, len(target.classes), balanced=self.balanced)
        if not (is_whole := target.is_whole(y)).all():
            # A row with only an upper level trains the leaf below it that the other rows make likeliest.
            whole, partial, y = np.flatnonzero(is_whole), np.flatnonzero(~is_whole), y.copy()
            first = fit_head(
                clone(estimator), features[whole], y[whole], target.classes, balanced=self.balanced
            )
            y[partial] = target.completed(y[partial], first.scores(features[partial]))
        return fit_head(estimator, features, y, target.classes, balanced=self.balanced)

    def _inner_scores(
        self, features: Features, target: Target, y: np.ndarray, inner: np.ndarray
    ) -> list[float]:
        """The metric for each item of the grid, over the pooled inner folds."""
        scores = np.empty((len(self.grid), len(y), len(target.classes)), np.float32)
        for fold in np.unique(inner):
            train, test = np.flatnonzero(inner != fold), np.flatnonzero(inner == fold)
            on_train, on_test, estimator = features[train], features[test], clone(self.estimator)
            if isinstance(estimator, LinearSVM):
                estimator.set_params(warm_start=True)
            for number, settings in enumerate(self.grid):
                head = self._head(estimator, settings, on_train, target, y[train])
                scores[number, test] = head.scores(on_test)
        assert self.metric
        margins = (target.margins_out_of_fold(raw, y, inner, self.metric) for raw in scores)
        whole = target.is_whole(y)
        return [target.score(self.metric, y[whole], by_setting[whole]) for by_setting in margins]
