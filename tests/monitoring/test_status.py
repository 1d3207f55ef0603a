"""The status of an evaluation, however its labels were picked or spelt."""

import json
import shlex
from dataclasses import replace
from types import SimpleNamespace

import pandas as pd
import pytest
import typer
from sklearn.metrics import f1_score
from typer.testing import CliRunner

from vectorduel import InputError, evaluate
from vectorduel.api.suggesting import suggest

FOUR = ("billing", "delivery", "login", "garden")


@pytest.fixture(scope="module")
def month(draw):
    return draw(1500, seed=11)


@pytest.fixture(scope="module")
def routed(router, month):
    return month.join(router.predict_table(month, audit=0.15))


def is_green(found):
    return 'class="verdict good"' in (found.save("page") / "report.html").read_text()


def test_random_labels_that_keep_the_promise_are_good_everywhere(model, month):
    found = evaluate(model, month[:500])
    assert (found.status, found.picked) == ("good", None) and is_green(found)
    content = json.loads(found.as_json())
    assert (content["status"], content["next"], content["format_version"]) == ("good", found.next, 2)
    assert str(found).startswith("Status: good.") and str(found).endswith(f"Next: {found.next}")


def test_labels_on_declined_rows_only_show_no_drop(router, routed):
    whole = evaluate(router, routed.assign(queue=routed.queue.where(routed.declined)))
    alone = evaluate(router, routed[routed.declined][["body", "queue"]])
    assert [(found.status, found.picked) for found in (whole, alone)] == [
        ("unknown", "labels"),
        ("unknown", "file"),
    ]
    assert whole.metrics["accuracy"].score < router.record.promise[0] - 0.2
    assert whole.promise.ci_low < 0 < whole.promise.ci_high and "--audit" in whole.next
    assert whole.routing.coverage == pytest.approx(1 - routed.declined.mean(), abs=0.002)
    assert whole.routing.precision is None and alone.routing.coverage is None and alone.drift is None
    assert evaluate(router, routed[routed.declined], random_labels=True).status == "dropped"


def test_the_file_of_suggest_shows_no_drop_unless_there_is_one(model, month):
    chosen = suggest(model, month[["body"]].reset_index(), count=150).table
    chosen["queue"] = month.queue[chosen["index"].astype(int)].to_numpy()
    format_2 = replace(model, record=replace(model.record, out_of_fold=None))
    assert evaluate(model, chosen).status == evaluate(format_2, chosen).status == "unknown"
    others = {"billing": "login", "login": "delivery", "delivery": "billing"}
    assert evaluate(model, chosen.assign(queue=chosen.prediction.map(others))).status == "dropped"


def test_an_audit_gives_the_precision_against_the_promise(router, routed):
    labelled, audited = routed.declined | routed.audit, routed[routed.audit]
    for rows in (routed.assign(queue=routed.queue.where(labelled)), routed[labelled][["body", "queue"]]):
        found = evaluate(router, rows)
        assert found.status == "good" and found.routing.audited == len(audited)
        assert found.routing.precision == pytest.approx((audited.prediction == audited.queue).mean())
    spoilt = routed.queue.where(routed.index % 4 > 0, "login").where(labelled)
    found = evaluate(router, routed.assign(queue=spoilt))
    assert found.status == "dropped" and found.routing.ci_high < 0.95


def test_harder_traffic_with_random_labels_is_a_drop(model, month):
    rows = month[:500]
    cut = rows.body.where(rows.index % 3 > 0, rows.body.str.split().str[:2].str.join(" "))
    found = evaluate(model, rows.assign(body=cut))
    assert (found.status, found.picked) == ("dropped", None) and not is_green(found)


def test_texts_that_the_model_cannot_read_are_a_drop_and_not_a_picked_sample(router, month):
    found = evaluate(router, month[:200].assign(body=month.body.str[::-1]))
    assert (found.status, found.picked, found.routing.coverage_fell) == ("dropped", None, True)


def test_a_column_of_ids_is_refused_as_labels(model, month):
    with pytest.raises(InputError, match="the model's classes are 'billing'"):
        evaluate(model, month[:50].assign(queue=range(50)))


def test_one_mistyped_label_is_named_and_costs_one_row(model, month):
    rows = month[:500].copy()
    rows.loc[6, "queue"] = "biling"
    found = evaluate(model, rows)
    expected = f1_score(rows.queue, model.predict(rows), labels=model.classes_, average="macro")
    assert found.status == "good" and found.metrics["macro_f1"].score == pytest.approx(expected)
    (typo,) = found.unknown_classes
    assert (typo.label, typo.texts) == ("biling", 1) and f"'biling' (row {typo.rows[0]})" in str(found)


def test_a_file_of_one_class_is_set_against_that_class(result, model, month):
    found = evaluate(model, month[month.queue == "login"])
    own = result.verdict.answers.decided[result.verdict.comparison.y == 2] == 2
    assert found.promise.promised == pytest.approx(f1_score([True] * len(own), own), abs=0.005)
    assert found.status == "unknown" and "better than expected" not in str(found)


def test_a_retired_class_is_named_and_renaming_merges_it(train, draw):
    model, rows = train(draw(600, 0, FOUR)).model, draw(500, 1, FOUR).replace({"garden": "delivery"})
    found, given = evaluate(model, rows), model.predict(rows)
    (retired,) = found.missing_classes
    assert (found.status, retired.label, retired.texts) == ("dropped", "garden", sum(given == "garden"))
    assert "--rename garden=delivery" in found.next and found.classes[0]["label"] == "garden"
    merged = evaluate(model, rows, rename={"Garden": "DELIVERY"})
    expected = f1_score(rows.queue, pd.Series(given).replace({"garden": "delivery"}), average="macro")
    assert "'gardn', which is neither" in evaluate(model, rows[:9], rename={"gardn": "delivery"}).notices[0]
    assert merged.status == "good" and merged.metrics["macro_f1"].score == pytest.approx(expected)


@pytest.mark.parametrize("column", ["queue", "label"])
@pytest.mark.parametrize("names", [{"billing": "0", "delivery": "1", "login": "2"}, {"login": "sign in"}])
def test_renamed_classes_and_codes_get_the_flags_that_read_them(model, month, column, names):
    rows = month[:500].replace(names).rename(columns={"queue": column})
    found = evaluate(model, rows)
    assert found.status == "unknown" and not found.metrics and not is_green(found)
    flags = shlex.split(found.next.partition("with ")[2].partition(". ")[0])[1::2]
    assert evaluate(model, rows, rename=flags).metrics == evaluate(model, month[:500]).metrics


def test_a_model_trained_with_renames_reads_the_old_names(train, draw):
    model = train(draw(300, 0, FOUR), rename={"garden": "delivery"}).model
    assert list(model.classes_) == ["billing", "delivery", "login"]
    assert not evaluate(model, draw(200, 1, FOUR)).unknown_classes
    with pytest.raises(InputError, match="OLD=NEW"):
        train(draw(300, 0), rename=["garden"])


def test_empty_answers_of_a_rival_are_left_out_of_both_sides(model, month):
    rows = month[:400].assign(rules=month.queue.where(month.index % 2 == 0))
    found, half = evaluate(model, rows, against="rules"), rows.dropna()
    assert (found.against.rows, found.against.other_score) == (200, 1) and "200 are empty" in str(found)
    assert found.against.score == pytest.approx(f1_score(half.queue, model.predict(half), average="macro"))


@pytest.mark.parametrize("labelled", [0, 3])
@pytest.mark.parametrize("rows", [3, 300])
def test_too_few_labels_are_unknown_and_never_green(model, month, rows, labelled):
    found = evaluate(model, month[:rows].assign(queue=month.queue[:labelled]))
    assert found.status == "unknown" and "Label a random sample" in found.next and not is_green(found)


def test_fail_on_gives_the_exit_code(result, month, monkeypatch):
    from vectorduel.cli.evaluate import evaluate as command

    monkeypatch.setattr(
        "vectorduel.tracking.evaluations.log_evaluation", lambda *_: SimpleNamespace(directions="")
    )
    app = typer.Typer()
    app.command()(command)
    result.save("results")
    month[:3].to_csv("few.csv", index=False)
    for statuses, code in (("dropped,drifted", 0), ("dropped,Unknown", 3)):
        run = CliRunner().invoke(app, ["results", "few.csv", "--fail-on", statuses], catch_exceptions=False)
        assert run.exit_code == code and "Status: unknown" in run.stdout
    with pytest.raises(InputError, match="dropped"):
        CliRunner().invoke(app, ["results", "few.csv", "--fail-on", "droped"], catch_exceptions=False)
