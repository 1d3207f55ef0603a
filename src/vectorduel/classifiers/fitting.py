"""One way to fit any classifier, ours or a user's, on a ``Features``, and to make a model's head of it."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import ComplementNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import Pipeline
from sklearn.svm import LinearSVC
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.validation import has_fit_parameter

from vectorduel.classifiers.estimators import FittedClassifier, one_openmp_thread
from vectorduel.classifiers.heads import SURE, Head, Linear, PerLabel
from vectorduel.classifiers.linear import LinearClassifier
from vectorduel.classifiers.logistic import Logistic
from vectorduel.classifiers.network import HiddenLayers
from vectorduel.classifiers.own import (
    THRESHOLDED,
    for_one_label,
    is_stock,
    with_codes,
    with_own_rule,
)
from vectorduel.classifiers.ridge import Ridge
from vectorduel.classifiers.svm import LinearSVM
from vectorduel.features.matrix import Features

_LINEAR = (LinearSVM, Logistic, LinearSVC, LogisticRegression)
# liblinear has one random generator for the process, so fits at once would not repeat.
_liblinear = threading.Lock()


def fit_head(
    estimator: BaseEstimator, features: Features, y: np.ndarray, classes: Sequence[str], *, balanced: bool
) -> Head:
    """Fit on positions in ``classes``, or on a column of flags for each, and keep what predicting needs."""
    n_classes = len(classes)
    is_ours = isinstance(estimator, LinearClassifier) and not isinstance(estimator.class_weight, dict)
    if is_ours:  # These solve all labels at once.
        return as_head(fit_classifier(estimator, features, y, balanced=balanced), n_classes)
    if y.ndim == 1:
        estimator, codes = with_codes(estimator, classes, y)
        head = as_head(fit_classifier(estimator, features, codes[y], balanced=balanced), n_classes)
        position = {code: at for at, code in enumerate(codes.tolist())}
        return replace(head, seen=np.array([position[code] for code in head.seen.tolist()]))
    heads: list[Head | float] = []
    for label, flags in zip(classes, y.T, strict=True):
        if flags.all() or not flags.any():
            heads.append(SURE if flags[0] else -SURE)
        else:
            binary = for_one_label(estimator, classes, label)
            heads.append(as_head(fit_classifier(binary, features, flags.astype(int), balanced=balanced), 2))
    return PerLabel(n_classes, np.arange(n_classes), tuple(heads))


def fit_classifier(
    estimator: BaseEstimator, features: Features, y: np.ndarray, *, balanced: bool
) -> BaseEstimator:
    """Fit in place. ``balanced`` weights each class by the inverse of its size.

    Any estimator but ours gets copies of the features and of ``y``, which other trials read too.
    """
    parameter = _balance(estimator) if balanced else None
    weights = {parameter: compute_sample_weight("balanced", y)} if parameter else {}
    liblinear = isinstance(estimator, LinearSVC) or getattr(estimator, "solver", None) == "liblinear"
    with _liblinear if liblinear else nullcontext(), one_openmp_thread():
        matrix = features if isinstance(estimator, LinearClassifier) else features.matrix(copy=True)
        estimator.fit(matrix, y.copy(), **weights)
    return estimator


def _balance(estimator: BaseEstimator) -> str | None:
    """Set ``class_weight``, or else return the parameter of ``fit`` that takes the rows' weights.

    A ``class_weight`` or a threshold that the user chose stands. So does an estimator that takes no weights,
    such as nearest neighbours.
    """
    if isinstance(estimator, (FrozenEstimator, *THRESHOLDED)):
        return None
    if isinstance(estimator, Pipeline):
        name, last = estimator.steps[-1]
        return (parameter := _balance(last)) and f"{name}__{parameter}"
    settings = estimator.get_params(deep=False)
    if "class_weight" in settings:
        estimator.set_params(class_weight=settings["class_weight"] or "balanced")
        return None
    if any(key.endswith("class_weight") and value for key, value in estimator.get_params().items()):
        return None
    if has_fit_parameter(estimator, "sample_weight"):
        return "sample_weight"
    if is_stock(estimator):  # A search, one-against-rest or a vote.
        inner = [settings.get("estimator"), *(member for _, member in settings.get("estimators", ()))]
        for member in inner:
            if isinstance(member, BaseEstimator):
                _balance(member)
    return None


def as_head(estimator: BaseEstimator, n_classes: int) -> Head:
    """A fitted classifier as a model keeps it. Of a linear one, only the weights stay."""
    if type(estimator) in _LINEAR:
        return Linear.of(n_classes, estimator.classes_, estimator.coef_, estimator.intercept_)
    if type(estimator) is Ridge:
        scale = estimator.scale_
        return Linear.of(n_classes, estimator.classes_, scale * estimator.coef_, scale * estimator.intercept_)
    if type(estimator) is ComplementNB:
        return Linear.of_naive_bayes(n_classes, estimator.classes_, estimator.feature_log_prob_)
    if type(estimator) is MLPClassifier and estimator.activation == "relu":
        weights = tuple(np.ascontiguousarray(layer, np.float32) for layer in estimator.coefs_)
        intercepts = tuple(layer.astype(np.float32) for layer in estimator.intercepts_)
        return HiddenLayers(n_classes, estimator.classes_, weights, intercepts)
    return with_own_rule(FittedClassifier(n_classes, np.asarray(estimator.classes_), estimator))
