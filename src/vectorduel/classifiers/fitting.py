"""One way to fit any classifier, ours or a user's, on a ``Features``, and to make a model's head of it."""

import threading
from contextlib import nullcontext
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import ComplementNB
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from vectorduel.classifiers.estimators import FittedClassifier, one_openmp_thread
from vectorduel.classifiers.heads import Head, Linear
from vectorduel.classifiers.linear import LinearClassifier
from vectorduel.classifiers.logistic import Logistic
from vectorduel.classifiers.ridge import Ridge
from vectorduel.classifiers.svm import LinearSVM
from vectorduel.features.matrix import Features

_LINEAR = (LinearSVM, Logistic, LinearSVC, LogisticRegression)
# It has one random generator for the process, so fits at once would not repeat.
_liblinear = threading.Lock()


def fit_classifier(estimator: Any, features: Features, y: np.ndarray, *, balanced: bool) -> Any:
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


def as_head(estimator: Any, n_classes: int) -> Head:
    """A fitted classifier as a model keeps it. Of a linear one, only the weights stay."""
    if type(estimator) in _LINEAR:
        return Linear.of(n_classes, estimator.classes_, estimator.coef_, estimator.intercept_)
    if type(estimator) is Ridge:
        scale = estimator.scale_
        return Linear.of(n_classes, estimator.classes_, scale * estimator.coef_, scale * estimator.intercept_)
    if type(estimator) is ComplementNB:
        return Linear.of_naive_bayes(n_classes, estimator.classes_, estimator.feature_log_prob_)
    return FittedClassifier(n_classes, estimator.classes_, estimator)
