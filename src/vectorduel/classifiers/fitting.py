"""One way to fit any classifier, ours or a user's, on a ``Features``, and to make a model's head of it."""

import threading
from contextlib import nullcontext

import numpy as np
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import ComplementNB
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from vectorduel.classifiers.estimators import FittedClassifier, one_openmp_thread
from vectorduel.classifiers.heads import SURE, Head, Linear, PerLabel
from vectorduel.classifiers.linear import LinearClassifier
from vectorduel.classifiers.logistic import Logistic
from vectorduel.classifiers.ridge import Ridge
from vectorduel.classifiers.svm import LinearSVM
from vectorduel.features.matrix import Features

_LINEAR = (LinearSVM, Logistic, LinearSVC, LogisticRegression)
# liblinear has one random generator for the process, so fits at once would not repeat.
_liblinear = threading.Lock()


def fit_head(
    estimator: BaseEstimator, features: Features, y: np.ndarray, n_classes: int, *, balanced: bool
) -> Head:
    """Fit on class positions, or on a column of flags for each label, and keep what predicting needs."""
    if y.ndim == 1 or isinstance(estimator, LinearClassifier):  # Ours solve all labels at once.
        return as_head(fit_classifier(estimator, features, y, balanced=balanced), n_classes)
    heads: list[Head | float] = []
    for flags in y.T:
        if flags.all() or not flags.any():
            heads.append(SURE if flags[0] else -SURE)
        else:
            heads.append(fit_head(clone(estimator), features, flags.astype(int), 2, balanced=balanced))
    return PerLabel(n_classes, np.arange(n_classes), tuple(heads))


def fit_classifier(
    estimator: BaseEstimator, features: Features, y: np.ndarray, *, balanced: bool
) -> BaseEstimator:
    """Fit in place. ``balanced`` weights each class by the inverse of its size.

    That goes through ``class_weight``, unless it is set already, or else through ``sample_weight``.
    An estimator that takes neither, such as nearest neighbours, is fitted as it is.
    """
    weights = {}
    if balanced:
        settings = estimator.get_params(deep=False)
        if "class_weight" in settings:
            estimator.set_params(class_weight=settings["class_weight"] or "balanced")
        elif has_fit_parameter(estimator, "sample_weight"):
            weights["sample_weight"] = compute_sample_weight("balanced", y)
    liblinear = isinstance(estimator, LinearSVC) or getattr(estimator, "solver", None) == "liblinear"
    with _liblinear if liblinear else nullcontext(), one_openmp_thread():
        estimator.fit(
            features if isinstance(estimator, LinearClassifier) else features.matrix(), y, **weights
        )
    return estimator


def as_head(estimator: BaseEstimator, n_classes: int) -> Head:
    """A fitted classifier as a model keeps it. Of a linear one, only the weights stay."""
    if type(estimator) in _LINEAR:
        return Linear.of(n_classes, estimator.classes_, estimator.coef_, estimator.intercept_)
    if type(estimator) is Ridge:
        scale = estimator.scale_
        return Linear.of(n_classes, estimator.classes_, scale * estimator.coef_, scale * estimator.intercept_)
    if type(estimator) is ComplementNB:
        return Linear.of_naive_bayes(n_classes, estimator.classes_, estimator.feature_log_prob_)
    return FittedClassifier(n_classes, estimator.classes_, estimator)
