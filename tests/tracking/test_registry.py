import json
import random
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest
import typer
from sklearn.metrics import accuracy_score
from typer.testing import CliRunner

from vectorduel import InputError, compare, load_model, read_corpus
from vectorduel.model.stored import write_model
from vectorduel.task.holdout import with_holdout
from vectorduel.tracking.registry import check_model_name, register
from vectorduel.tracking.runs import tracked_comparison


@pytest.fixture
def held_out(tickets):
    return tickets.take(range(90, 120))


@pytest.fixture
def submit(client, fit, tickets, held_out):
    """Register a model that was trained on the first ``rows`` tickets."""

    def submit(rows, against=held_out, **changes):
        model = fit(**{"texts": tickets.texts[:rows], "labels": tickets.labels[:rows], **changes})
        with tracked_comparison("tickets", {}) as run:
            return model, register("router", run, model, against, "accuracy")

    return submit


def champion(client):
    return int(client.get_model_version_by_alias("router", "champion").version)


def test_the_champion_moves_only_to_a_model_that_is_surely_no_worse(client, submit, held_out):
    path_before = list(sys.path)
    models, promotions = zip(*(submit(rows) for rows in (12, 3, 90, 90)), strict=True)
    scores = [accuracy_score(held_out.labels, m.predict(held_out.texts)) for m in models]
    assert scores[1] < scores[0] < scores[2] == scores[3]
    assert [(p.version, p.promoted) for p in promotions] == [(1, True), (2, False), (3, True), (4, False)]
    assert f"{scores[1]:.4f} for the new version and {scores[0]:.4f} for version 1" in promotions[1].sentence
    assert champion(client) == 3 and "too unsure" in promotions[3].sentence  # A tie on 30 rows.
    first, second, third, fourth = (client.get_model_version("router", n).description for n in "1234")
    assert first == "Promoted when it was registered: there was no champion. Version 3 replaced it."
    assert second.startswith("Not promoted over version 1: accuracy on 30 held-out rows")
    assert "replaced" not in third + fourth
    assert sys.path == path_before
    second = load_model("models:/router/2")
    assert second.predict_table(held_out.texts).equals(models[1].predict_table(held_out.texts))


def test_classes_are_matched_by_name_when_a_new_one_appears(client, submit, tickets, held_out):
    old = tickets.take([row for row in range(90) if tickets.labels[row] != "billing"])
    model, _ = submit(0, texts=old.texts, labels=old.labels)
    expected = accuracy_score(held_out.labels, model.predict(held_out.texts))
    assert f"{expected:.4f} for version 1" in submit(90)[1].sentence
    assert champion(client) == 2


def test_without_a_fair_contest_the_champion_stays(client, submit):
    submit(3)
    assert "no held-out rows" in submit(90, against=None)[1].sentence
    shutil.rmtree(Path("mlruns/mlartifacts"))
    assert "could not be scored" in submit(90)[1].sentence
    assert champion(client) == 1


@pytest.fixture(scope="module")
def noisy(tickets):
    """600 tickets. Rare words let a model learn each by heart, and a fifth of the labels are wrong."""
    rng = random.Random(0)
    rows = []
    for number in range(600):
        at = rng.randrange(len(tickets))
        rare = "".join(rng.choices("abcdefgh", k=9))
        label = tickets.labels[at] if rng.random() < 0.7 else rng.choice(tickets.labels)
        rows.append((f"{tickets.texts[at]} {rare} {rare[::-1]}", label, f"user {number // 3}"))
    return pd.DataFrame(rows, columns=["text", "label", "user"])


@pytest.fixture
def enter(client, tmp_path):
    """Compare, log and register, as the command does. ``old`` drops what format 1 did not have."""

    def enter(rows, candidate="tfidf", classifier="svm", old=False, **settings):
        settings |= {"candidates": [candidate], "classifiers": [classifier], "folds": 2, "metric": "accuracy"}
        result = compare(rows, text="text", label="label", **settings)
        comparison, model = result.verdict.comparison, result.model
        held_out = comparison.corpus.take(comparison.problem.final.test.tolist())
        with tracked_comparison("tickets", comparison.config) as run:
            run.log_scores(comparison)
            stored = replace(model, known=None, record=None) if old else model
            promotion = register(
                "router", run, stored, held_out, "accuracy", contender=result.tested, corpus=comparison.corpus
            )
        return model, held_out, promotion

    return enter


BY_HEART = {"tokenizer": {"min_length": 9}}


@pytest.mark.parametrize(
    ("old", "shuffled", "note"),
    [
        (False, False, "cannot read."),
        (True, False, "worked out from its run."),
        (True, True, "may be unfair."),
    ],
)
def test_a_champion_gains_nothing_from_rows_that_it_has_seen(client, enter, noisy, old, shuffled, note):
    champion, unseen, _ = enter(noisy[:560], holdout=0.1, old=old, **BY_HEART)
    rows = noisy[::-1] if shuffled else noisy
    challenger, held_out, promotion = enter(rows, "tfidf(min_df=3)", holdout=0.4)

    new_to_it = {*unseen.texts} if shuffled else {*unseen.texts, *noisy.text[560:]}
    fair = [at for at, text in enumerate(held_out.texts) if text in new_to_it]
    if shuffled:  # The rule cannot tell a new row from an old one, only which side it would have been on.
        kept_from_it = set(noisy.text[with_holdout(read_corpus(noisy), 0.1).held_out])
        fair = [at for at, text in enumerate(held_out.texts) if text in kept_from_it]
    fair = held_out.take(fair)
    assert len(fair) < len(held_out) / 3
    assert champion.score(held_out.texts, held_out.labels) > challenger.score(held_out.texts, held_out.labels)
    gap = challenger.score(fair.texts, fair.labels) - champion.score(fair.texts, fair.labels)
    assert promotion.promoted and f"a difference of {gap:+.4f} (95% interval" in promotion.sentence
    assert f"Left out {len(held_out) - len(fair)} rows" in promotion.sentence
    assert promotion.sentence.endswith(note)
    if not old:
        assert not enter(rows, holdout=0.4, **BY_HEART)[2].promoted


def test_too_few_fair_rows_mean_no_promotion(client, enter, noisy):
    enter(noisy[:300], group="user", **BY_HEART)
    other_texts = noisy[:300].assign(text="again " + noisy.text[:300])
    promotion = enter(other_texts, holdout=0.3, group="user")[2]
    assert not promotion.promoted and "only 0 of" in promotion.sentence
    assert enter(noisy[300:600], holdout=0.3, group="user", refit_all=True)[2].promoted


def test_an_evaluation_is_logged_against_the_version(client, enter, noisy):
    from vectorduel.cli.evaluate import evaluate

    app = typer.Typer()
    app.command()(evaluate)
    write_model(enter(noisy[:200], holdout=0.2)[0], Path("folder"))
    enter(noisy[:200], holdout=0.2, **BY_HEART)
    noisy[200:400].to_csv("new.csv", index=False)

    printed = CliRunner().invoke(app, ["models:/router/2", "new.csv"], catch_exceptions=False).stdout
    assert "On 200 labelled texts, accuracy is" in printed and Path("evaluation/report.html").is_file()
    runs = []
    for source in ("models:/router@champion", "folder"):
        arguments = [source, "new.csv", "--against=models:/router/2", "--json"]
        found = json.loads(CliRunner().invoke(app, arguments, catch_exceptions=False).stdout)
        run = client.get_run(client.get_model_version("router", "1").tags["evaluation_run"])
        assert run.data.metrics["evaluation/accuracy"] == found["metrics"]["accuracy"]
        assert run.data.metrics["evaluation/against/ci_low"] == found["against"]["ci_low"] > 0
        (used,) = run.inputs.model_inputs
        assert client.get_logged_model(used.model_id).params["candidate"] == "tfidf"
        runs.append(run.info.run_id)
    assert len(set(runs)) == 2


@pytest.mark.parametrize("name", ["", "..", "..x", "a/b", "a@b", "a:b", "a\nb"])
def test_a_name_that_no_uri_can_hold_is_refused(name):
    with pytest.raises(InputError, match="cannot name a model"):
        check_model_name(name)


def test_unity_catalog_needs_a_name_in_three_parts(monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    check_model_name("main.support.router")
    with pytest.raises(InputError, match=r"CATALOG\.SCHEMA\.MODEL"):
        check_model_name("router")


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("models:/routr@champion", "registered models are: router"),
        ("models:/router@best", "There is no models:/router@best"),
        ("models:/router/7", "There is no models:/router/7"),
        ("models:/router", "names no version"),
    ],
)
def test_a_wrong_uri_says_what_there_is(submit, uri, message):
    submit(12)
    with pytest.raises(InputError, match=message):
        load_model(uri)


def test_asking_for_a_model_does_not_create_a_registry():
    with pytest.raises(InputError, match="no registry"):
        load_model("models:/router@champion")
    assert not Path("mlruns").exists()
