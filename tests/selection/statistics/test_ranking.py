import numpy as np
import pandas as pd
import pytest
from scipy import stats

from vectorduel.selection.statistics.ranking import holm, rank_across
from vectorduel.utils.errors import InputError


def table(sets, methods, digits=6):
    noise = np.random.default_rng(0).normal(0.7, 0.05, (sets, methods))
    return pd.DataFrame((noise + 0.02 * np.arange(methods)).round(digits)).add_prefix("m")


def test_a_worked_example():
    ranking = rank_across(pd.DataFrame({"a": [0.5, 0.7, 0.9], "b": [0.6, 0.7, 0.95], "c": [0.7, 0.1, 0.1]}))
    assert ranking.summary["mean_rank"].to_dict() == pytest.approx({"b": 4.5 / 3, "a": 6.5 / 3, "c": 7 / 3})
    counts = ranking.summary[["firsts", "wins", "ties", "losses"]]
    assert counts.to_numpy().tolist() == [[2, 0, 3, 0], [1, 0, 1, 2], [1, 1, 0, 2]]


def test_friedman_equals_scipys_with_ties():
    scores = table(12, 4, digits=1)
    assert rank_across(scores).friedman_p == pytest.approx(
        stats.friedmanchisquare(*scores.to_numpy().T).pvalue
    )


@pytest.mark.parametrize(("sets", "digits"), [(29, 6), (9, 2), (8, 1)])
def test_wilcoxon_equals_scipys(sets, digits):
    scores = table(sets, 2, digits)
    expected = stats.wilcoxon((scores["m0"] - scores["m1"]).round(digits)).pvalue
    assert rank_across(scores).p_values.loc["m0", "m1"] == pytest.approx(expected)


def test_the_critical_difference_of_two_methods_is_the_normal_one():
    assert rank_across(table(16, 2)).critical_difference == pytest.approx(1.96 / 4, abs=1e-4)


def test_equal_methods_do_not_differ():
    ranking = rank_across(pd.DataFrame({"a": [0.5, 0.6], "b": [0.5, 0.6]}))
    assert ranking.friedman_p == ranking.p_values.loc["a", "b"] == 1


def test_a_method_without_every_score_is_named_and_left_out():
    scores = table(4, 2)
    scores.loc[0, "m1"] = np.nan
    assert rank_across(scores).left_out == ["m1"]
    with pytest.raises(InputError, match="every data set"):
        rank_across(scores[["m1"]])


def test_holm_on_a_worked_example():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005, 0.9])) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])
