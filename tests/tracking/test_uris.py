"""What MLflow calls a model and its settings, and each URI that leads to it."""

from dataclasses import replace
from pathlib import Path

import pytest

from vectorduel import InputError, load_model
from vectorduel.selection.verdict.verdict import decide
from vectorduel.tracking.models import save_model
from vectorduel.tracking.registry import register
from vectorduel.tracking.runs import tracked_comparison


def test_the_latest_version_and_a_runs_model_load(client, compared, fit, tickets):
    comparison = compared()
    models = [(pairing, fit(pairing.candidate)) for pairing in comparison.ranked]
    with tracked_comparison("tickets", {}) as run:
        run.log(decide(comparison), models, Path())
        for _, model in models:
            register("router", run, model, None, "accuracy")
    assert load_model("models:/router@champion").candidate == "tfidf"
    assert load_model("models:/router/latest").candidate == "bow"

    found = client.search_runs([run.experiment_id], "params.classifier = 'logreg'")
    child = {child.data.params["candidate"]: child.info.run_id for child in found}
    assert {model.name for model in client.search_logged_models([run.experiment_id])} == {
        "tfidf_logreg",
        "bow_logreg",
    }
    for ending in ("", "/model", "/bow_logreg/"):
        assert load_model(f"runs:/{child['bow']}{ending}").candidate == "bow"
    assert load_model(f"runs:/{run.run_id}/model").candidate == "tfidf"

    save_model(models[1][1], Path("folder"))
    client.log_artifacts(run.run_id, "folder", "by/hand")
    assert load_model(f"runs:/{run.run_id}/by/hand").candidate == "bow"

    for uri, message in {
        f"runs:/{child['mean:glove']}/model": "mean:glove / logreg has no model",
        f"runs:/{child['bow']}/tfidf_logreg": "has no model called tfidf_logreg",
        "runs:/0123/model": "There is no run 0123",
        "models:/routr/latest": "registered models are: router",
    }.items():
        with pytest.raises(InputError, match=message):
            load_model(uri)


def test_default_and_tuned_settings_are_parameters_and_any_candidate_names_a_model(client, compared, fit):
    comparison = compared()
    tuned = [{"svm.C": C} for C in (0.1, 3.0, 3.0)]
    entries = [
        replace(comparison.entries[0], classifier="svm", settings={}, tuned=[]),
        replace(comparison.entries[1], classifier="svm", settings={}, tuned=tuned),
    ]
    with tracked_comparison("tickets", {}) as run:
        run.log_scores(replace(comparison, entries=entries, failures=[]))
        model = replace(fit(), candidate="vlac(n_concepts=3):my data/v%1.txt", classifier="svm(C=0.5)")
        assert run.logged_model(model).name == "vlac-n_concepts=3-my-data-v-1-txt_svm-C=0-5"
    found = client.search_runs([run.experiment_id], "params.classifier = 'svm'")
    assert {child.data.params["candidate"]: child.data.params["svm.C"] for child in found} == {
        "bow": "1.0",
        "tfidf": "3.0",
    }
