"""A project for a user's own file. tests/docs runs its pipeline, and a second clone's."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml
from typer.testing import CliRunner

from vectorduel import InputError, compare
from vectorduel.cli import keep_state_outside_a_copy
from vectorduel.cli.app import app
from vectorduel.selection.config import load_config
from vectorduel.tracking.backend import Backend
from vectorduel.utils.files import home

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")


def run(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


@pytest.fixture
def repository(tickets_csv, monkeypatch):
    monkeypatch.setenv("DVC_SITE_CACHE_DIR", str(Path("site").resolve()))
    subprocess.run(["git", "init", "-q", "project"], check=True)
    monkeypatch.chdir("project")
    shutil.copy(tickets_csv, "my tickets.csv")


@pytest.mark.slow
def test_flags_become_params_and_an_outside_file_is_copied_in(repository, tickets_csv):
    from vectorduel.flows.compare import retrain_flow

    run("init", "my tickets.csv", "--test", tickets_csv, "--candidates=tfidf,bow", "--name=no")
    config = load_config("params.yaml")
    assert (config.candidates, config.test) == (["tfidf", "bow"], "data/tickets.csv")
    stage = yaml.safe_load(Path("dvc.yaml").read_text())["stages"]["compare"]
    assert stage["deps"] == ["my tickets.csv", "data/tickets.csv"]
    assert all(Path(f"{path}.dvc").is_file() for path in stage["deps"])
    entries = {one["name"]: one for one in yaml.safe_load(Path("prefect.yaml").read_text())["deployments"]}
    assert list(entries) == ["retrain", "monitor", "predict"]
    given = retrain_flow.validate_parameters(entries["retrain"]["parameters"])
    assert (given["data"], given["config_file"]) == ("my tickets.csv", "params.yaml")
    assert (
        given["name"] == entries["monitor"]["parameters"]["name"] == "no"
    )  # Which YAML would read as false.
    assert given["out"] not in stage["outs"]


@pytest.mark.parametrize(
    ("before", "arguments", "message"),
    [
        ("rm -rf .git", [], "git init"),
        ("touch params.yaml", [], "has params.yaml already"),
        ("mkdir results", [], "has results already"),
        ("git add .", [], "git rm -r --cached"),
        ("true", ["--label=absent"], "absent"),
        ("true", ["--candidates=tfid"], "tfidf"),
        ("true", ["--name=..x"], "two dots"),
        ("true", ["--store=memory://me:typed@steps"], "VECTORDUEL_SECRET_NAME"),
        ("touch 'a$b.csv'", ["--test=a$b.csv"], "Rename it"),
    ],
)
def test_a_refusal_writes_nothing(repository, before, arguments, message):
    subprocess.run(before, shell=True, check=True)
    there = set(Path().iterdir())
    with pytest.raises(InputError, match=message):
        run("init", "my tickets.csv", *arguments)
    assert set(Path().iterdir()) == there


def test_the_headline_metric_is_the_shipped_models_and_not_the_top_scorers(tickets):
    result = compare(tickets, candidates=["tfidf", "chars"], classifiers=["svm"], folds=3)
    verdict = json.loads((result.save() / "verdict.json").read_text())
    (other,) = verdict["tied"] + verdict["worse"]
    verdict |= {"recommended": other, "expected": {"score": 0.5, "ci_low": 0.4, "ci_high": 0.6}}
    Path("results/verdict.json").write_text(json.dumps(verdict))
    headline = {"model": f"{other['candidate']} svm", "macro_f1": 0.5, "ci_low": 0.4, "ci_high": 0.6}
    assert json.loads(run("data", "metrics", "results")) == headline
    each = {
        f"{row.candidate} svm": pytest.approx(row.macro_f1, abs=1e-4)
        for row in result.leaderboard.itertuples()
    }
    assert json.loads(run("data", "metrics", "results", "--pairings")) == headline | {"pairings": each}


@pytest.mark.parametrize(("folder", "kept_in"), [(".dvc/tmp/exps/a1", "."), ("part", "part")])
def test_an_experiment_in_a_copy_keeps_its_runs_in_the_real_project(folder, kept_in, tmp_path, monkeypatch):
    for variable, value in {"DVC_ROOT": tmp_path, "MLFLOW_TRACKING_URI": "", "VECTORDUEL_HOME": ""}.items():
        monkeypatch.setenv(variable, str(value))
    Path(folder).mkdir(parents=True)
    monkeypatch.chdir(folder)
    keep_state_outside_a_copy()
    assert Backend.configured().database == tmp_path / kept_in / "mlruns/mlflow.db"
    assert home() == tmp_path / kept_in / ".vectorduel"
