"""Fitting any classifier to several labels a text, as one problem of two classes for each label."""

from typing import Any

import numpy as np
from sklearn.base import clone

from vectorduel.classifiers.fitting import as_head, fit_classifier
from vectorduel.classifiers.heads import Head
from vectorduel.classifiers.linear import LinearClassifier
from vectorduel.classifiers.per_label_fitted import SURE, PerLabel
from vectorduel.features.matrix import Features


def fit_per_label(estimator: Any, features: Features, y: np.ndarray, *, balanced: bool) -> Head:
    """``y`` has a column of flags for each label."""
    n_labels = y.shape[1]
    if isinstance(estimator, LinearClassifier):  # These solve all labels at once.
        return as_head(fit_classifier(estimator, features, y, balanced=balanced), n_labels)
    heads: list[Head | float] = []
    for flags in y.T:
        if flags.all() or not flags.any():
            heads.append(SURE if flags[0] else -SURE)
        else:
            fitted = fit_classifier(clone(estimator), features, flags.astype(int), balanced=balanced)
            heads.append(as_head(fitted, 2))
    return PerLabel(n_labels, np.arange(n_labels), tuple(heads))
