import numpy as np
import pytest
from sklearn import metrics

from vectorduel.data.corpus import Corpus
from vectorduel.task.calibration import sigmoid
from vectorduel.task.splits import make_folds
from vectorduel.task.target import SeveralLabels

TARGET = SeveralLabels(tuple("abcd"))
SCIKIT_LEARN = {
    "macro_f1": lambda y, s: metrics.f1_score(y, s > 0, average="macro"),
    "micro_f1": lambda y, s: metrics.f1_score(y, s > 0, average="micro"),
    "accuracy": lambda y, s: metrics.accuracy_score(y, s > 0),
    "macro_precision": lambda y, s: metrics.precision_score(y, s > 0, average="macro", zero_division=0),
    "macro_recall": lambda y, s: metrics.recall_score(y, s > 0, average="macro"),
    "macro_auc": lambda y, s: metrics.roc_auc_score(y, s),
    "balanced_accuracy": lambda y, s: np.mean(list(map(metrics.balanced_accuracy_score, y.T, s.T > 0))),
}


def drawn(n, seed=0):
    """Labels whose true probabilities are known, and scores that are an odd scale of their log-odds."""
    random = np.random.default_rng(seed)
    odds = 2 * random.normal(size=(n, 4)) + [0, -1, -2, -3]
    return random.random(odds.shape) < sigmoid(odds), (odds * [1, 3, 0.5, 1] + 2).astype("f"), sigmoid(odds)


@pytest.mark.parametrize("metric", TARGET.metrics)
def test_a_metric_equals_scikit_learns_and_its_influence_is_the_jackknife(metric):
    y, scores, _ = drawn(60)
    assert TARGET.score(metric, y, scores) == pytest.approx(SCIKIT_LEARN[metric](y, scores))
    without = np.array(
        [TARGET.score(metric, np.delete(y, row, 0), np.delete(scores, row, 0)) for row in range(60)]
    )
    np.testing.assert_allclose(
        TARGET.metrics[metric].influence(y, scores), 59 * (without.mean() - without), atol=1e-9
    )


@pytest.mark.parametrize("metric", ["macro_f1", "micro_f1", "accuracy"])
def test_guessing_is_the_best_constant_answer(metric):
    y = drawn(200)[0]
    constants = [np.tile([2 * (code >> bit & 1) - 1 for bit in range(4)], (200, 1)) for code in range(16)]
    assert TARGET.metrics[metric].guessing(y) == pytest.approx(
        max(TARGET.score(metric, y, each) for each in constants)
    )


def test_the_true_probabilities_and_the_best_threshold_are_found():
    y, scores, _ = drawn(5000)
    later_y, later, truth = drawn(5000, seed=1)
    fitted = TARGET.calibrate(scores, y, "micro_f1")
    assert np.abs(fitted.probabilities(later) - truth).mean() < 0.015
    best = max(TARGET.score("micro_f1", later_y, truth - cut) for cut in np.linspace(0.1, 0.9, 17))
    assert TARGET.score("micro_f1", later_y, fitted.margins(later)) > best - 0.005
    right = (later_y == TARGET.decide(fitted.margins(later))).all(axis=1)
    assert fitted.confidence(later).mean() == pytest.approx(right.mean(), abs=0.02)


def test_a_folds_thresholds_see_none_of_its_labels():
    (y, scores, _), fold = drawn(300), np.arange(300) % 3
    changed = np.where(fold[:, None] == 0, ~y, y)
    before, after = (TARGET.margins_out_of_fold(scores, labels, fold, "macro_f1") for labels in (y, changed))
    assert (before[fold == 0] == after[fold == 0]).all() and (before[fold == 1] != after[fold == 1]).any()


def test_a_text_gets_no_label_only_if_training_texts_had_none():
    y, scores, _ = drawn(500)
    hopeless, labelled = np.full((1, 4), -30, "f"), y.any(axis=1)
    assert not TARGET.decide(TARGET.calibrate(scores, y).margins(hopeless)).any()
    assert TARGET.decide(TARGET.calibrate(scores[labelled], y[labelled]).margins(hopeless)).sum() == 1


def test_folds_spread_a_rare_label():
    labels = [("common", "rare") if row % 20 == 0 else ("common",) if row % 2 else () for row in range(100)]
    fold = make_folds(Corpus(list(map(str, range(100))), labels), 5, 0)
    assert sorted(fold[::20]) == [0, 1, 2, 3, 4]
