"""Labels with an order, from reading them to promoting a model."""

import re
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import cohen_kappa_score, mean_absolute_error

from vectorduel import InputError, TextClassifier, compare, evaluate, export, load_model, read_corpus
from vectorduel.api.suggesting import suggest
from vectorduel.classifiers.logistic import Logistic
from vectorduel.classifiers.ordinal import fit_ordinal
from vectorduel.features.matrix import Features
from vectorduel.model.stored import write_model
from vectorduel.monitoring.contest import contest
from vectorduel.report.pages import report_page
from vectorduel.report.predictions import predictions
from vectorduel.serving.app import make_app
from vectorduel.serving.versions import Follower, Version
from vectorduel.task.audit import audit
from vectorduel.task.ordered import Ordered

ORDER = ["low", "medium", "high", "urgent"]
QUICK = {"candidates": "tfidf", "folds": 3}


def tickets(rows, seed, names=ORDER):
    """The higher a ticket's priority, the more of its words are hot ones."""
    rng = np.random.default_rng(seed)
    steps = rng.integers(len(names), size=rows)
    hot = rng.random((rows, 14)) < (steps[:, None] + 0.5) / len(names)
    texts = [" ".join(f"{'hot' if own else 'calm'}{rng.integers(12)}" for own in row) for row in hot]
    return pd.DataFrame({"text": texts, "label": [names[step] for step in steps]})


def steps(labels):
    return [ORDER.index(label) for label in labels]


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    return compare(
        tickets(450, 0),
        order="Low, medium,high,urgent",
        candidates=["hashing(n_features=2)", "tfidf"],
        preset="quick",
        folds=3,
        store=tmp_path_factory.mktemp("store"),
    )


def test_the_least_error_wins_and_ordinal_heads_compete(result):
    board, verdict = result.leaderboard, result.verdict
    assert set(board.classifier) == {"svm", "logreg", "ordinal_svm", "ordinal_logreg"}
    assert board.mae.is_monotonic_increasing and verdict.recommended.candidate == "tfidf"
    written = predictions(verdict.comparison, verdict.answers)
    true, given = steps(written.label), steps(written.prediction)
    row = board.iloc[verdict.comparison.ranked.index(verdict.recommended)]
    assert row.mae == pytest.approx(mean_absolute_error(true, given))
    assert row.qwk == pytest.approx(cohen_kappa_score(true, given, weights="quadratic"))
    assert row.mae <= verdict.expected.score < verdict.guessing and verdict.beats_guessing
    assert f"mean error on new texts like these: {verdict.expected.score:.3f}" in str(verdict)


def test_the_report_keeps_the_order_and_the_unit(result):
    page = report_page(result.verdict)
    for section in ('id="classes"', 'id="confusion"', 'id="audit"'):
        assert re.findall(rf">({'|'.join(ORDER)})<", page.partition(section)[2])[:4] == ORDER
    assert f"<b>{result.leaderboard.mae[0]:.3f}</b>" in page and "1 step off" in page


@pytest.mark.parametrize("name", ["mae", "qwk"])
def test_a_rows_influence_is_the_jackknifes(name):
    rng = np.random.default_rng(0)
    metric = Ordered(("a", "b", "d"), ("a", "b", "c", "d")).metrics[name]
    y, scores = rng.integers(3, size=40), rng.random((40, 3))
    true, given = np.array([0, 1, 3])[y], np.array([0, 1, 3])[scores.argmax(axis=1)]

    def theirs(rows):
        if name == "mae":
            return mean_absolute_error(true[rows], given[rows])
        return cohen_kappa_score(true[rows], given[rows], weights="quadratic", labels=range(4))

    without = np.array([theirs(np.arange(40) != row) for row in range(40)])
    assert metric.score(y, scores) == pytest.approx(theirs(np.arange(40)))
    assert metric.influence(y, scores) == pytest.approx(39 * (without.mean() - without))


def test_an_ordinal_head_answers_the_median_of_one_model_for_each_cut():
    rng = np.random.default_rng(0)
    x = rng.normal(size=(300, 3)).astype(np.float32)
    y = np.array([0, 1, 3, 4])[np.digitize(x[:, 0] + rng.normal(size=300) / 2, [-1, 0, 1])]
    head = fit_ordinal(Logistic(), Features((x,)), y, 5, balanced=False)
    above = sum(LogisticRegression().fit(x, y > cut).predict(x).astype(int) for cut in (0, 1, 3))
    assert np.mean(head.scores(Features((x,))).argmax(axis=1) == np.array([0, 1, 3, 4])[above]) > 0.98


def test_a_saved_model_is_evaluated_in_steps(result):
    write_model(result.model, Path("model"))
    model, new = load_model("model"), tickets(400, 1)
    true, given = steps(new.label), steps(model.predict(new.text))
    found = evaluate(model, new)
    assert found.status == "good" and [row["label"] for row in found.classes] == ORDER
    assert found.metrics["mae"].score == pytest.approx(mean_absolute_error(true, given))
    assert found.metrics["qwk"].score == pytest.approx(cohen_kappa_score(true, given, weights="quadratic"))
    assert found.distances == pytest.approx(np.bincount(np.abs(np.subtract(true, given))) / 400)
    assert model.explain(new.text[0]).prediction == ORDER[given[0]] and model.explain(new.text[0]).exact
    assert set(suggest(model, new[["text"]], 5).table.prediction) <= set(ORDER)

    shuffled = np.random.default_rng(0).permutation(new.label)
    assert evaluate(model, new.assign(label=shuffled)).status == "dropped"
    assert "It is better than old" in str(evaluate(model, new.assign(old=shuffled), against="old"))
    merged = evaluate(model, new, rename={"urgent": "high"})
    assert merged.metrics["mae"].score == pytest.approx(
        mean_absolute_error(np.minimum(true, 2), np.minimum(given, 2))
    )
    new.loc[3, "label"] = "blocker"
    assert "'blocker' (row 4)" in str(evaluate(model, new))


def test_promotion_goes_to_the_smaller_error_also_against_a_flat_champion(result):
    weak = compare(tickets(450, 0), candidates="hashing(n_features=2)", classifiers="svm", folds=3).model
    rows = read_corpus(tickets(400, 1))
    won = contest(result.model, weak, "version 1", rows, "mae")
    error = mean_absolute_error(steps(rows.labels), steps(weak.predict(rows.texts)))
    assert won.promoted and f"{error:.4f} for version 1" in won.reason
    worse = compare(tickets(24, 2), order=ORDER, classifiers="svm", **QUICK).model
    assert not contest(worse, result.model, "version 1", rows, "mae").promoted


def test_numbers_are_ordered_by_value_and_keep_their_type():
    data = tickets(150, 0, [8, 9, 10, 11])
    fitted = TextClassifier(ordered=True, classifiers="ordinal_ridge", **QUICK).fit(data.text, data.label)
    assert fitted.result_.verdict.comparison.classes == ["8", "9", "10", "11"]
    assert (
        fitted.classes_[fitted.predict_proba(data.text).argmax(axis=1)] == fitted.predict(data.text)
    ).all()
    assert mean_absolute_error(data.label, fitted.predict(data.text)) < 0.6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"order": "low,medium,high"}, r"--order lacks 'urgent' \(row 1, "),
        ({"order": "low,medium,high,urgent,LOW"}, "names 'low' twice"),
        ({"ordered": True}, "--order 'low,medium,high,urgent'"),
        ({"metric": "qwk"}, "qwk needs labels with an order"),
        ({"classifiers": "ordinal_svm"}, "ordinal_svm needs labels with an order"),
    ],
)
def test_a_missing_or_wrong_order_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        compare(tickets(40, 0), **QUICK, **options)


@pytest.mark.parametrize(
    ("names", "flag"),
    [
        ([1, 2, 3, 4, 5], "--ordered"),
        (["1 star", "2 stars", "3 stars"], "--ordered"),
        (["High", "Low", "Medium"], "--order 'Low,Medium,High'"),
        ([200, 404, 500], None),
        (["billing", "login", "high"], None),
    ],
)
def test_a_scale_gets_a_hint_and_stays_flat(names, flag):
    corpus = read_corpus(tickets(40, 0, names))
    hints = [warning for warning in audit(corpus).warnings if "scale" in warning]
    assert [f"with {flag}," in hint for hint in hints] == [True] * bool(flag)
    assert not corpus.schema.labels.order


def test_an_export_and_a_server_answer_as_the_model(result):
    model, texts = result.model, [*tickets(60, 1).text, ""]
    expected = model.predict_table(texts)
    session = onnxruntime.InferenceSession(export(model, "portable") / "model.onnx")
    label, probabilities = session.run(["label", "probabilities"], {"text": texts})
    assert label.tolist() == expected.prediction.tolist()
    assert probabilities == pytest.approx(model.predict_proba(texts), abs=3e-4)
    server = TestClient(make_app(Follower("results", Version("one", model)), 20_000, None))
    assert server.post("/invocations", json={"inputs": texts}).json()["predictions"] == expected.to_dict(
        "records"
    )
