import json
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest
from sklearn.metrics import f1_score

from vectorduel import load_model
from vectorduel.selection.verdict.verdict import decide
from vectorduel.tracking.backend import Backend
from vectorduel.tracking.registry import register
from vectorduel.tracking.runs import tracked_comparison
from vectorduel.utils.errors import Unavailable

OPEN_A_RUN = """
import sys
from vectorduel.tracking.runs import tracked_comparison
print("ready", flush=True)
input()
with tracked_comparison("tickets", {}) as run:
    print(run.run_id, flush=True)
    input()
"""


def children(client, run):
    found = client.search_runs([run.experiment_id], f"tags.`mlflow.parentRunId` = '{run.run_id}'")
    return {child.data.params["candidate"]: child for child in found}


def results_folder():
    Path("results").mkdir()
    for name in ("report.html", "leaderboard.csv", "predictions.csv"):
        Path("results", name).write_text(name)
    return Path("results")


def test_a_comparison_is_a_parent_with_a_child_for_each_pairing(client, compared, fit, capfd):
    comparison = compared()
    best = comparison.ranked[0]
    config = {"folds": 3, "tokenizer": {"stem": "english"}, "store": "s3://me:secret@bucket", "test": None}
    with tracked_comparison("tickets", config) as run:
        run.log(decide(comparison), [(best, fit())], results_folder())

    parent, found = client.get_run(run.run_id), children(client, run)
    assert parent.info.status == "FINISHED"
    assert parent.data.params == {"folds": "3", "tokenizer.stem": "english", "store": "s3://bucket"}
    assert parent.data.tags["recommended"] == "tfidf / logreg"
    logged_files = {item.path for item in client.list_artifacts(run.run_id)}
    assert logged_files == {"report.html", "leaderboard.csv", "class_keys.json"}
    statuses = {name: child.info.status for name, child in found.items()}
    assert statuses == {"tfidf": "FINISHED", "bow": "FINISHED", "mean:glove": "FAILED"}
    assert found["mean:glove"].data.tags["failed"] == "No vocabulary."

    child = client.get_run(found["tfidf"].info.run_id)
    rows = [comparison.fold == fold for fold in range(3)]
    expected = [f1_score(comparison.y[at], best.scores[at].argmax(axis=1), average="macro") for at in rows]
    pooled = f1_score(comparison.y, best.scores.argmax(axis=1), average="macro")
    history = sorted(client.get_metric_history(child.info.run_id, "fold/macro_f1"), key=lambda m: m.step)
    assert [metric.value for metric in history] == pytest.approx([*expected, pooled])
    assert child.data.metrics["macro_f1"] == pytest.approx(pooled)
    assert child.data.metrics["fold/macro_f1"] == pytest.approx(child.data.metrics["macro_f1"])
    assert (child.data.params["logreg.C"], child.data.params["tuned.logreg.C"]) == ("10.0", "[1, 10, 1]")
    assert child.inputs.dataset_inputs[0].dataset.digest == comparison.corpus.digest
    assert len(child.data.tags["vectorduel.code"]) == 12
    model = load_model(f"models:/{child.outputs.model_outputs[0].model_id}")
    assert model.predict(["refund my invoice"])[0] == "billing"
    assert tuple(capfd.readouterr()) == ("", "")


def test_any_class_name_logs_under_a_key_of_its_own(client, compared, tickets):
    names = ["C++", "C##", "R&D", "खेल", "../x", "long " * 80]
    comparison = compared(replace(tickets, labels=names * 20, name="<b>R&D</b> 'खेल'"))
    with tracked_comparison(comparison.corpus.name, {"settings": {"vlac(k=1)": {"a+b": 1}}}) as run:
        run.log(decide(comparison), [], Path("results"))
    keys = json.loads(Path(client.download_artifacts(run.run_id, "class_keys.json")).read_bytes())
    metrics = children(client, run)["tfidf"].data.metrics
    expected = f1_score(comparison.y, comparison.ranked[0].scores.argmax(axis=1), average=None)
    assert [metrics[keys[name]] for name in comparison.classes] == pytest.approx(expected)


def test_a_study_logs_many_comparisons_and_its_files_under_one_parent(client, compared, tickets):
    with tracked_comparison("study", {}) as run:
        for name in ("first", "second"):
            run.log_scores(compared(replace(tickets, name=name)))
        run.log_files(results_folder())
    second = client.search_runs([run.experiment_id], "params.dataset = 'second'")
    assert [child.data.tags["mlflow.parentRunId"] for child in second] == [run.run_id] * 3
    assert len(client.list_artifacts(run.run_id)) == 3


@pytest.mark.parametrize(("error", "status"), [(ValueError, "FAILED"), (KeyboardInterrupt, "KILLED")])
def test_a_run_ends_as_its_work_did(client, error, status):
    with pytest.raises(error), tracked_comparison("tickets", {}) as run:
        raise error
    assert client.get_run(run.run_id).info.status == status


def test_a_deleted_experiment_stays_deleted(client):
    with tracked_comparison("tickets", {}) as first:
        pass
    client.delete_experiment(first.experiment_id)
    with tracked_comparison("tickets", {}) as second:
        assert client.get_experiment(second.experiment_id).name == "tickets (2)"


@pytest.mark.slow
def test_two_first_runs_at_once_both_start_and_only_the_one_that_dies_is_marked_killed():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with (
        subprocess.Popen([sys.executable, "-c", OPEN_A_RUN], **pipes) as doomed,
        subprocess.Popen([sys.executable, "-c", OPEN_A_RUN], **pipes) as living,
    ):
        assert [process.stdout.readline() for process in (doomed, living)] == ["ready\n"] * 2
        for process in (doomed, living):
            process.stdin.write("\n")
        ids = [process.stdout.readline().strip() for process in (doomed, living)]
        doomed.kill()
        doomed.wait()
        with tracked_comparison("other", {}) as run:
            client = run.backend.client
            assert [client.get_run(run_id).info.status for run_id in ids] == ["KILLED", "RUNNING"]
        living.communicate("\n")
    assert (living.returncode, client.get_run(ids[1]).info.status) == (0, "FINISHED")


@pytest.mark.parametrize("new_name", ["renamed", "my wörk (100%) #2?"])
def test_a_moved_folder_keeps_its_runs_artifacts_and_models(client, compared, fit, monkeypatch, new_name):
    comparison, here = compared(), Path.cwd()
    with tracked_comparison("tickets", {}) as run:
        run.log(decide(comparison), [], results_folder())
        register("router", run, fit(), None, "macro_f1")
    (here / new_name).mkdir()
    shutil.move("mlruns", new_name)
    monkeypatch.chdir(new_name)

    model = load_model("models:/router@champion")
    assert model.predict(["parcel late"])[0] == "delivery"
    moved = Backend.configured().client
    assert Path(moved.download_artifacts(run.run_id, "report.html")).read_text() == "report.html"
    with tracked_comparison("tickets", {}) as again:
        again.log(decide(comparison), [(comparison.ranked[0], fit())], here / "results")
    assert {path.name for path in here.iterdir()} == {new_name, "results", "mlflow.db"}


def test_a_sqlite_uri_keeps_its_artifacts_beside_its_database(empty_database, monkeypatch):
    Path("elsewhere").mkdir()
    shutil.copy(empty_database, "elsewhere/team.db")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///elsewhere/team.db")
    with tracked_comparison("tickets", {}) as run:
        run.log_files(results_folder())
    assert len(list(Path("elsewhere").rglob("report.html"))) == 1
    assert not Path("mlruns").exists()


def test_an_unreachable_server_is_named_before_the_work_starts(free_port, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://me:secret@127.0.0.1:{free_port}")
    message = f"at http://127.0.0.1:{free_port} .*refused.*unset MLFLOW_TRACKING_URI"
    with pytest.raises(Unavailable, match=message) as caught, tracked_comparison("tickets", {}):
        pytest.fail("The work started.")
    assert "secret" not in str(caught.value)


def test_a_damaged_database_is_named_and_left_alone():
    Path("mlruns").mkdir()
    Path("mlruns/mlflow.db").write_text("not a database " * 20)
    with pytest.raises(Unavailable, match=r"mlflow\.db .*not a database"), tracked_comparison("tickets", {}):
        pytest.fail("The work started.")
    assert Path("mlruns/mlflow.db").read_text() == "not a database " * 20


@pytest.mark.parametrize("wanted", [False, True])
def test_a_server_gets_texts_only_on_request(empty_database, tickets, monkeypatch, wanted):
    from vectorduel import compare, evaluate
    from vectorduel.tracking.evaluations import log_evaluation

    shutil.copy(empty_database, "team.db")  # By this URI, it counts as a database server.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite+pysqlite:///{Path('team.db').resolve()}")
    monkeypatch.setenv("VECTORDUEL_LOG_TEXTS", str(wanted))
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "team")
    Backend.configured().client.create_experiment("team", Path("uploads").resolve().as_uri())
    texts, labels = list(tickets.texts), list(tickets.labels)
    result = compare((texts[:90], labels[:90]), candidates="tfidf", classifiers="ridge", folds=2)
    with tracked_comparison("tickets", {}) as run:
        run.log(result.verdict, [(result.verdict.recommended, result.model)], result.save())
    found = evaluate(result.model, (texts[90:], labels[89:-1]))
    log_evaluation(found, result.model, found.save().glob("[!.]*"))

    files = [Path("team.db"), *filter(Path.is_file, Path("uploads").rglob("*"))]
    sent = b"".join(map(Path.read_bytes, files))
    assert {"verdict.json", "MLmodel"} <= {file.name for file in files}
    assert [any(text.encode() in sent for text in part) for part in (texts[:90], texts[90:])] == [wanted] * 2
