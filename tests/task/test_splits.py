import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, reject
from hypothesis import strategies as st

from vectorduel.data.corpus import Corpus
from vectorduel.task.splits import make_folds, shuffled_splits
from vectorduel.task.units import Unit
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
def test_no_text_or_group_is_on_both_sides(rows):
    texts, groups, labels = (np.array(column).astype(str) for column in zip(*rows, strict=True))
    try:
        splits = shuffled_splits(Corpus(texts.tolist(), labels.tolist(), groups=groups.tolist()), 3, 0)
    except InputError:
        reject()
    for split in splits:
        assert set(texts[split.train]).isdisjoint(texts[split.test])
        assert set(groups[split.train]).isdisjoint(groups[split.test])


def test_case_and_spacing_make_no_new_text_or_group():
    assert Unit.of(["Große  Straße", " grosse strasse\n", "other"]).numbers().tolist() == [0, 0, 1]
    assert Unit.of(list("abcde"), groups=["c1", "C1 ", "", "", "c2"]).numbers().tolist() == [0, 0, 1, 2, 3]


def test_pairs_that_share_a_text_are_one_unit_but_a_topic_links_none():
    assert Unit.of(list("abcde"), list("baxxy")).numbers().tolist() == [0, 0, 1, 1, 2]
    stances = Unit.of([f"tweet {row // 2}" for row in range(60)], ["tax", "climate"] * 30)
    assert stances.numbers().tolist() == [row // 2 for row in range(60)]
    new = Unit.of(["tweet 3", "another"], ["other", "tax"])
    assert new.text_in(stances.text_hashes()).tolist() == [True, False]


def test_a_text_that_all_groups_share_does_not_make_them_one():
    texts = ["thanks" if row % 10 == 0 else f"text {row}" for row in range(200)]
    corpus = Corpus(texts, ["a", "b"] * 100, groups=[str(row // 10) for row in range(200)])
    assert [(len(split.train), len(split.test)) for split in shuffled_splits(corpus, 5, 0)] == [(160, 36)] * 5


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
