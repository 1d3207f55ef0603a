import numpy as np
import pytest
from scipy import stats

from vectorduel.selection.verdict.answers import (
    ROUND_LEVELS,
    Coverage,
    Predictions,
    confidence_levels,
    round_levels,
)


def answers(right, confidence, unit=None):
    rows = np.arange(len(right))
    return Predictions(
        rows, rows, np.array(right, bool), np.array(confidence), rows if unit is None else unit
    )


def calibrated(rows, seed, copies=1):
    rng = np.random.default_rng(seed)
    confidence, unit = rng.beta(4, 1, rows), np.arange(rows).repeat(copies)
    return answers((rng.random(rows) < confidence)[unit], confidence[unit], unit)


def test_levels_on_a_worked_example():
    given = answers([1, 0, 1, 0], [0.97, 0.8, 0.8, 0.55])
    assert round_levels(given) == [0, 0.6, 0.9]
    assert [given.kept(least) for least in (0, 0.6, 0.99)] == [
        Coverage(4, 1, 0.5),
        Coverage(3, 0.75, 2 / 3),
        Coverage(0, 0, None),
    ]
    assert np.array(given.curve()) == pytest.approx(np.array([[0.25, 0.75, 1], [1, 2 / 3, 0.5]]))


def test_a_threshold_gives_its_precision_on_new_rows():
    new = calibrated(100_000, 0)
    got = [new.kept(calibrated(1000, seed).threshold(0.9)).precision for seed in range(1, 30)]
    assert np.mean(np.array(got) >= 0.89) >= 0.9 and np.mean(got) < 0.94


def test_a_few_lucky_texts_promise_nothing():
    # At a true 90%, 36 right in a row have a chance of 2.3%, and 35 of just over 2.5%.
    few, enough = (answers([1] * n + [0] * 10, [0.9] * n + [0.6] * 10) for n in (35, 36))
    assert (few.threshold(0.9), enough.threshold(0.9), enough.threshold(0.95)) == (None, 0.61, None)


@pytest.mark.parametrize("wrong", range(14, 22))
def test_one_level_is_the_test_of_two_proportions(wrong):
    folds, held_out = answers([0] * 100 + [1] * 900, [1] * 1000), answers(np.arange(100) >= wrong, [1] * 100)
    differs = stats.chi2_contingency([[100, 900], [wrong, 100 - wrong]]).pvalue < 0.05
    assert confidence_levels([0], folds, held_out)[0].precision_shift == -differs.astype(int)


@pytest.mark.parametrize("copies", [1, 10])
def test_rows_from_the_same_source_seldom_break_a_promise(copies):
    def broken(seed):
        found = confidence_levels(
            ROUND_LEVELS, calibrated(600, seed, copies), calibrated(150, 999 + seed, copies)
        )
        return any(promise.precision_shift < 0 or promise.coverage_shift < 0 for promise in found)

    assert np.mean([broken(seed) for seed in range(100)]) <= 0.05
