import gc
import json
import tracemalloc
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.preprocessing import MultiLabelBinarizer

from vectorduel import InputError, evaluate, read_corpus
from vectorduel.api.evaluating import evaluate_loaded
from vectorduel.api.suggesting import suggest
from vectorduel.data import batches
from vectorduel.monitoring import drift, tally
from vectorduel.report.evaluation import as_markdown


@pytest.fixture(scope="module")
def new(draw):
    return draw(400, seed=1)


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(batches, "BATCH_ROWS", 70)


def scores_of(found):
    return {name: estimate.score for name, estimate in found.metrics.items()}


def macro_scores(y, answers):
    precision, recall, f1, _ = metrics.precision_recall_fscore_support(
        y, answers, average="macro", zero_division=0
    )
    accuracy = metrics.accuracy_score(y, answers)
    return {"macro_precision": precision, "macro_recall": recall, "macro_f1": f1, "accuracy": accuracy}


def test_one_label_equals_scikit_learn(model, new, small_batches):
    found, table = evaluate(model, new), model.predict_table(new)
    expected = macro_scores(new.queue, table.prediction) | {
        "balanced_accuracy": metrics.balanced_accuracy_score(new.queue, table.prediction),
        "macro_auc": metrics.roc_auc_score(pd.get_dummies(new.queue), model.scores(new)),
    }
    assert scores_of(found) == pytest.approx(expected) and expected["accuracy"] < 0.97
    report = metrics.classification_report(new.queue, table.prediction, output_dict=True)
    assert {row["label"]: row["f1"] for row in found.classes} == pytest.approx(
        {name: report[name]["f1-score"] for name in model.classes_}
    )
    right = table.prediction == new.queue
    gaps = (table.confidence - right).groupby((table.confidence * 10).astype(int)).sum()
    assert found.calibration["error"] == pytest.approx(gaps.abs().sum() / len(new))
    for row in found.coverage:
        kept = table.confidence >= row["min_confidence"]
        assert (row["kept"], row["accuracy"]) == pytest.approx((kept.mean(), right[kept].mean()))
    worst = table.confidence[~right].sort_values(ascending=False, kind="stable")[:50]
    assert [row["text"] for row in found.mistakes] == new.body[worst.index].tolist()


def test_several_labels_equal_scikit_learn(tagger, tagged, small_batches):
    rows, binary = tagged(300, seed=1), MultiLabelBinarizer(classes=tagger.classes_)
    y, answers = binary.fit_transform(rows.queue.str.split("|")), binary.transform(tagger.predict(rows))
    expected = macro_scores(y, answers) | {
        "micro_f1": metrics.f1_score(y, answers, average="micro"),
        "macro_auc": metrics.roc_auc_score(y, tagger.scores(rows)),
        "balanced_accuracy": np.mean(list(map(metrics.balanced_accuracy_score, y.T, answers.T))),
    }
    assert scores_of(evaluate(tagger, rows)) == pytest.approx(expected)
    respelt = rows.assign(queue=rows.queue.str.upper().str.replace("|", ", "), rules="billing")
    found = evaluate(tagger, respelt, against="rules")
    assert scores_of(found) == pytest.approx(expected)
    assert found.against.other_score == pytest.approx(macro_scores(y, [[1, 0, 0]] * 300)["macro_f1"])


def test_an_empty_cell_is_an_answer_only_if_it_was_one_in_training(tagger, tagged, train):
    def with_gaps(rows):
        return rows.assign(queue=rows.queue.where(rows.index % 5 > 0, ""))

    rows = with_gaps(tagged(100, seed=1))
    assert evaluate(tagger, rows).left_out["unlabelled"] == 20
    assert (
        evaluate(train(with_gaps(tagged(100, seed=0)), multi_label=True, folds=2).model, rows).scored == 100
    )


def test_a_corpus_and_lists_are_scored_as_a_table_is(model, tagger, tagged, new):
    for data in (
        read_corpus(new.rename(columns={"body": "text"})),
        (new.body.tolist(), new.queue.to_numpy()),
    ):
        assert evaluate(model, data).metrics == evaluate(model, new).metrics
    rows = tagged(100, seed=1)
    assert evaluate(tagger, read_corpus(rows, multi_label=True)).metrics == evaluate(tagger, rows).metrics


def test_a_class_that_the_model_lacks_counts_as_wrong(model, draw):
    rows = draw(200, seed=2, topics=["billing", "delivery", "login", "garden"])
    found = evaluate(model, rows)
    assert scores_of(found)["macro_f1"] == pytest.approx(
        metrics.f1_score(rows.queue, model.predict(rows), labels=model.classes_, average="macro")
    )
    assert found.dropped and f"'garden' ({sum(rows.queue == 'garden')} rows" in str(found)


def test_beyond_the_sample_scores_stay_exact_and_intervals_narrow(model, draw, monkeypatch, small_batches):
    rows = draw(1600, seed=3)
    whole = evaluate(model, rows)
    monkeypatch.setattr(tally, "SAMPLE", 400)
    sampled = evaluate(model, rows)
    exact, rough = whole.metrics["macro_f1"], sampled.metrics["macro_f1"]
    assert rough.score == exact.score
    assert rough.ci_high - rough.ci_low == pytest.approx(exact.ci_high - exact.ci_low, rel=0.2)
    assert sampled.notices == ["For macro ROC AUC, 400 of the rows were sampled."] and not whole.notices


def test_rows_that_it_has_seen_or_cannot_score_are_counted_out(model, new, trained_on):
    seen = trained_on[:50].assign(body="  " + trained_on.body[:50].str.upper())
    others = pd.DataFrame({"body": ["", "no label here"], "queue": ["login", None]})
    found = evaluate(model, pd.concat([seen, new, others]))
    assert (found.documents, found.scored) == (452, 400)
    assert found.left_out == {"empty": 1, "seen": 50, "seen_group": 0, "unlabelled": 1}
    assert found.metrics == evaluate(model, new).metrics
    nothing = evaluate(model, trained_on)
    assert (nothing.scored, nothing.drift, nothing.metrics) == (0, None, {})
    assert "No row is left" in nothing.notices[0]


def test_groups_columns_and_features_are_remembered(train, draw):
    def table(seed, first):
        rows = draw(120, seed)
        return rows.assign(subject="re " + rows.body.str[:9], channel="mail", user=first + rows.index // 3)

    model = train(table(4, 0), text=["subject", "body"], feature="channel", group="user").model
    later = pd.concat([table(5, 30), table(4, 100)[:7]]).iloc[:, ::-1]
    assert evaluate(model, later).left_out == {"empty": 0, "seen": 7, "seen_group": 30, "unlabelled": 0}
    assert "'user' is not here" in evaluate(model, later.drop(columns="user")).notices[0]


def test_against_a_column_is_a_paired_t_interval(train, trained_on, new):
    from scipy.stats import ttest_rel

    model = train(trained_on, metric="accuracy").model
    rules = new.queue.where(new.index % 4 > 0, "I cannot say").str.title()
    found = evaluate(model, new.assign(old_rules=rules), against="old_rules")
    ours, theirs = (1.0 * (answers == new.queue) for answers in (model.predict(new), rules.str.lower()))
    assert found.against.difference == pytest.approx(ours.mean() - theirs.mean())
    interval = ttest_rel(ours, theirs).confidence_interval()
    assert (found.against.ci_low, found.against.ci_high) == pytest.approx(tuple(interval))
    assert "It is better than old_rules" in str(found) and "named no class" in found.notices[0]


def test_against_a_model_scores_rows_that_neither_has_seen(model, train, new):
    other = train(new[:100].rename(columns={"body": "message"}), text="message").model
    found = evaluate(model, new.assign(message=new.body), against=other)
    fair = new[100:]
    ours, theirs = (
        metrics.f1_score(fair.queue, m.predict(fair.body), average="macro") for m in (model, other)
    )
    assert (found.scored, found.left_out["seen"]) == (300, 100)
    assert found.against.difference == pytest.approx(ours - theirs)


def test_a_drop_is_set_against_the_promise(result, model, new):
    fine = evaluate(model, new)
    assert fine.promise.promised == result.verdict.expected.score and not fine.dropped
    spoilt = evaluate(model, new.assign(queue=new.queue.where(new.index % 4 > 0, "login")))
    assert spoilt.dropped and spoilt.promise.ci_high < 0 and not spoilt.drifted


def test_a_column_of_guesses_is_never_taken_for_the_labels(model, new):
    found = evaluate(model, new.rename(columns={"queue": "routed_to"}).assign(predicted_label="login"))
    assert not found.metrics and found.drift and "'routed_to' holds the model's classes" in found.notices[0]
    assert evaluate(model, new.rename(columns={"queue": "Category"})).scored == 400
    assert not evaluate(model, new.assign(queue="")).metrics
    codes = evaluate(
        model, new[["body"]].assign(label=new.queue.map({"billing": 0, "delivery": 1, "login": 2}))
    )
    assert codes.status == "unknown" and "--rename 2=login" in codes.next


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({"rules": ""}, {"against": "rules"}, "has no answer"),
        ({}, {"against": "rules"}, "no column 'rules' for --against"),
        ({"queue": "", "rules": "login"}, {"against": "rules"}, "needs true labels"),
        ({"queue": lambda rows: [["login", "billing"]] * len(rows)}, {}, "has 2 labels"),
        ({}, {"label": "tag"}, "no column 'tag'"),
    ],
)
def test_bad_input_is_named(model, new, change, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(model, new.assign(**change), **options)


def test_a_model_of_format_1_is_scored_with_a_warning(model, new):
    old = replace(model, known=None, record=None)
    found = evaluate(old, new, label="queue")
    assert found.metrics == evaluate(model, new).metrics and "unfairly high" in found.notices[0]
    assert found.as_dict()["drift"] == {"alarm": None} and found.promise is None
    with pytest.raises(InputError, match="nothing to measure drift against"):
        evaluate(old, new.body)


def test_the_report_and_the_json_are_saved_and_texts_stay_text(model, new):
    hostile = "<script>alert(1)</script> | [a](b) roses"
    strange = pd.DataFrame({"body": [f"{hostile} {n}" for n in range(100)], "queue": "<b>new</b>"})
    found = evaluate(model, pd.concat([new, strange]).assign(rules="login"), against="rules")
    folder = found.save("march")
    page, content = (folder / "report.html").read_text(), json.loads((folder / "evaluation.json").read_text())
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>new" not in page
    assert r"\<script>alert(1)\</script> \| \[a\](b)" in as_markdown(found)
    assert (content["documents"], content["scored"], content["drift"]["alarm"]) == (500, 500, True)
    assert content["metrics"] == scores_of(found)
    assert content["against"]["ci_low"] < content["against"]["difference"] < content["against"]["ci_high"]
    found.save("march")
    Path("report.html").write_text("mine")
    with pytest.raises(InputError, match="would be replaced"):
        found.save(".")


@pytest.mark.parametrize("command", ["evaluate", "suggest"])
def test_ten_times_the_rows_need_about_the_same_memory(model, draw, monkeypatch, command):
    for module, name in ((batches, "BATCH_ROWS"), (batches, "SAMPLE"), (tally, "SAMPLE"), (drift, "SAMPLE")):
        monkeypatch.setattr(module, name, 100)
    rows, held = draw(2000, seed=6), {}
    rows.assign(queue=rows.queue if command == "evaluate" else "").to_csv("rows.csv", index=False)

    def note(count):
        if count in (200, 2000):
            gc.collect()
            held[count] = tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        if command == "evaluate":
            evaluate_loaded(model, "model", "rows.csv", on_rows=note)
        else:
            suggest(model, "rows.csv", 10, on_rows=note)
    finally:
        tracemalloc.stop()
    assert held[2000] - held[200] < 1800 * 50, "A row's text alone takes 100 bytes."
