"""A month in the life of a project, on the real server and worker of ``vectorduel deploy``."""

import json
import os
import re
import shlex
import shutil
import signal
import threading
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer
from importlib.resources import files
from pathlib import Path

import httpx
import pandas as pd
import pytest
import yaml
from prefect.client.orchestration import SyncPrefectClient
from prefect.client.schemas.actions import DeploymentUpdate
from prefect.client.schemas.schedules import CronSchedule, RRuleSchedule
from prefect.exceptions import PrefectHTTPStatusError
from prefect.states import Pending

from vectorduel import load_model
from vectorduel.tracking.backend import Backend

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("deploy")]

GUIDE = Path(__file__).parents[2] / "docs" / "prefect.md"
SMALL = {"candidates": ["tfidf"], "classifiers": ["svm"], "folds": 3}
ENDLESS = {"candidates": ["mean:word2vec(epochs=100000000)"], "classifiers": ["svm"]}
STUDY = """
datasets: {r8: null, own: {source: tickets.csv}}
embeddings: {"Self: W2V": "word2vec(dim=8,epochs=5)"}
concepts: {"Self: W2V": {own: [2]}}
folds: 2
"""


@pytest.fixture
def webhook():
    """A receiver on loopback. ``texts`` has what was posted to it."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            server.texts.append(json.loads(self.rfile.read(int(self.headers["Content-Length"])))["text"])
            self.send_response(200)
            self.end_headers()

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.texts, server.url = [], f"http://127.0.0.1:{server.server_port}/hook-s3cr3t"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


class Deploy:
    """A running ``vectorduel deploy``, and what a user does in its page."""

    def __init__(self, start, webhook):
        self.start = start
        self.process = start(
            *("-m", "vectorduel", "deploy", "--port=0"),
            VECTORDUEL_NOTIFY_URL=webhook.url,
            PREFECT_WORKER_QUERY_SECONDS="1",
            PREFECT_WORKER_PREFETCH_SECONDS="0",
        )
        self.url = self.until(lambda: re.search(r"PREFECT_API_URL=(\S+)", self.process.output))[1]
        self.key = re.search(r"PREFECT_API_AUTH_STRING=(\S+)", self.process.output)[1]
        self.access = {"PREFECT_API_URL": self.url, "PREFECT_API_AUTH_STRING": self.key}
        self.client = SyncPrefectClient(self.url, auth_string=self.key)
        self.client._client.enable_csrf_support = True

    def until(self, condition):
        return self.process.wait_until(condition, every=1)

    def deployment(self, name):
        return self.client.read_deployment_by_name(f"{name}/{name}")

    def runs(self, name):
        own = self.ids[name]
        runs = [run for run in self.client.read_flow_runs() if run.deployment_id == own]
        return sorted(runs, key=lambda run: run.expected_start_time)

    @property
    def ids(self):
        return {deployment.name: deployment.id for deployment in self.client.read_deployments()}

    def schedule(self, name, seconds, times):
        """Add a schedule that fires in so many seconds, and then once a second."""
        now = datetime.now(UTC)
        first = now + timedelta(seconds=seconds)
        rule = RRuleSchedule(rrule=f"DTSTART:{first:%Y%m%dT%H%M%S}\nRRULE:FREQ=SECONDLY;COUNT={times}")
        self.client.create_deployment_schedules(self.ids[name], [(rule, True)])
        # The scheduler does this once a minute.
        self.client.request("POST", f"/deployments/{self.ids[name]}/schedule", json={"start_time": str(now)})

    def trigger(self, name, /, state=None, **parameters):
        return self.client.create_flow_run_from_deployment(self.ids[name], parameters=parameters, state=state)

    def run(self, name, /, **parameters):
        """Start the process that the worker would, without the seconds of imports."""
        run = self.trigger(name, Pending(), **parameters)
        self.start("-m", "prefect.engine", run.id, **self.access).finish(0, 1)
        return self.client.read_flow_run(run.id)

    def ended(self, run):
        self.until(lambda: self.client.read_flow_run(run.id).state.is_final())
        return self.client.read_flow_run(run.id)

    def artifact(self, run):
        return next(one.data for one in self.client.read_artifacts() if one.flow_run_id == run.id)


def edit_definitions(**changes):
    """Change entries of prefect.yaml. None removes one."""
    packaged = files("vectorduel.flows") / "prefect.yaml"
    file = yaml.safe_load((Path("prefect.yaml") if Path("prefect.yaml").exists() else packaged).read_text())
    entries = [(entry, changes.get(entry["name"], {})) for entry in file["deployments"]]
    file["deployments"] = [entry | change for entry, change in entries if change is not None]
    Path("prefect.yaml").write_text(yaml.safe_dump(file))


def test_a_month_with_no_hands(start, webhook, tickets, tickets_csv, empty_database, comparisons):
    Path("mlruns").mkdir()
    shutil.copy(empty_database, "mlruns")
    old = pd.read_csv(tickets_csv)
    new = old.assign(text=[text[::-1] for text in tickets.texts])  # The same topics, in other words.
    old.to_csv("tickets.csv", index=False)
    Path("params.yaml").write_text(yaml.safe_dump(SMALL))
    edit_definitions(
        retrain={"parameters": {"data": "tickets.csv", "name": "router", "config_file": "params.yaml"}},
        monitor={"parameters": {"data": "fresh.csv", "name": "router"}},
    )
    first = Deploy(start, webhook)
    assert httpx.post(f"{first.url}/flows/", json={"name": "a stranger"}, timeout=60).status_code in (
        401,
        403,
    )
    assert "running in this folder already" in start("-m", "vectorduel", "deploy", "--port=0").finish(2)
    with pytest.raises(PrefectHTTPStatusError, match="VECTORDUEL_SECRET_NAME"):
        first.trigger("retrain", config={"store": "memory://me:s3cr3t@steps"})

    # Week 1: the guide's comparison. Then a schedule trains the first champion.
    (command,) = re.findall("^prefect deployment run .*", GUIDE.read_text(), re.MULTILINE)
    start("-m", *shlex.split(command), **first.access).finish()
    assert set(pd.read_csv("results/leaderboard.csv")["candidate"]) == {"tfidf"}
    first.schedule("retrain", seconds=2, times=1)
    trained = first.ended(first.until(lambda: first.runs("retrain"))[0])
    assert (trained.state.name, trained.name) == ("Promoted", "Promoted: router version 1, on tickets")
    assert first.artifact(trained).startswith("## Promoted: router version 1")
    kinds = {"preprocess", "vectorize", "measure", "classify", "refit"}
    first.until(lambda: {task.task_key for task in first.client.read_task_runs()} == kinds)

    # Week 2: a good file, a broken one, and texts that drift.
    old.assign(text=[" ".join(text.split()[::-1]) for text in old["text"]]).to_csv("fresh.csv", index=False)
    assert first.run("monitor").state.name == "Completed"
    Path("fresh.csv").write_text("a,b\nlate parcel again today,refund my invoice please\n")
    broken = first.run("monitor").state
    assert broken.is_failed() and "`text`" in broken.message and "--" not in broken.message
    new[["text"]].to_csv("fresh.csv", index=False)
    drifted = first.run("monitor", retrain=True)
    assert drifted.state.is_failed() and drifted.state.name == "Drifted" and len(first.runs("retrain")) == 1
    assert drifted.name == "Drifted: router version 1, on fresh.csv"
    assert "/artifacts/report.html)" in first.artifact(drifted) and "Drift alarm" in first.artifact(drifted)
    first.until(lambda: len(webhook.texts) == 3)

    # Week 3: someone edits the deployments in the page. Then everything is killed in mid-run.
    monitor, retrain = first.deployment("monitor"), first.deployment("retrain")
    edited = DeploymentUpdate(parameters=monitor.parameters | {"retrain": True})
    first.client.update_deployment(monitor.id, edited)
    never = CronSchedule(cron="0 0 29 2 *")
    first.client.update_deployment_schedule(monitor.id, monitor.schedules[0].id, True, never)
    doomed = first.trigger("retrain", config=ENDLESS)
    first.until(lambda: first.process.output.count("of them cached") == 3)
    assert retrain.global_concurrency_limit.limit == 1
    first.schedule("monitor", seconds=3, times=3)
    first.until(lambda: sum(run.auto_scheduled for run in first.runs("monitor")) >= 3)
    assert first.process.stop(signal.SIGKILL, send=os.kill), "The flow had no process."

    # Week 4: the labels show a drop, and prefect.yaml has changed.
    new.to_csv("fresh.csv", index=False)
    pd.concat([old, new]).to_csv("all.csv", index=False)
    parameters = {"data": "all.csv", "name": "router", "config": SMALL}
    edit_definitions(retrain={"parameters": parameters, "schedules": []}, compare=None)
    second = Deploy(start, webhook)
    for said in (
        "retrain: parameters.data is now all.csv",
        "retrain: schedules.weekly is removed",
        "monitor: kept as set in the page: parameters.retrain.",
        'monitor: the schedule daily is on: {"cron": "0 0 29 2 *"}',
        "compare: deleted",
    ):
        assert said in second.process.output
    assert [schedule.slug for schedule in second.deployment("retrain").schedules] == [None]
    assert len(second.deployment("monitor").schedules) == 2 and "compare" not in second.ids
    assert second.ended(doomed).state.is_crashed()
    second.until(lambda: len(second.runs("retrain")) == 3)
    assert second.ended(second.runs("retrain")[-1]).state.name == "Promoted"
    assert [run.state.name for run in second.runs("monitor")[3:6]] == ["Skipped", "Skipped", "Dropped"]

    # A file whose labels were shuffled is refused.
    shuffled = old["label"].sample(frac=1, random_state=0).to_numpy()
    old.assign(text=old["text"] + " x", label=shuffled).to_csv("all.csv", index=False)
    refused = second.run("retrain").state
    assert refused.name == "Refused" and "Version 2 stays the champion" in refused.message

    # The other deployments work too.
    second.run("predict", model="models:/router@champion", data="fresh.csv", out="labelled.csv")
    assert (pd.read_csv("labelled.csv")["prediction"] == new["label"]).mean() > 0.9
    Path("study.yaml").write_text(STUDY)
    second.run("study", study="vlac", short=True, config="study.yaml")
    assert set(pd.read_csv("results/vlac-short/table-3.csv")["dataset"]) == {"own"}

    second.until(lambda: len(webhook.texts) >= 7)
    told = [re.match(r"\w+ ended as (\w+)", text)[1] for text in webhook.texts]
    assert told == ["Promoted", "Failed", "Drifted", "Crashed", "Dropped", "Promoted", "Refused"]
    assert "router version 1, on fresh.csv" in webhook.texts[4] and "/report.html" in webhook.texts[4]
    due = [run for run in second.client.read_flow_runs() if run.expected_start_time < datetime.now(UTC)]
    assert all(run.state.is_final() for run in due)
    assert all(
        task.state.is_final() for task in second.client.read_task_runs() if task.flow_run_id == doomed.id
    )
    assert second.process.stop(signal.SIGINT)
    second.process.finish(130)

    registry = Backend.configured().client
    assert int(registry.get_model_version_by_alias("router", "champion").version) == 2
    assert load_model("models:/router@champion").score(new.text, new.label) > 0.9
    assert "RUNNING" not in {run.status for run in comparisons()}
    evaluations = registry.search_runs([registry.get_experiment_by_name("router evaluations").experiment_id])
    assert {run.info.run_name: run.info.status for run in evaluations} == {
        "good v1 fresh.csv": "FINISHED",
        "drifted v1 fresh.csv": "FAILED",
        "dropped v1 fresh.csv": "FAILED",
    }
    for path in filter(Path.is_file, Path().rglob("*")):
        assert not any(key.encode() in path.read_bytes() for key in (first.key, second.key, "s3cr3t")), path
