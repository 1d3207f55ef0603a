from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from vectorduel.selection.statistics.evidence import ALPHA, GAP_OVERLAP, Evidence
from vectorduel.task.metrics import Scale


def of_accuracy(right, folds=5, unit=None, stops=None):
    """``right`` is rows x candidates. ``stops`` maps a candidate to the number of folds that it scored."""
    right = np.array(right, dtype=float)
    unit = np.arange(len(right)) if unit is None else unit
    fold = unit % folds
    for candidate, scored in (stops or {}).items():
        right[fold >= scored, candidate] = np.nan
    by_fold = np.array([right[fold == number].mean(axis=0) for number in range(folds)])
    return Evidence.measure(by_fold, right - np.nanmean(right, axis=0), fold, unit, Scale())


def answers(accuracies, rows=1000, seed=0, shared=0.7):
    """Right and wrong answers whose mistakes overlap. ``accuracies`` may have a row for each row."""
    rng, count = np.random.default_rng(seed), np.shape(accuracies)[-1]
    difficulty = shared**0.5 * rng.normal(size=(rows, 1)) + (1 - shared) ** 0.5 * rng.normal(
        size=(rows, count)
    )
    return difficulty < stats.norm.ppf(accuracies)


def test_one_split_gives_the_paired_t_test_and_wilsons_interval():
    right = answers([0.85, 0.78], rows=400) * 1
    evidence, paired = of_accuracy(right, folds=1), stats.ttest_rel(*right.T)
    standing = evidence.standing()
    assert standing.p_value == pytest.approx([1, paired.pvalue])
    assert [standing.gap_low[1], standing.gap_high[1]] == pytest.approx(list(paired.confidence_interval()))
    assert evidence.p_ahead(1, 0, by=0.01) == pytest.approx(
        stats.ttest_1samp(right[:, 1] - right[:, 0], 0.01, alternative="less").pvalue
    )
    wilson = stats.binomtest(right[:, 0].sum(), 400).proportion_ci(method="wilson")
    assert np.array(evidence.intervals())[:, 0] == pytest.approx(list(wilson), abs=5e-4)


def test_the_p_value_is_that_of_the_largest_of_correlated_normals():
    right = answers([0.8, 0.8, 0.8, 0.8, 0.8], rows=2000, seed=1) * 1
    gaps = right[:, :4] - right[:, 4:]
    largest = stats.ttest_1samp(gaps, 0).statistic.max()
    exact = 1 - stats.multivariate_normal(cov=np.corrcoef(gaps.T)).cdf([largest] * 4)
    assert 0.005 < exact < 0.2
    assert of_accuracy(right, folds=1).p_best()[4] == pytest.approx(exact, abs=0.008)


def test_copies_of_a_candidate_cost_no_power():
    right = answers([0.83, 0.8])
    alone, copied = of_accuracy(right, folds=1), of_accuracy(right[:, [0] * 20 + [1]], folds=1)
    assert copied.p_best()[-1] == pytest.approx(alone.p_best()[-1])
    assert (copied.standing().p_value[:20] == 1).all()


@pytest.mark.parametrize(("swing", "stops"), [(0, None), (0.04, None), (0, {1: 1, 2: 2, 3: 3})])
def test_equally_good_candidates_are_seldom_called_worse(swing, stops):
    worse = []
    for seed in range(60):
        by_fold = 0.8 + swing * np.random.default_rng([1, seed]).normal(size=(5, 6))
        right = answers(by_fold[np.arange(1000) % 5], seed=seed)
        worse.append(of_accuracy(right, stops=stops).p_best() < ALPHA)
    assert 0.005 < np.mean(worse) < 0.065


def test_a_gap_of_five_points_on_2000_rows_is_found_and_measured():
    truth = np.array([0.85, 0.8, 0.8, 0.8, 0.8, 0.7])
    standings = [of_accuracy(answers(truth, rows=2000, seed=seed)).standing() for seed in range(30)]
    assert np.mean([each.p_value[1:5] < ALPHA for each in standings]) > 0.85
    held = [(each.gap_low <= 0.85 - truth) & (0.85 - truth <= each.gap_high) for each in standings]
    assert np.mean(held) > 0.92


def test_none_is_tied_below_one_that_is_worse():
    right = answers([0.85, 0.85, 0.85])
    right[:, 1], right[:, 2] = right[:, 0], np.roll(right[:, 0], 5)
    right[np.flatnonzero(right[:, 2])[:15], 2] = False  # Further behind, with mistakes of its own.
    right[np.flatnonzero(right[:, 0])[:10], 1] = False  # One point behind, and never right on its own.
    evidence = of_accuracy(right)
    assert evidence.means[0] > evidence.means[1] > evidence.means[2]
    assert evidence.p_best()[1] < ALPHA < evidence.p_best()[2]
    standing = evidence.standing()
    assert (standing.p_value >= ALPHA).all()
    assert (standing.gap_low == 0).all()


def test_one_candidate_that_swings_between_folds_widens_only_its_own_gap():
    accuracies = np.tile([0.9, 0.85, 0.85, 0.85, 0.8], (5000, 1))
    accuracies[:, 4] = np.array([0.95, 0.6, 0.9, 0.7, 0.85])[np.arange(5000) % 5]
    evidence = of_accuracy(answers(accuracies, rows=5000))
    by_folds = stats.ttest_rel(*evidence.fold_scores[:, [4, 0]].T, alternative="less")
    assert evidence.p_ahead(4, 0) == pytest.approx(by_folds.pvalue, rel=0.1)
    assert (evidence.p_best()[1:4] < 1e-6).all()


def test_a_stopped_candidate_is_compared_on_its_own_folds_and_never_leads():
    right = answers([0.8, 0.78])
    right[np.arange(1000) % 5 > 0, 0] &= answers([0.7], rows=800, seed=1)[:, 0]  # The later folds are harder.
    evidence, first = of_accuracy(right, stops={1: 1}), right[::5] * 1
    assert evidence.means[1] > evidence.means[0]
    assert evidence.standing().leader == 0
    assert evidence.standing().gap[1] == pytest.approx(first[:, 0].mean() - first[:, 1].mean())
    assert evidence.p_ahead(1, 0) == pytest.approx(stats.ttest_rel(*first.T, alternative="greater").pvalue)


def test_stopped_candidates_count_in_the_luck_of_picking():
    corrections = []
    for seed in range(10):
        evidence = of_accuracy(answers([0.8] * 8, seed=seed), stops=dict.fromkeys(range(1, 8), 4))
        top = evidence.means[0] - evidence.gaps[:, 0].min()
        corrections.append(top - evidence.bias_corrected(np.argmax))
        assert evidence.bias_corrected(lambda scores: 0) == pytest.approx(evidence.means[0], abs=0.004)
    assert np.mean(corrections) > 0.005


def test_copies_of_a_row_change_nothing():
    right, rows = answers([0.85, 0.8], rows=200), np.arange(200).repeat(10)
    once, copied = of_accuracy(right), of_accuracy(right[rows], unit=rows)
    assert np.array(copied.intervals()) == pytest.approx(np.array(once.intervals()))
    assert copied.p_best() == pytest.approx(once.p_best())


def test_folds_that_agree_leave_the_rows_variance():
    right = answers([0.85, 0.8], rows=200).repeat(5, axis=0) * 1
    t = stats.ttest_rel(*right.T).statistic / GAP_OVERLAP**0.5
    assert of_accuracy(right).p_ahead(1, 0) == pytest.approx(stats.t.sf(t, 999))


def test_a_perfect_score_on_few_rows_is_not_certain():
    low, high = of_accuracy(np.ones((30, 1))).intervals()
    assert 0.8 < low[0] < 0.9
    assert high[0] == 1


def test_an_error_on_another_range_gives_the_same_verdict():
    shares = of_accuracy(answers([0.7, 0.75, 0.76]))
    errors = replace(
        shares, fold_scores=4 - 4 * shares.fold_scores, shares=-4 * shares.shares, scale=Scale(4, 0)
    )
    assert errors.leader == shares.leader and errors.any_beats(2) and not errors.any_beats(0.9)
    assert errors.standing().p_value == pytest.approx(shares.standing().p_value, abs=0.02)
    assert errors.standing().gap_high == pytest.approx(4 * shares.standing().gap_high)
    assert np.array(errors.intervals()) == pytest.approx(4 - 4 * np.array(shares.intervals()[::-1]))
    assert errors.bias_corrected(np.argmax) == pytest.approx(4 - 4 * shares.bias_corrected(np.argmax))
