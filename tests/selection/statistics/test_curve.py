import numpy as np
import pytest

from vectorduel.selection.statistics.curve import Curve

ROWS = np.array([100, 200, 400, 800])


def score_at(rows):
    return 1 - 2 * np.asarray(rows, float) ** -0.3


def curve(scores, noise=0.0):
    swings = noise * np.random.default_rng(0).normal(size=(5, 4))
    return Curve("tfidf with svm", ROWS, scores + swings - swings.mean(axis=0), labelled=1000)


def test_an_error_that_falls_as_a_power_is_forecast_exactly():
    exact = curve(score_at(ROWS))
    forecast = exact.forecast()
    assert forecast.rows == 2000
    assert forecast.gain == pytest.approx(score_at(2000) - score_at(1000))
    assert exact.score_with_twice(score_at(800)) == pytest.approx(score_at(2000))


def test_folds_that_disagree_widen_the_range():
    calm, noisy = curve(score_at(ROWS)).forecast(), curve(score_at(ROWS), noise=0.05).forecast()
    assert noisy.gain_low < calm.gain_low < calm.gain < calm.gain_high < noisy.gain_high


@pytest.mark.parametrize("scores", [[0.9] * 4, [1.0] * 4, [0.52, 0.51, 0.5, 0.49]])
def test_a_curve_that_does_not_rise_promises_nothing(scores):
    flat = curve(np.array(scores))
    assert flat.forecast().gain == pytest.approx(0, abs=1e-9)


def test_a_size_that_failed_on_a_fold_is_left_out():
    gappy = curve(score_at(ROWS))
    gappy.fold_scores[0, 0] = np.nan
    assert gappy.forecast().gain == pytest.approx(score_at(2000) - score_at(1000))
    assert [point["rows"] for point in gappy.as_dict(0.7)["points"]] == [200, 400, 800]
    shorter = curve(np.array([np.nan, np.nan, 0.6, 0.7]))
    assert shorter.forecast() is None
