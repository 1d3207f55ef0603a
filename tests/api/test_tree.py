"""Labels that are paths in a tree of categories."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from fastapi.testclient import TestClient
from sklearn.metrics import f1_score

from vectorduel import InputError, TextClassifier, compare, evaluate, export, load_model, read_corpus
from vectorduel.api.suggesting import suggest
from vectorduel.model.stored import write_model
from vectorduel.monitoring.contest import contest
from vectorduel.report.pages import report_page
from vectorduel.report.predictions import predictions
from vectorduel.serving.app import make_app
from vectorduel.serving.versions import Follower, Version

TREE = [("billing", "refund"), ("billing", "other"), ("login", "reset"), ("login", "other"), ("spam", "")]
PATHS = {" > ".join(filter(None, path)) for path in TREE}
QUICK = {"candidates": "tfidf", "classifiers": "logreg", "folds": 3}


def tickets(rows, seed, words=3):
    """Nearly every text tells its category, and only half tell their subcategory."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame([TREE[at] for at in rng.integers(len(TREE), size=rows)], columns=["top", "sub"])
    table["text"] = [
        f"{top}{rng.integers(words)} " * (rng.random() < 0.9)
        + f"{sub}word " * (rng.random() < 0.5)
        + " ".join(f"w{word}" for word in rng.integers(30, size=4))
        for top, sub in zip(table.top, table["sub"], strict=True)
    ]
    return table


def paths(table, separator=" > "):
    return (table.top + separator + table["sub"]).str.removesuffix(separator)


def top(paths):
    return [path.partition(" > ")[0] for path in paths]


def is_on_the_way(answers, truth):
    return np.array([f"{true} > ".startswith(f"{own} > ") for own, true in zip(answers, truth, strict=True)])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    data = tickets(700, 0)
    data.loc[::10, "sub"] = ""
    return compare(data, levels="top,sub", target_precision=0.9, store=tmp_path_factory.mktemp("s"), **QUICK)


def test_each_level_has_its_score_and_only_whole_paths_are_scored(result):
    written, row = predictions(result.verdict.comparison, result.verdict.answers), result.leaderboard.iloc[0]
    assert set(written.label) == set(written.prediction) == set(result.model.classes_) == PATHS
    assert row.macro_f1 == pytest.approx(f1_score(written.label, written.prediction, average="macro"))
    tops = top(written.label), top(written.prediction)
    assert row.level_1_macro_f1 == pytest.approx(f1_score(*tops, average="macro"))
    assert f"{100 * np.mean(np.equal(*tops)):.1f}% down to level 1" in str(result.verdict)
    assert "with only an upper level" in report_page(result.verdict)


def test_under_a_threshold_the_answer_is_the_deepest_sure_level(result):
    write_model(result.model, Path("model"))
    model, new = load_model("model"), tickets(600, 1)
    whole, table = model.predict(new, min_confidence=0), model.predict_table(new, min_confidence=0.8)
    upper, lower = table.level_1_confidence, table.level_2_confidence
    assert (
        table.prediction.tolist() == np.select([lower >= 0.8, upper >= 0.8], [whole, top(whole)], "").tolist()
    )
    assert table.partial.equals(table.prediction.isin(["billing", "login"])) and table.partial.sum() > 50
    assert (table.confidence >= 0.8).equals(~table.declined) and table.declined.any()
    assert upper.mean() == pytest.approx(np.mean(np.equal(top(whole), new.top.tolist())), abs=0.04)
    assert model.explain(new.text[0]).prediction == whole[0]


def test_the_promised_precision_counts_each_answer_at_its_depth(result):
    model, new = result.model, tickets(600, 1)
    answers = model.predict(new)
    right = is_on_the_way(answers, paths(new))[answers != ""]
    found = evaluate(model, new)
    assert found.routing.precision == pytest.approx(right.mean()) and right.mean() > 0.87
    assert found.routing.coverage == pytest.approx(len(right) / 600, abs=0.01)
    assert model.routing.coverage == pytest.approx(len(right) / 600, abs=0.05)
    at = next(row for row in found.coverage if row["min_confidence"] == 0.8)
    answers = model.predict(new, min_confidence=0.8)
    assert at["accuracy"] == pytest.approx(is_on_the_way(answers, paths(new))[answers != ""].mean())


def test_an_audit_of_the_answers_gives_their_precision(result):
    new = tickets(900, 1)
    answers = result.model.predict_table(new, audit=0.3)
    right = is_on_the_way(answers.prediction, paths(new))[answers.audit]
    found = evaluate(result.model, new[answers.audit])
    assert found.picked == "audit" and found.routing.precision == pytest.approx(right.mean())
    handed_over = evaluate(result.model, new[answers.audit | answers.partial | answers.declined])
    assert handed_over.picked and not handed_over.dropped


def test_evaluate_reads_the_levels_and_names_a_path_outside_the_tree(result):
    model, new = result.model, tickets(300, 1)
    whole = model.predict(new, min_confidence=0)
    for data in (new, pd.DataFrame({"text": new.text, "label": paths(new).str.upper()})):
        score = evaluate(model, data).metrics["level_1_accuracy"].score
        assert score == pytest.approx(np.mean(np.equal(top(whole), new.top.tolist())))
    renamed = evaluate(model, new.replace({"top": {"billing": "money"}}), rename={"billing": "money"})
    assert renamed.metrics["accuracy"].score == pytest.approx(np.mean(whole == paths(new)))
    new.loc[0, ["top", "sub"]], new.loc[1, ["top", "sub"]] = ["login", "refund"], ["Login", ""]
    found = evaluate(model, new)
    assert "'login > refund' (row 1)" in str(found) and found.scored == 299
    assert "1 label with only an upper level" in " ".join(found.notices)
    assert list(suggest(model, new[["text"]], 5).table)[:4] == ["text", "top", "sub", "prediction"]


def test_a_better_tree_is_promoted(result):
    weak, rows = compare(tickets(30, 2), levels=["top", "sub"], **QUICK).model, tickets(400, 1)
    assert contest(result.model, weak, "version 1", read_corpus(rows, levels="top,sub"), "macro_f1").promoted


def test_rows_with_only_their_upper_level_train_it():
    data, new = tickets(600, 0, words=40), tickets(400, 1, words=40)
    data.loc[60:, "sub"] = ""
    scores = []
    for rows in (data[:60], data):
        model = compare(rows, levels="top,sub", tune={"logreg": {"C": [3, 10]}}, **QUICK).model
        assert set(model.classes_) == PATHS
        scores.append(np.mean(np.equal(top(model.predict(new)), new.top.tolist())))
    assert scores[1] > scores[0] + 0.15


def test_a_recipe_that_needs_whole_paths_is_skipped_by_name():
    data = tickets(90, 0)
    data.loc[::5, "sub"] = ""
    options = QUICK | {"candidates": "tfidf,student:tfidf", "unlabelled": tickets(60, 1)[["text"]]}
    result = compare(data, levels="top,sub", **options)
    assert result.leaderboard.candidate.tolist() == ["tfidf"]
    reasons = {failure.candidate: failure.reason for failure in result.failures}
    assert "only an upper level" in reasons["student:tfidf"]


def test_paths_in_one_cell_in_any_spelling_are_the_same_tree():
    data = tickets(60, 0)
    cells = paths(data, "/")
    cells[::7], cells[1::7] = "/" + cells[::7].str.upper(), cells[1::7].str.replace("/", " / ") + "/"
    corpus = read_corpus((data.text, cells), path_separator="/")
    assert corpus.labels == read_corpus(data, levels=["top", "sub"]).labels == paths(data).tolist()


def test_renaming_a_category_takes_its_children_along():
    result = compare(tickets(90, 0), levels="top,sub", rename={"Billing": "money"}, **QUICK)
    assert set(result.model.classes_) == {path.replace("billing", "money") for path in PATHS}


def test_text_classifier_answers_in_the_spelling_of_y():
    data = tickets(150, 0)
    y = paths(data, "/").where(data.index % 9 > 0, data.top)
    fitted = TextClassifier(path_separator="/", **QUICK).fit(data.text, y)
    assert set(fitted.predict(data.text)) == set(paths(data, "/"))
    assert fitted.result_.model.score(data.text, y) == fitted.score(data.text, y)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (["", "refund"], {"levels": "top,sub"}, "Row 3 has 'refund' in 'sub', and nothing above it in 'top'"),
        (["billing", "sum > 100"], {"levels": "top,sub"}, "Row 3 has 'sum > 100'"),
        (TREE[0], {"levels": "top"}, "two or more columns"),
        (TREE[0], {"levels": "top,sub", "label": "top"}, "Leave out --label"),
        (TREE[0], {"label": "top", "path_separator": "/"}, "No label in 'top' has a second level"),
    ],
)
def test_what_is_no_tree_is_refused(row, options, message):
    data = tickets(30, 0)
    data.loc[2, ["top", "sub"]] = row
    with pytest.raises(InputError, match=message):
        read_corpus(data, **options)


@pytest.mark.parametrize("routes", [True, False])
def test_an_export_and_a_server_answer_as_the_model(result, routes):
    model, texts = result.model if routes else replace(result.model, routing=None), [*tickets(99, 1).text, ""]
    expected = model.predict_table(texts)
    session = onnxruntime.InferenceSession(export(model, "portable") / "model.onnx")
    found = session.run(["label", *expected.columns[1:]], {"text": texts})
    pd.testing.assert_frame_equal(
        pd.DataFrame(dict(zip(expected, found, strict=True))), expected, check_dtype=False, atol=3e-4
    )
    server = TestClient(make_app(Follower("results", Version("one", model)), 20_000, None))
    assert server.post("/invocations", json={"inputs": texts}).json()["predictions"] == expected.to_dict(
        "records"
    )
    assert ('prediction="billing"' in server.get("/metrics").text) == routes


@pytest.mark.parametrize("root", ["", "all/"])
def test_a_deeper_tree_is_no_surer_further_down(root):
    data = tickets(200, 0)
    y = root + np.where(data.top == "spam", "junk/", "help/") + paths(data, "/")
    model = compare((data.text, y), path_separator="/", target_precision=0.9, **QUICK).model
    by_level = model.predict_table(data.text).filter(like="level_").to_numpy()
    assert by_level.shape[1] == 3 + bool(root) and (np.diff(by_level) <= 0).all()
    session = onnxruntime.InferenceSession(export(model, "portable") / "model.onnx")
    assert (
        session.run(["label"], {"text": data.text.tolist()})[0].tolist() == model.predict(data.text).tolist()
    )
