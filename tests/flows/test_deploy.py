import os
import re
import shlex
import shutil
import signal
from importlib.resources import files
from pathlib import Path

import httpx
import pandas as pd
import pytest

from vectorduel.utils.errors import InputError

pytestmark = pytest.mark.xdist_group("deploy")

GUIDE = Path(__file__).parents[2] / "docs" / "prefect.md"
STUDY = """
datasets: {r8: null, own: {source: tickets.csv}}
embeddings: {"Self: W2V": "word2vec(dim=8,epochs=5)"}
concepts: {"Self: W2V": {own: [2]}}
folds: 2
"""


def test_the_checkouts_deployments_are_the_packages():
    packaged = files("vectorduel.flows") / "prefect.yaml"
    assert (Path(__file__).parents[2] / "prefect.yaml").read_bytes() == packaged.read_bytes()


def test_another_projects_deployments_are_left_alone():
    from vectorduel.flows.deploy import provide_definitions

    Path("prefect.yaml").write_text("name: mine")
    with pytest.raises(InputError, match="another project's"):
        provide_definitions()
    assert Path("prefect.yaml").read_text() == "name: mine"


@pytest.mark.slow
def test_a_real_server_and_worker_run_every_deployment(
    start, small, tickets, tickets_csv, empty_database, comparisons
):
    from prefect.client.orchestration import SyncPrefectClient
    from prefect.states import Pending

    Path("mlruns").mkdir()
    shutil.copy(empty_database, "mlruns")
    shutil.copy(tickets_csv, "tickets.csv")
    deploy = start("-m", "vectorduel", "deploy", "--port=0", PREFECT_WORKER_QUERY_SECONDS="1")
    url = deploy.wait_until(lambda: re.search(r"PREFECT_API_URL=(\S+)", deploy.output))[1]
    key = re.search(r"PREFECT_API_AUTH_STRING=(\S+)", deploy.output)[1]
    assert httpx.post(f"{url}/flows/", json={"name": "from a stranger"}, timeout=60).status_code in (401, 403)
    assert httpx.get(f"{url}/csrf-token?client=a", timeout=60).status_code == 401
    access = {"PREFECT_API_URL": url, "PREFECT_API_AUTH_STRING": key}

    with SyncPrefectClient(url, auth_string=key) as client:
        client._client.enable_csrf_support = True

        def trigger(name, /, state=None, **parameters):
            deployment = client.read_deployment_by_name(f"{name}/{name}")
            return client.create_flow_run_from_deployment(
                deployment.id, parameters=parameters, state=state
            ).id

        def run(name, /, **parameters):
            """Start the process that the worker would, without the seconds of imports."""
            run_id = trigger(name, Pending(), **parameters)
            output = start("-m", "prefect.engine", run_id, **access).finish()
            assert client.read_flow_run(run_id).state.is_completed(), output

        (schedule,) = client.read_deployment_by_name("retrain/retrain").schedules
        assert not schedule.active

        settings = small.settings | {
            key: small.settings[key].split(",") for key in ("candidates", "classifiers")
        }
        run_id = trigger("compare", data=["tickets.csv"], config=settings, out="first")
        deploy.wait_until(lambda: client.read_flow_run(run_id).state.is_final(), every=1)
        assert client.read_flow_run(run_id).state.is_completed(), deploy.output
        small.assert_same_scores("first")
        (tracked,) = comparisons()
        assert tracked.status == "FINISHED" and len(tracked.children) == 2
        (artifact,) = client.read_artifacts()
        assert (artifact.key, artifact.flow_run_id) == ("leaderboard", run_id)
        assert "tfidf" in artifact.data and f"/runs/{tracked.id})" in artifact.data
        kinds = {"preprocess", "embed", "concepts", "vectorize", "measure", "classify", "refit"}
        deploy.wait_until(lambda: {task.task_key for task in client.read_task_runs()} == kinds, every=1)

        (command,) = re.findall("^prefect deployment run .*", GUIDE.read_text(), re.MULTILINE)
        start("-m", *shlex.split(command), **access).finish()
        assert set(pd.read_csv("results/leaderboard.csv")["candidate"]) == {"tfidf"}

        run("retrain", data="tickets.csv", name="tickets", config=settings | {"candidates": ["tfidf"]})
        run("predict", model="models:/tickets@champion", data="tickets.csv", out="labelled.csv")
        assert (pd.read_csv("labelled.csv")["prediction"] == list(tickets.labels)).mean() > 0.9

        Path("study.yaml").write_text(STUDY)
        run("study", study="vlac", short=True, config="study.yaml")
        assert set(pd.read_csv("results/vlac-short/table-3.csv")["dataset"]) == {"own"}

    assert deploy.stop(signal.SIGINT)
    deploy.finish(130)
    assert not any(key.encode() in path.read_bytes() for path in Path().rglob("*") if path.is_file())


@pytest.mark.slow
def test_a_second_project_keeps_its_own_names_and_sigterm_cancels_its_run(
    project, start, tickets_csv, comparisons
):
    from prefect import get_client
    from prefect.client.schemas.actions import WorkPoolCreate

    from vectorduel.flows.deploy import Project, Registered, _choose_names
    from vectorduel.flows.server import prefect_server

    entrypoint = "vectorduel.flows.compare.compare_flow"
    wanted = [{"name": "compare", "entrypoint": entrypoint}]
    with prefect_server(), get_client(sync_client=True) as client:
        client.create_work_pool(WorkPoolCreate(name="vectorduel", type="process"))
        first = client.create_deployment(  # As release 0.1.0 leaves it.
            client.create_flow_from_name("compare"),
            "compare",
            entrypoint=entrypoint,
            work_pool_name="vectorduel",
            job_variables={"working_dir": "/projects/first"},
        )
        before = client.read_deployment(first)

        deploy = start("-m", "vectorduel", "deploy", PREFECT_WORKER_QUERY_SECONDS="1")
        name = deploy.wait_until(lambda: re.search(r"deployment run compare/(\S+)", deploy.output))[1]
        own = client.read_deployment_by_name(f"compare/{name}")
        assert client.read_deployment(first) == before
        assert own.job_variables["working_dir"] == os.getcwd() and own.work_pool_name != "vectorduel"

        plain = Registered("vectorduel", {"compare": "compare"})
        assert _choose_names(Project("vectorduel", Path("/projects/first")), wanted) == plain
        client.delete_deployment(first)  # A name that has become free does not lure the second away.
        same = Registered(own.work_pool_name, {"compare": name})
        assert _choose_names(Project("vectorduel", Path.cwd()), wanted) == same

        endless = {"candidates": ["mean:word2vec(epochs=100000000)"], "classifiers": ["svm"]}
        parameters = {"data": [str(tickets_csv)], "config": endless}
        run_id = client.create_flow_run_from_deployment(own.id, parameters=parameters).id
        deploy.wait_until(lambda: "of them cached" in deploy.output)
        assert deploy.stop(signal.SIGTERM, send=os.kill), "The flow had no process."
        deploy.finish(0)
        assert client.read_flow_run(run_id).state.is_cancelled()
    assert [run.status for run in comparisons()] == ["KILLED"]


@pytest.mark.parametrize("content", ["a: [vectorduel.flows", "deployments: [vectorduel.flows]"])
def test_broken_definitions_are_named(content):
    from vectorduel.flows.deploy import register_deployments

    Path("prefect.yaml").write_text(content)
    with pytest.raises(InputError, match=r"prefect\.yaml (is not valid YAML|needs a list)"):
        register_deployments()
