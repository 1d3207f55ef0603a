import numpy as np
import pytest
from scipy.special import softmax

from vectorduel.task.calibration import Calibration
from vectorduel.task.target import OneLabel


def sample(classes, n=6000):
    """Logits, and labels drawn from them, so that the true confidence is known."""
    rng = np.random.default_rng(0)
    logits = 3 * rng.normal(size=(n, classes))
    return logits, (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)


@pytest.mark.parametrize("classes", [2, 5, 40])
@pytest.mark.parametrize("scale", [0.01, 1, 200])
def test_it_recovers_the_true_confidence_at_any_scale(classes, scale):
    logits, y = sample(classes)
    confidence = Calibration.fit(scale * logits[:4000], y[:4000]).confidence(scale * logits[4000:])
    assert np.abs(confidence - softmax(logits[4000:], axis=1).max(axis=1)).mean() < 0.025


def test_unscored_rows_and_a_class_that_was_never_trained_do_no_harm():
    logits, y = sample(3)
    plain = Calibration.fit(logits[10:], y[10:]).confidence(logits[10:])
    scores = np.column_stack([logits, np.full(len(y), -1e30)]).astype(np.float32)
    scores[:10] = np.nan
    assert Calibration.fit(scores, y).confidence(scores[10:]) == pytest.approx(plain, abs=1e-3)


def test_a_few_right_predictions_give_no_certainty_and_a_tie_stays_doubtful():
    y = np.arange(20) % 2
    sure, tie = Calibration.fit(np.eye(2)[y], y).confidence(np.array([[1.0, 0], [0, 0]]))
    assert 0.85 < sure < 0.97
    assert tie == pytest.approx(0.5, abs=0.05)


def test_constant_scores_give_the_base_rate():
    confidence = Calibration.fit(np.zeros((1000, 2)), np.arange(1000) >= 800).confidence(np.zeros((1, 2)))
    assert confidence == pytest.approx([0.8], abs=0.01)


@pytest.mark.parametrize("folds", [1, 5])
def test_a_rows_confidence_does_not_depend_on_its_own_label(folds):
    logits, y = sample(3, n=300)
    fold = np.r_[np.arange(290) % folds, [-1] * 10]
    other = np.r_[(logits[0].argmax() + (y[0] == logits[0].argmax())) % 3, y[1:]]
    before, after = (
        OneLabel(()).by_level_out_of_fold(logits, labels, fold, "macro_f1")[:, -1] for labels in (y, other)
    )
    assert before[0] == after[0]
    assert before[1] != after[1]
    assert (np.isnan(before) == (fold < 0)).all()
