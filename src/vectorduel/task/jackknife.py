"""Each row's share in a score. With these, any metric is a mean, and its variance that of a mean."""

import numpy as np

from vectorduel.task.metrics import CLASS_TERMS, class_counts, count_below, evidence


def influence(metric: str, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """The jackknife's pseudo-values less their mean: ``(n - 1) * (score - score without the row)``, centred.

    All rows cost one pass, since leaving a row out changes the counts of two classes at most.
    """
    if metric == "accuracy":
        values = (scores.argmax(axis=1) == y).astype(float)
    elif metric == "macro_auc":
        values = (len(y) - 1) * _auc_drop(y, scores)
    else:
        values = (len(y) - 1) * _macro_drop(metric, y, scores)
    return values - values.mean()


def _macro_drop(metric: str, y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    term, guess = CLASS_TERMS[metric], scores.argmax(axis=1)
    hits, actual, predicted = class_counts(y, guess, scores.shape[1])
    whole = term(hits, actual, predicted)
    without_hit = whole - term(hits - 1, actual - 1, predicted - 1)
    without_miss = whole - term(hits, actual - 1, predicted)
    without_false_alarm = whole - term(hits, actual, predicted - 1)
    drop = np.where(guess == y, without_hit[y], without_miss[y] + without_false_alarm[guess])
    return drop / np.count_nonzero(actual)


def _auc_drop(y: np.ndarray, scores: np.ndarray) -> np.ndarray:
    present, drop = np.unique(y), np.zeros(len(y))
    if len(present) < 2:
        return drop
    for label, values in zip(present, evidence(scores)[present], strict=True):
        own = y == label
        for side, signed in ((own, values), (~own, -values)):
            rightly_ordered = count_below(np.sort(signed[~side]), signed[side]) / np.count_nonzero(~side)
            drop[side] += (rightly_ordered - rightly_ordered.mean()) / max(len(rightly_ordered) - 1, 1)
    return drop / len(present)
