"""Scores from 0 to 1, computed from a classifier's class scores.

A macro score averages over the classes that occur in ``y``, so a small class that a fold lacks does not
count as a zero there. Predicting such a class still costs the true class its recall.
"""

from collections.abc import Callable

import numpy as np

from vectorduel.utils.errors import unknown

METRICS = {
    "macro_f1": "macro F1",
    "balanced_accuracy": "balanced accuracy",
    "accuracy": "accuracy",
    "macro_precision": "macro precision",
    "macro_recall": "macro recall",
    "macro_auc": "macro ROC AUC",
}
"""Name -> how it is written in a sentence."""

CLASS_TERMS: dict[str, Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]] = {
    "macro_f1": lambda hits, actual, predicted: 2 * hits / np.maximum(actual + predicted, 1),
    "balanced_accuracy": lambda hits, actual, predicted: hits / np.maximum(actual, 1),
    "macro_precision": lambda hits, actual, predicted: hits / np.maximum(predicted, 1),
    "macro_recall": lambda hits, actual, predicted: hits / np.maximum(actual, 1),
}
"""What each class adds to a macro score, from its ``class_counts``."""


def score(metric: str, y: np.ndarray, scores: np.ndarray) -> float:
    """``y`` holds positions of classes, and ``scores`` has a column for each class.

    ROC AUC is NaN when ``y`` holds a single class.
    """
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    y, scores = np.asarray(y), np.asarray(scores)
    if metric == "macro_auc":
        return _macro_auc(y, scores)
    hits, actual, predicted = class_counts(y, scores.argmax(axis=1), scores.shape[1])
    if metric == "accuracy":
        return float(hits.sum() / len(y))
    return float(CLASS_TERMS[metric](hits, actual, predicted)[actual > 0].mean())


def class_counts(y: np.ndarray, predicted: np.ndarray, n_classes: int) -> tuple[np.ndarray, ...]:
    """For each class: how many rows were rightly given it, how many have it, and how many were given it."""
    return tuple(np.bincount(rows, minlength=n_classes) for rows in (y[y == predicted], y, predicted))


def class_table(hits: np.ndarray, actual: np.ndarray, predicted: np.ndarray) -> dict[str, np.ndarray]:
    """From ``class_counts``: each class's number of ``texts``, ``precision``, ``recall`` and ``f1``."""
    names = ("precision", "recall", "f1")
    return {"texts": actual} | {name: CLASS_TERMS[f"macro_{name}"](hits, actual, predicted) for name in names}


def evidence(scores: np.ndarray) -> np.ndarray:
    """A row for each class, which orders the texts for that class's ROC curve."""
    if scores.shape[1] == 2:
        lead = scores[:, 1] - scores[:, 0]
        return np.stack([-lead, lead])
    return np.ascontiguousarray(scores.T)


def count_below(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """How many of ``ordered`` lie below each value. A tie counts as half."""
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / 2


def macro_roc(y: np.ndarray, scores: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    """The share of a class that is found at each rate of ``false_alarms``, as a mean over the classes."""
    by_class = evidence(scores)
    return np.mean([_roc(by_class[label], y == label, false_alarms) for label in np.unique(y)], axis=0)


def _roc(values: np.ndarray, own: np.ndarray, false_alarms: np.ndarray) -> np.ndarray:
    positives, negatives = np.sort(values[own]), np.sort(values[~own])
    # Each distinct score of the class is a step of the curve, slanted where other texts tie with it.
    steps = np.unique(positives)[::-1]
    x, y = (
        1 - np.column_stack([side.searchsorted(steps, "right"), side.searchsorted(steps)]).ravel() / len(side)
        for side in (negatives, positives)
    )
    return np.interp(false_alarms, np.r_[0, x, 1], np.r_[0, y, 1])


def _macro_auc(y: np.ndarray, scores: np.ndarray) -> float:
    present = np.flatnonzero(np.bincount(y))
    if len(present) < 2:
        return float("nan")
    by_class, areas = evidence(scores), []
    for label in present:
        positives = by_class[label, y == label]
        negatives_below = count_below(np.sort(by_class[label]), positives).mean() - len(positives) / 2
        areas.append(negatives_below / (len(y) - len(positives)))
    return float(np.mean(areas))
