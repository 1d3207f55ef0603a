"""What earlier releases wrote keeps its meaning. If this fails, mend the reader, never the stored files."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from vectorduel import compare, load_model
from vectorduel.data.corpus import Corpus
from vectorduel.model.overview import class_words, describe_concepts
from vectorduel.selection.config import Config
from vectorduel.tracking.registry import register
from vectorduel.tracking.runs import tracked_comparison

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.InconsistentVersionWarning")

STORED = Path(__file__).parents[1] / "stored"
RELEASES = {
    path.parent.name: json.loads(path.read_bytes()) for path in sorted(STORED.glob("*/expected.json"))
}


def assert_answers(model, expected):
    np.testing.assert_allclose(model.scores(expected["texts"]), expected["scores"], atol=1e-4)
    answers = model.predict_table(expected["texts"])
    assert answers["prediction"].tolist() == expected["prediction"]
    assert answers["confidence"].tolist() == pytest.approx(expected["confidence"], abs=1e-4)
    if "familiarity" in expected:  # A rounding error can move it by a step.
        assert model.familiarity(expected["texts"]) == pytest.approx(expected["familiarity"], abs=0.03)


def test_each_release_is_stored():
    assert {release: len(models) for release, models in RELEASES.items()} == {
        "0.1.0": 6,
        "0.2.0": 9,
        "0.3.0": 10,
    }


@pytest.mark.parametrize(("release", "name"), [(key, name) for key in RELEASES for name in RELEASES[key]])
def test_a_stored_model_predicts_and_explains_as_it_did(release, name):
    expected = RELEASES[release][name]
    model = load_model(STORED / release / name)
    assert_answers(model, expected)
    assert model.explain(expected["texts"][0]).prediction in expected["prediction"][0].split("|")
    assert list(class_words(model)) == ([] if "hashing" in model.candidate else list(model.classes_))
    assert bool(describe_concepts(model)) == ("n_concepts" in model.candidate)


@pytest.mark.parametrize("release", RELEASES)
def test_results_keep_their_files_columns_and_keys_and_their_settings_still_load(release, tickets):
    old = STORED / release / "results"
    new = compare(tickets, candidates=["tfidf"], classifiers=["svm"], folds=2, holdout=0.2).save("results")
    assert {path.name for path in old.glob("*.*")} <= {path.name for path in new.iterdir()}
    for table in old.glob("*.csv"):
        assert set(pd.read_csv(table)) <= set(pd.read_csv(new / table.name))
    before, now = (json.loads((folder / "verdict.json").read_bytes()) for folder in (old, new))
    assert before.keys() <= now.keys() and before["recommended"].keys() <= now["recommended"].keys()
    assert Config(**before["config"]).candidates == [before["recommended"]["candidate"]]


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
def test_a_stored_registry_serves_its_champion_and_promotes_across_formats(release, fit, tickets):
    from mlflow.db import commands

    shutil.copytree(STORED / release / "mlruns", "mlruns")
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:
        database.executescript(Path("mlruns/mlflow.sql").read_text("utf-8"))
    # The step that docs/mlflow.md gives for a newer MLflow.
    CliRunner().invoke(commands, ["upgrade", "sqlite:///mlruns/mlflow.db"], catch_exceptions=False)
    assert_answers(load_model("models:/router@champion"), RELEASES[release]["results"])
    with tracked_comparison("tickets", {}) as run:
        assert len(run.backend.client.search_runs([run.experiment_id])) == 3
        texts = [f"{word} please" for word in ("invoice", "parcel", "password")]
        held_out = Corpus(
            [f"{text} {n}" for n in range(200) for text in texts], ["billing", "delivery", "login"] * 200
        )
        swapped = fit(labels=[*tickets.labels[1:], tickets.labels[0]])
        promotions = [register("router", run, model, held_out, "accuracy") for model in (swapped, fit())]
    assert [promotion.promoted for promotion in promotions] == [False, True], promotions[1].sentence
    assert_answers(load_model("models:/router/1"), RELEASES[release]["results"])
