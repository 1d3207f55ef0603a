import random
from dataclasses import replace

import numpy as np
import pytest
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline

from vectorduel import LinearSVM, compare, make_vectorizer
from vectorduel.api.comparing import run_plan
from vectorduel.data.corpus import Corpus
from vectorduel.features.methods.registry import METHODS
from vectorduel.task.splits import make_folds


def test_scores_equal_those_of_scikit_learns_cross_validation(planned, tickets):
    result = planned(tickets, candidates=["tfidf"], classifiers=["logreg(tol=1e-8)"]).run()
    pipeline = make_pipeline(TfidfVectorizer(), LogisticRegression(C=10, class_weight="balanced", tol=1e-8))
    expected = cross_val_predict(
        pipeline, tickets.texts, result.y, cv=PredefinedSplit(result.fold), method="decision_function"
    )
    np.testing.assert_allclose(result.entries[0].scores, expected, atol=2e-3)
    pooled = f1_score(result.y, expected.argmax(axis=1), average="macro")
    assert result.leaderboard["macro_f1"][0] == pytest.approx(pooled)


def test_shared_steps_give_what_a_plain_pipeline_gives(planned, tickets):
    name = "chars+ngrams+vlac(n_concepts=3):word2vec(dim=12,epochs=5)"
    result = planned(tickets, candidates=[name], classifiers=["svm"], balanced=False).run()
    pipeline = make_pipeline(make_vectorizer(name), LinearSVM())
    expected = cross_val_predict(
        pipeline, tickets.texts, result.y, cv=PredefinedSplit(result.fold), method="decision_function"
    )
    np.testing.assert_allclose(result.entries[0].scores, expected, atol=1e-2)


@pytest.mark.parametrize("protocol", ["strict", "published"])
def test_nothing_fitted_sees_the_test_fold(planned, tickets, protocol):
    """Rewrite half of a test fold. If anything was fitted on it, the other half's scores move."""
    fold = np.where(np.arange(len(tickets)) < 30, 0, -1)
    texts = [f"aardvark zebra{row} invoice invoice" for row in range(15)] + tickets.texts[15:]
    rewritten = replace(tickets, texts=texts, labels=["login"] * 15 + tickets.labels[15:])
    left_out = ("layers", "hashing") if protocol == "published" else ("layers",)  # layers needs a download.
    candidates = [name for name in METHODS if name not in left_out]
    results = [
        planned(corpus, protocol, fold, candidates=candidates, classifiers=["logreg"]).run()
        for corpus in (tickets, rewritten)
    ]
    assert len(results[0].entries) == len(candidates)
    same = {
        before.candidate: np.array_equal(before.scores[15:30], after.scores[15:30])
        for before, after in zip(results[0].entries, results[1].entries, strict=True)
    }
    if protocol == "strict":
        assert all(same.values()), same
    else:  # The test can fail: fitting on all rows shows, except where unseen columns stay empty.
        assert not any(equal for name, equal in same.items() if name != "bow"), same


def test_tuning_sees_no_label_of_the_test_fold(planned, tickets, monkeypatch):
    # The inner folds are stratified once, over all rows. Other labels would deal the training rows otherwise.
    monkeypatch.setattr("vectorduel.selection.recipes.data.make_folds", lambda *_: np.arange(120) // 3 % 3)
    fold = np.where(np.arange(len(tickets)) < 30, 0, -1)
    tune = {"svm": {"C": [1e-3, 0.1, 10]}, "vlac": {"n_concepts": [1, 4]}}
    settings = {"candidates": ["vlac"], "classifiers": ["svm"], "settings": {}, "tune": tune}
    relabelled = replace(tickets, labels=["login"] * 30 + tickets.labels[30:])
    before, after = (planned(one, fold=fold, **settings).run().entries[0] for one in (tickets, relabelled))
    assert before.tuned == after.tuned
    np.testing.assert_array_equal(before.scores, after.scores)


class Spy(TransformerMixin, BaseEstimator):
    def fit(self, texts, y=None):
        self.seen_ = set(texts)
        return self

    def transform(self, texts):
        return np.array([[float(text in self.seen_), len(text)] for text in texts])


class FailsOnSeenText(LogisticRegression):
    def decision_function(self, X):
        assert not X[:, 0].any(), "a test text was fitted on"
        return super().decision_function(X)


def test_a_users_transformer_is_fitted_on_the_training_fold_alone(tickets):
    result = compare(tickets, candidates=[Spy()], classifiers=[FailsOnSeenText()])
    assert (len(result.leaderboard), result.failures) == (1, [])


def test_repeated_texts_with_random_labels_score_at_chance(planned):
    draw = random.Random(0)
    words = [f"w{number}" for number in range(400)]
    rows = [(" ".join(draw.sample(words, 8)), draw.choice("ab")) for _ in range(300)] * 3
    corpus = Corpus([text for text, _ in rows], [label for _, label in rows])
    honest = planned(corpus, preset="quick").run().leaderboard["accuracy"]
    assert honest.between(0.41, 0.59).all()  # Three standard errors for 300 independent texts.
    copies_apart = np.arange(len(rows)) // 300
    leaky = planned(corpus, fold=copies_apart, candidates=["tfidf"]).run().leaderboard["accuracy"]
    assert leaky.min() > 0.9


def test_held_out_rows_reach_no_step_and_are_scored_once(planned, tickets):
    held = [row >= 90 for row in range(len(tickets))]
    settings = {"candidates": ["tfidf"], "classifiers": ["svm"]}
    made = planned(replace(tickets, held_out=held), **settings)
    without = planned(tickets.take(range(90)), **settings)
    assert [step.key for step in made.steps] == [step.key for step in without.steps]
    verdict = run_plan(made.plan).verdict
    pipeline = make_pipeline(TfidfVectorizer(), LinearSVM(class_weight="balanced"))
    predicted = pipeline.fit(tickets.texts[:90], tickets.labels[:90]).predict(tickets.texts[90:])
    assert verdict.held_out.score == pytest.approx(f1_score(tickets.labels[90:], predicted, average="macro"))


def test_scores_do_not_depend_on_the_number_of_threads(planned, tickets, monkeypatch):
    many = Corpus([f"{text} n{row % 97}" for row, text in enumerate(tickets.texts * 6)], tickets.labels * 6)
    results = []
    for threads in ("1", "4"):
        monkeypatch.setenv("VECTORDUEL_THREADS", threads)
        results.append(planned(many, preset="quick", store=threads).run())
    for one, four in zip(results[0].entries, results[1].entries, strict=True):
        np.testing.assert_array_equal(one.scores, four.scores)


def test_every_candidate_gets_the_same_seeded_folds(planned, tickets):
    result = planned(tickets, candidates=["tfidf"], seed=7).run()
    np.testing.assert_array_equal(result.fold, make_folds(tickets, 3, 7))
    assert not np.array_equal(result.fold, make_folds(tickets, 3, 0))
