"""Scores for several labels a text. ``y`` has a column of flags for each label, and a score above 0 says yes.

As with one label a text, a macro score averages over the labels that occur in ``y``.
"""

from collections.abc import Callable

import numpy as np

from vectorduel.task import jackknife, metrics
from vectorduel.utils.errors import unknown

METRICS = {"macro_f1": "macro F1", "micro_f1": "micro F1"} | metrics.METRICS | {"accuracy": "exact match"}

Counts = tuple[np.ndarray, np.ndarray, np.ndarray]
"""How often a label was rightly given, how often it is true, and how often it was given."""


def score(metric: str, y: np.ndarray, scores: np.ndarray) -> float:
    if metric not in METRICS:
        raise unknown("metric", metric, METRICS)
    answers, present = scores > 0, y.any(axis=0)
    if metric == "accuracy":
        return float((answers == y).all(axis=1).mean())
    if metric == "macro_auc":
        areas = [metrics.score(metric, *problem) for problem in _binary_problems(y, scores)]
        return float(np.mean(areas)) if areas else float("nan")
    counts = label_counts(y, answers)
    if metric == "micro_f1":
        return float(metrics.CLASS_TERMS["macro_f1"](*(count.sum() for count in counts)))
    return float(_term(metric, len(y))(*counts)[present].mean()) if present.any() else 0.0


def label_counts(y: np.ndarray, answers: np.ndarray) -> Counts:
    return (y & answers).sum(axis=0), y.sum(axis=0), answers.sum(axis=0)


def influence(metric: str, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The jackknife's pseudo-values less their mean, as ``jackknife.influence`` gives them for one label."""
    answers, n = scores > 0, len(y)
    if metric == "accuracy":
        values = (answers == y).all(axis=1).astype(float)
    elif metric == "macro_auc":
        shares = [jackknife.influence(metric, *problem) for problem in _binary_problems(y, scores)]
        values = np.mean(shares, axis=0) if shares else np.zeros(n)
    elif metric == "micro_f1":
        own = label_counts(y.T, answers.T)
        values = -(n - 1) * metrics.CLASS_TERMS["macro_f1"](*(count.sum() - count for count in own))
    else:
        present = y.any(axis=0)
        y, answers = y[:, present], answers[:, present]
        without = (flags.sum(axis=0) - flags for flags in (y & answers, y, answers))
        values = -(n - 1) * _term(metric, n - 1)(*without).sum(axis=1) / max(y.shape[1], 1)
    return values - values.mean()


def guessing(metric: str, y: np.ndarray) -> float:
    """The score of the best answer that is the same for every text."""
    if metric in ("macro_auc", "balanced_accuracy"):
        return 0.5
    if metric == "accuracy":
        return float(np.unique(y, axis=0, return_counts=True)[1].max() / len(y))
    if metric == "micro_f1":  # Name the commonest labels, as many as does best.
        hits = np.cumsum(np.sort(y.sum(axis=0))[::-1])
        return float((2 * hits / (y.sum() + len(y) * np.arange(1, len(hits) + 1))).max())
    return score(metric, y, np.ones(y.shape))


def _term(metric: str, n: int) -> Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]:
    """What each label adds to a macro score over ``n`` texts."""
    if metric != "balanced_accuracy":
        return metrics.CLASS_TERMS[metric]

    def balanced(hits: np.ndarray, actual: np.ndarray, given: np.ndarray) -> np.ndarray:
        return (hits / np.maximum(actual, 1) + 1 - (given - hits) / np.maximum(n - actual, 1)) / 2

    return balanced


def _binary_problems(y: np.ndarray, scores: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """Each label that some texts have and some lack, as two classes."""
    labels = np.flatnonzero(y.any(axis=0) & ~y.all(axis=0))
    return [(y[:, at].astype(np.intp), np.column_stack([np.zeros(len(y)), scores[:, at]])) for at in labels]
