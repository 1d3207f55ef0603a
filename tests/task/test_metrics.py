import numpy as np
import pytest
from sklearn import metrics

from vectorduel.task.metrics import ONE_LABEL_METRICS as METRICS


def score(metric, y, scores):
    return METRICS[metric].score(np.asarray(y), scores)


def sample(classes, n=90):
    """Rounded, so that scores tie."""
    rng = np.random.default_rng(classes)
    y = rng.choice(classes, size=n, p=np.arange(2, classes + 2) / np.arange(2, classes + 2).sum())
    return y, (np.eye(classes)[y] + rng.normal(size=(n, classes))).round(1).astype(np.float32)


@pytest.mark.parametrize("classes", [2, 3, 6])
def test_metrics_equal_scikit_learns(classes):
    y, scores = sample(classes)
    guess = scores.argmax(axis=1)
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(y, guess, average="macro")
    truth, evidence = (y, scores[:, 1] - scores[:, 0]) if classes == 2 else (np.eye(classes)[y], scores)
    assert {name: score(name, y, scores) for name in METRICS} == pytest.approx(
        {
            "macro_f1": f1,
            "balanced_accuracy": metrics.balanced_accuracy_score(y, guess),
            "accuracy": metrics.accuracy_score(y, guess),
            "macro_precision": precision,
            "macro_recall": recall,
            "macro_auc": metrics.roc_auc_score(truth, evidence),
        }
    )


@pytest.mark.parametrize("metric", METRICS)
def test_a_class_that_the_fold_lacks_is_not_a_zero(metric):
    y = np.array([0, 0, 2, 2])
    assert score(metric, y, np.eye(3)[y]) == 1


def test_predicting_an_absent_class_costs_only_the_true_class():
    assert score("macro_f1", [0, 0, 2, 2], np.eye(3)[[0, 1, 2, 2]]) == pytest.approx((2 / 3 + 1) / 2)


def test_one_class_has_no_auc():
    assert np.isnan(score("macro_auc", [1, 1], np.eye(2)))


@pytest.mark.parametrize("classes", [2, 5])
@pytest.mark.parametrize("metric", METRICS)
def test_influence_equals_leaving_each_row_out(metric, classes):
    y, scores = sample(classes)
    without = np.array([score(metric, np.delete(y, row), np.delete(scores, row, 0)) for row in range(len(y))])
    assert METRICS[metric].influence(y, scores) == pytest.approx(
        (len(y) - 1) * (without.mean() - without), abs=1e-9
    )


@pytest.mark.parametrize("metric", ["macro_f1", "macro_precision", "macro_recall"])
def test_without_its_only_row_a_class_leaves_the_mean(metric):
    y, scores = sample(6, n=14)
    assert 1 in np.bincount(y)
    without = np.array([score(metric, np.delete(y, row), np.delete(scores, row, 0)) for row in range(14)])
    assert METRICS[metric].influence(y, scores) == pytest.approx(13 * (without.mean() - without))


def test_a_macro_score_can_be_held_to_some_classes():
    y, scores = sample(6)
    wanted = metrics.f1_score(y, scores.argmax(axis=1), labels=[1, 4], average="macro")
    assert METRICS["macro_f1"].over(np.isin(range(6), [1, 4])).score(y, scores) == pytest.approx(wanted)
