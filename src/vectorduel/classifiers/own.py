"""A user's own scikit-learn classifier: the classes that its settings name, and the rule that it decides by.

Classifiers are fitted on the classes' positions in scikit-learn's order, which every library accepts. So a
setting that names a class is translated to its position first.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import logit
from sklearn.base import BaseEstimator, clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import Pipeline

from vectorduel.classifiers.estimators import FittedClassifier
from vectorduel.data.cells import cell
from vectorduel.utils.errors import InputError, unknown

THRESHOLDED = (FixedThresholdClassifier, TunedThresholdClassifierCV)


def with_codes(
    estimator: BaseEstimator, classes: Sequence[str], y: np.ndarray
) -> tuple[BaseEstimator, np.ndarray]:
    """The estimator to fit, and the code that it is given for each of ``classes``."""
    if (labels := _frozen_labels(estimator, classes)) is not None:
        return estimator, labels
    are_numbers = all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in classes)
    ordered = sorted(classes, key=float) if are_numbers else list(classes)
    position = {name: at for at, name in enumerate(ordered)}
    codes = np.array([position[name] for name in classes])
    return _with_positions(estimator, ordered, codes[y]), codes


def _with_positions(estimator: BaseEstimator, classes: Sequence[str], y: np.ndarray) -> BaseEstimator:
    """The estimator, with positions in each ``class_weight``, ``pos_label`` and ``constant`` inside it."""

    def position(label: object) -> int:
        if cell(label) not in classes:
            raise unknown("class", cell(label), classes)
        return classes.index(cell(label))

    def translated(key: str, value: Any) -> Any:
        name = key.rpartition("__")[2]
        if name == "class_weight" and isinstance(value, Mapping):
            weights = {position(label): weight for label, weight in value.items()}
            return {at: weight for at, weight in weights.items() if at in y}  # A fold may lack a class.
        if name in ("pos_label", "constant") and value is not None:
            return position(value)
        if name == "scoring" and (label := _scorers_label(value)) is not None:
            scorer = copy(value)
            scorer._kwargs = value._kwargs | {"pos_label": position(label)}
            return scorer
        return translated_grid(value) if name in ("param_grid", "param_distributions") else value

    def translated_grid(grid: Any) -> Any:
        if not isinstance(grid, Mapping):
            return list(map(translated_grid, grid))
        listed = {key: values for key, values in grid.items() if isinstance(values, list | tuple)}
        return {**grid, **{key: [translated(key, value) for value in listed[key]] for key in listed}}

    return _with_settings(estimator, translated)


def for_one_label(estimator: BaseEstimator, classes: Sequence[str], label: str) -> BaseEstimator:
    """A copy of the estimator to tell one of several labels from its absence, which are 1 and 0.

    A ``class_weight`` for 0 and 1 holds for every label. One by name weighs the texts that have that label.
    """

    def translated(key: str, value: Any) -> Any:
        if not key.endswith("class_weight") or not isinstance(value, Mapping) or value.keys() <= {0, 1}:
            return value
        weights = {cell(name): weight for name, weight in value.items()}
        for name in weights.keys() - set(classes):
            raise unknown("class", name, classes)
        return {0: 1, 1: weights.get(label, 1)}

    return _with_settings(clone(estimator), translated)


def _frozen_labels(estimator: BaseEstimator, classes: Sequence[str]) -> np.ndarray | None:
    """The labels by which a frozen classifier inside ``estimator`` knows ``classes``, if there is one."""
    parts = [estimator, *estimator.get_params().values()]
    frozen = [part for part in parts if isinstance(part, FrozenEstimator) and is_classifier(part)]
    if not frozen:
        return None
    known = {cell(label): label for label in frozen[0].classes_}
    if known.keys() != set(classes):
        raise InputError(
            f"The frozen classifier knows the classes {sorted(known)}, and the data has {list(classes)}. "
            "Fit it on labels like the data's."
        )
    return np.array([known[name] for name in classes])


def with_own_rule(head: FittedClassifier) -> FittedClassifier:
    """The head, made to answer as ``predict`` does where that may not go by the highest score."""
    deciding = head.estimator
    while isinstance(deciding, Pipeline | FrozenEstimator) or hasattr(deciding, "best_estimator_"):
        if isinstance(deciding, FrozenEstimator):
            deciding = deciding.estimator
        else:
            deciding = deciding[-1] if isinstance(deciding, Pipeline) else deciding.best_estimator_
    if getattr(deciding, "decision_function_shape", None) == "ovo" and len(head.seen) > 2:
        raise InputError('decision_function_shape="ovo" scores pairs of classes. Use "ovr".')
    if isinstance(deciding, THRESHOLDED):
        method, cut = _threshold(deciding)
        return replace(head, follows_predict=True, method=method, cut=cut)
    return replace(head, follows_predict=not is_stock(deciding))


def is_stock(estimator: BaseEstimator) -> bool:
    """Whether its class is scikit-learn's or vectorduel's, so that its ways are known."""
    return type(estimator).__module__.partition(".")[0] in ("sklearn", "vectorduel")


def _threshold(classifier: Any) -> tuple[str, float]:
    """The method whose scores it cuts, and the cut as a margin or log odds of the second class."""
    method = classifier.response_method
    if method == "auto":
        method = "predict_proba" if hasattr(classifier, "predict_proba") else "decision_function"
    if isinstance(classifier, FixedThresholdClassifier):
        threshold, positive = classifier.threshold, classifier.pos_label
    else:
        threshold, positive = classifier.best_threshold_, _scorers_label(classifier.scoring)
    if threshold == "auto":
        return method, 0.0
    cut = float(logit(np.clip(threshold, 1e-7, 1 - 1e-7)) if method == "predict_proba" else threshold)
    return method, -cut if positive == classifier.classes_[0] else cut


def _scorers_label(scorer: object) -> Any:
    """The ``pos_label`` that was given to ``make_scorer``, which has no public way to tell."""
    return getattr(scorer, "_kwargs", {}).get("pos_label")


def _with_settings(estimator: BaseEstimator, translated: Callable[[str, Any], Any]) -> BaseEstimator:
    """A copy with each setting translated, or the estimator itself if none changes."""
    settings = estimator.get_params()
    changed = {key: new for key, old in settings.items() if (new := translated(key, old)) is not old}
    return clone(estimator).set_params(**changed) if changed else estimator
