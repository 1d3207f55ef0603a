import random

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import Ridge

from vectorduel import InputError, compare, load_model
from vectorduel.classifiers.regression import fit_regression
from vectorduel.data import unlabelled
from vectorduel.features.matrix import Features
from vectorduel.selection.config import Config
from vectorduel.selection.search.plan import make_plan

CLASSES = ["a", "b", "c"]
draw = random.Random(0)
TOPIC = {"".join(draw.choices("bcdfghklmnprstvz", k=6)): number % 3 for number in range(450)}


def texts_and_labels(count, seed):
    """Each text has two of its class's 150 words, so a few labelled texts show only some of them."""
    draw, words = random.Random(seed), list(TOPIC)
    topics = [row % 3 for row in range(count)]
    return [" ".join(draw.sample(words[topic::3], 2)) for topic in topics], [CLASSES[at] for at in topics]


class KnowsEveryWord(TransformerMixin, BaseEstimator):
    """Stands in for a pretrained encoder."""

    def fit(self, X, y=None):
        return self

    def transform(self, X):
        return np.array(
            [np.bincount([TOPIC[word] for word in text.lower().split()], minlength=3) for text in X], float
        )


def scores(labels=None, **options):
    texts, true = texts_and_labels(90, 0)
    options = {"classifiers": "ridge", "folds": 3, "unlabelled": texts_and_labels(900, 1)[0]} | options
    candidates = ["ngrams+chars", ("slow", KnowsEveryWord()), "student:slow"]
    result = compare(texts, label=labels or true, candidates=candidates, **options)
    return result, result.leaderboard.set_index("candidate")["macro_f1"]


@pytest.mark.parametrize("several", [False, True])
def test_a_student_learns_the_words_that_only_its_teacher_knew(several):
    labels = texts_and_labels(90, 0)[1]
    board = scores([[label, "any"][: 1 + (label != "a")] for label in labels] if several else None)[1]
    assert board["ngrams+chars"] < 0.75 and board["student:slow"] > 0.9


def test_with_shuffled_labels_a_student_scores_at_chance_even_on_copies_of_the_scored_texts():
    texts, labels = texts_and_labels(90, 0)
    more = [text.upper() for text in texts] + texts_and_labels(200, 1)[0]
    result, board = scores(random.Random(0).sample(labels, len(labels)), unlabelled=more)
    assert board["student:slow"] < 0.45 and not result.verdict.beats_guessing


def test_the_best_slow_model_teaches_by_itself_and_only_the_student_is_saved(tiny, tickets):
    rows = list(range(60))
    options = {"classifiers": "ridge", "folds": 2, "unlabelled": tickets.texts[60:], "max_size": 0.07}
    result = compare(tickets.take(rows), candidates=[f"mean:{tiny()}", f"tfidf+mean:{tiny()}"], **options)
    board = result.leaderboard
    teacher = board[~board["candidate"].str.startswith("student:")]["candidate"].iloc[0]
    assert len(board) == 3 and result.model.candidate == f"student:{teacher}"
    saved = load_model(result.save("results"))
    assert not any(method.is_slow for method in saved.scorer.methods())
    assert saved.explain("refund my card").exact
    assert (saved.predict(tickets.texts[60:]) == np.array(tickets.labels[60:])).mean() > 0.8


def test_a_model_over_the_latency_limit_counts_as_slow_and_without_one_the_verdict_says_so(tickets):
    options = {"candidates": "tfidf", "classifiers": "ridge", "folds": 2, "unlabelled": tickets.texts[60:]}
    labelled = tickets.take(list(range(60)))
    assert "student:tfidf" in set(compare(labelled, max_latency=1e-9, **options).leaderboard["candidate"])
    assert "unlabelled texts were not used" in compare(labelled, **options).failures[0].reason
    assert "--unlabelled" in compare(labelled, candidates="tfidf,student:tfidf", folds=2).failures[0].reason


def test_no_split_learns_from_a_copy_a_group_or_the_future_of_its_scored_rows():
    def table(count, seed, offset):
        texts, labels = texts_and_labels(count, seed)
        days = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(count) * 90 // count, "D")
        customers = [f"c{(row * 90 // count + offset * (row % 2)) // 3}" for row in range(count)]
        return pd.DataFrame({"text": texts, "label": labels, "customer": customers, "date": days.astype(str)})

    labelled, more = table(90, 0, 0), table(300, 1, 40)
    more.loc[::10, "text"] = labelled["text"][::-3].str.upper().tolist()
    config = Config(candidates=["student:tfidf"], group="customer", time="date", holdout=0.2, folds=3)
    plan = make_plan(config.read(labelled, unlabelled=more.drop(columns="label")), config)
    problem, by_text = plan.problem, more.drop_duplicates("text").set_index("text")
    for split in (*problem.splits, plan.all_rows):
        used = by_text.loc[plan.data.cells(plan.data.unlabelled_rows(split)).value[0]]
        scored = labelled.iloc[[*split.test, *problem.final.test]]
        assert len(used) > 10 and used["date"].max() < scored["date"].min()
        assert set(used["customer"]).isdisjoint(scored["customer"])
        assert set(used.index.str.lower()).isdisjoint(labelled["text"])
    with pytest.raises(InputError, match=r"--unlabelled: .* column 'date', which is not here"):
        config.read(labelled, unlabelled=more[["text", "customer"]])


def test_a_large_file_is_sampled_from_end_to_end(tickets, monkeypatch):
    monkeypatch.setattr(unlabelled, "MOST_UNLABELLED", 100)
    corpus = Config().read(tickets, unlabelled=["", *(f"text {row}" for row in range(1000))])
    rows = [int(text.split()[1]) for text in corpus.unlabelled.texts]
    assert len(set(rows)) == 100 and 400 < np.mean(rows) < 600
    assert "Of the 1,000 unlabelled texts, a random 100 are used." in corpus.notices


def test_the_regression_is_scikit_learns_ridge():
    random = np.random.default_rng(0)
    matrix = sparse.random_array((80, 200), density=0.1, format="csr", dtype=np.float32, rng=random)
    targets, features = random.normal(1, size=(80, 40)), Features((matrix,))
    expected = Ridge(0.3).fit(matrix.toarray(), targets).predict(matrix.toarray())
    assert fit_regression(features, targets, 0.3).scores(features) == pytest.approx(expected, abs=0.05)
