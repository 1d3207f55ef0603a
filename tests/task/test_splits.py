import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from vectorduel.data.corpus import Corpus
from vectorduel.task.splits import find_units, make_folds
from vectorduel.utils.errors import InputError


def distinct(labels, **columns):
    return Corpus([f"text {row}" for row in range(len(labels))], labels, **columns)


@given(st.lists(st.integers(1, 30), min_size=2, max_size=8), st.integers(2, 6), st.integers(0, 99))
def test_each_class_and_the_total_are_spread_evenly(sizes, folds, seed):
    assume(sum(sizes) >= folds)
    labels = [str(label) for label, size in enumerate(sizes) for _ in range(size)]
    counts = pd.crosstab(np.array(labels), make_folds(distinct(labels), folds, seed)).to_numpy()
    assert counts.shape[1] == folds
    assert np.ptp(counts, axis=1).max() <= 1
    assert np.ptp(counts.sum(axis=0)) <= 1


def test_the_seed_decides(tickets):
    assert (make_folds(tickets, 5, 1) == make_folds(tickets, 5, 1)).all()
    assert (make_folds(tickets, 5, 1) != make_folds(tickets, 5, 2)).any()


@given(st.lists(st.tuples(st.integers(0, 60), st.integers(0, 60), st.sampled_from("abc")), min_size=8))
def test_no_text_or_group_is_in_two_folds(rows):
    texts, groups, labels = (list(map(str, column)) for column in zip(*rows, strict=True))
    corpus = Corpus(texts, labels, groups=groups)
    assume(find_units(corpus).max() >= 2)
    fold = pd.Series(make_folds(corpus, 3, 0))
    assert set(fold) == {0, 1, 2}
    assert fold.groupby(texts).nunique().max() == fold.groupby(groups).nunique().max() == 1


def test_case_and_spacing_do_not_make_a_new_text_but_another_pair_does():
    texts = ["Große  Straße", " grosse strasse\n", "other", "other"]
    assert find_units(Corpus(texts, "abab")).tolist() == [0, 0, 1, 1]
    assert find_units(Corpus(texts, "abab", text_pairs="xxyz")).tolist() == [0, 0, 1, 2]


def test_groups_are_stratified_too():
    labels = ["common"] * 450 + ["rare"] * 50
    fold = make_folds(distinct(labels, groups=[str(row // 5) for row in range(500)]), 5, 0)
    assert pd.crosstab(np.array(labels), fold).to_numpy().tolist() == [[90] * 5, [10] * 5]


def test_held_out_rows_get_no_fold():
    held_out = np.arange(40) >= 30
    fold = make_folds(distinct(["a", "b"] * 20, held_out=held_out.tolist()), 5, 0)
    assert ((fold == -1) == held_out).all()


def test_too_few_independent_rows_are_refused():
    with pytest.raises(InputError, match=r"5 different texts.*has 2"):
        make_folds(Corpus(["x", "y"] * 10, ["a", "b"] * 10), 5, 0)
    with pytest.raises(InputError, match=r"groups.*has 3"):
        make_folds(distinct(["a", "b"] * 6, groups=list("xyz") * 4), 5, 0)
