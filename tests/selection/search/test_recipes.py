import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from vectorduel import VLAC, InputError, PooledEmbeddings, compare
from vectorduel.data.corpus import Corpus
from vectorduel.data.schema import Field
from vectorduel.task.holdout import sampled, with_holdout


def test_a_sweep_gives_a_named_row_for_each_value(planned, tickets):
    sweep = {"vlac": {"n_concepts": [2, 4]}, "svm": {"C": [0.5, 2]}}
    result = planned(
        tickets, candidates="VLAC, vlac(n_concepts=2), bow", classifiers="svm", sweep=sweep
    ).run()
    assert [entry.name for entry in result.entries] == [
        f"{candidate} with svm(C={C})"
        for candidate in ("vlac(n_concepts=2):word2vec", "vlac(n_concepts=4):word2vec", "bow")
        for C in (0.5, 2)
    ]
    settings = result.entries[3].settings
    assert (settings["vlac.n_concepts"], settings["word2vec.dim"], settings["svm.C"]) == (4, 12, 2)


def test_tuning_finds_the_setting_that_works(planned, tickets):
    tune = {"tfidf": {"max_features": [2, 100, 3]}, "forest": {"min_samples_leaf": [50, 1]}}
    made = planned(tickets, candidates=["tfidf"], classifiers=["forest(n_estimators=5)"], tune=tune)
    (entry,) = made.run().entries
    assert entry.tuned == [{"tfidf.max_features": 100, "forest.min_samples_leaf": 1}] * 3
    scorer = made.models([entry])[0].scorer
    assert len(scorer.representation.vocabulary) > 3 and scorer.head.estimator.min_samples_leaf == 1


def test_a_failing_candidate_is_named_with_its_cause_and_the_rest_finish(planned):
    corpus = Corpus([mark * (1 + row) for row in range(9) for mark in "?!"], ["asks", "shouts"] * 9)
    result = planned(corpus, candidates=["tfidf", "vlac", "chars"], classifiers=["svm"]).run()
    assert result.leaderboard[["candidate", "accuracy"]].values.tolist() == [["chars", 1.0]]
    assert [(one.candidate, one.status) for one in result.failures] == [
        ("tfidf", "failed"),
        ("vlac:word2vec", "failed"),
    ]
    assert all("vocabulary" in one.reason for one in result.failures)


def test_a_failing_classifier_leaves_the_others_and_is_tried_again(planned, tickets):
    settings = {"candidates": ["tfidf"], "classifiers": ["logreg(l1_ratio=1)", "svm"]}
    result = planned(tickets, **settings).run()
    assert [entry.classifier for entry in result.entries] == ["svm"]
    assert result.failures[0].reason.startswith("ValueError")
    again = planned(tickets, **settings)
    assert [step.kind for step in again.plan.pending(again.steps)] == ["classify"] * 3


def test_a_pairing_that_cannot_work_is_skipped_before_anything_runs(planned, tickets):
    made = planned(
        tickets, candidates=["mean", "vlac(n_concepts=1000000000)"], classifiers=["naivebayes", "svm"]
    )
    reasons = {(one.candidate[:4], one.classifier): one.reason for one in made.plan.skipped}
    assert "negative" in reasons["mean", "naivebayes"]
    assert "GB" in reasons["vlac", "svm"]
    assert [entry.name for entry in made.run().entries] == ["mean:word2vec with svm"]


def test_warnings_become_notices_also_from_the_cache(planned, tickets, recwarn):
    settings = {"candidates": ["tfidf", "boc(n_concepts=500)"], "classifiers": ["svm"]}
    expected = [
        "boc(n_concepts=500):word2vec: There are fewer words than the 500 concepts, so each word is one."
    ]
    assert planned(tickets, **settings).run().notices == expected
    assert planned(tickets, **settings).run().notices == expected
    assert not recwarn.list


def test_own_objects_and_vectors_stand_beside_names(tickets):
    words = sorted({word for text in tickets.texts for word in text.split()} - {"please"})
    vectors = dict(zip(words, np.eye(len(words)), strict=True))
    result = compare(
        pd.DataFrame({"text": tickets.texts, "label": tickets.labels}),
        candidates=[
            "bow",
            CountVectorizer(),
            ("mine", PooledEmbeddings(vectors)),
            VLAC(vectors, n_concepts=2),
        ],
        classifiers=[DecisionTreeClassifier(random_state=0), KNeighborsClassifier()],
    )
    comparison = result.verdict.comparison
    by_name = {(entry.candidate, entry.classifier): entry.scores for entry in comparison.entries}
    assert len(by_name) == 8
    np.testing.assert_array_equal(
        *(by_name[one, "DecisionTreeClassifier"] for one in ("bow", "CountVectorizer"))
    )
    train = " ".join(np.array(tickets.texts)[comparison.fold != 0]).split()
    share = 1 - train.count("please") / len(train)
    assert result.notices[-1:] == [f"mine, VLAC: {share:.1%} of the training texts' words have a vector."]


def test_pairs_learn_what_neither_side_shows(planned):
    draw = random.Random(0)
    words = [f"w{number}" for number in range(12)]
    sides = [(draw.choice(words), draw.choice(words)) for _ in range(240)]
    sides = [(a, a if row % 2 else b) for row, (a, b) in enumerate(sides)]
    corpus = Corpus(
        [f"{a} n{row}" for row, (a, _) in enumerate(sides)],
        ["same" if a == b else "other" for a, b in sides],
    )
    corpus = corpus.with_inputs({Field("text"): corpus.texts, Field("pair"): [b for _, b in sides]})
    made = planned(corpus, candidates=["bow", "tfidf+mean"], classifiers=["svm"])
    result = made.run()
    assert result.leaderboard["accuracy"].min() > 0.95
    for model in made.models(result.entries):
        assert model.predict([("w1 n1", "w1"), ("w1 n1", "w2")]).tolist() == ["same", "other"]


def test_held_out_rows_stay_held_out_as_the_file_grows(tickets):
    small, large = with_holdout(tickets.take(range(60)), 0.25), with_holdout(tickets, 0.25)
    assert small.held_out == large.held_out[:60]
    assert 15 <= sum(large.held_out) <= 45
    assert with_holdout(small, 0.9) is small


def test_a_sample_keeps_proportions_every_class_and_the_held_out_rows():
    labels = ["a"] * 900 + ["b"] * 99 + ["c"] + ["a"] * 5
    corpus = Corpus(list(map(str, range(1005))), labels, held_out=[False] * 1000 + [True] * 5)
    sample = sampled(corpus, 101, seed=0)
    assert Counter(sample.labels) == {"a": 90 + 5, "b": 10, "c": 1}
    assert sample.texts[-5:] == corpus.texts[-5:]


def test_a_class_with_one_row_does_not_stop_the_run(planned, tickets):
    corpus = replace(tickets, labels=["rare", *tickets.labels[1:]])
    result = planned(corpus, candidates=["tfidf"], tune={"svm": {"C": [0.1, 1]}}).run()
    assert (len(result.entries), result.failures) == (3, [])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"candidates": ["tfdif"]}, "Did you mean 'tfidf'"),
        ({"candidates": ["minilm"]}, "mean:minilm"),
        ({"candidates": ["vlac:wrod2vec"]}, "wrod2vec"),
        ({"candidates": ["vlac(n_concepts=0)"]}, "n_concepts must be"),
        ({"candidates": ["mean:glove(dims=3)"]}, "Did you mean 'dim'"),
        ({"candidates": []}, "candidates"),
        ({"candidates": [3]}, "neither a name nor"),
        ({"classifiers": ["svn"]}, "Did you mean 'svm'"),
        ({"fold": 3}, "Did you mean 'folds'"),
        ({"folds": 1}, "Bad value for folds"),
        ({"preset": "fast"}, "Unknown preset"),
        ({"tokenizer": {"stem": "klingon"}}, "stemming language"),
        ({"tokenizer": {"stems": "english"}}, "Did you mean 'stem'"),
        ({"sweep": {"vlca": {"n_concepts": [1]}}}, "Did you mean 'vlac'"),
        ({"sweep": {"vlac": {"n_concepts": []}}}, "is empty"),
        ({"tune": {"svm": {"C": [1, -1]}}}, "Bad setting for svm"),
    ],
)
def test_a_bad_setting_is_refused_by_name_before_any_work(tickets, tmp_path, settings, message):
    with pytest.raises(InputError, match=message):
        compare(tickets, **{"preset": "quick"} | settings)
    assert not (tmp_path / ".vectorduel" / "store").exists()
