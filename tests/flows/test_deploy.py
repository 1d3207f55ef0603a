import os
import re
import signal
from importlib.resources import files
from pathlib import Path

import pytest

from vectorduel.utils.errors import InputError

pytestmark = pytest.mark.xdist_group("deploy")


def test_the_checkouts_deployments_are_the_packages():
    packaged = files("vectorduel.flows") / "prefect.yaml"
    assert (Path(__file__).parents[2] / "prefect.yaml").read_bytes() == packaged.read_bytes()


def test_another_projects_deployments_are_left_alone():
    from vectorduel.flows.deploy import provide_definitions

    Path("prefect.yaml").write_text("name: mine")
    with pytest.raises(InputError, match="another project's"):
        provide_definitions()
    assert Path("prefect.yaml").read_text() == "name: mine"


def test_an_edit_in_the_file_wins_and_any_other_from_the_page_stays():
    from vectorduel.flows.edits import digests, merge

    old = {"config": {"folds": 3, "seed": 1}, "data": "a.csv", "out": "a", "dask": "local"}
    file = {"config": {"folds": 4, "seed": 1}, "data": "a.csv", "out": "b", "name": "new"}
    page = {"config": {"folds": 9, "seed": 2, "margin": 0}, "out": "page", "dask": "local", "short": True}
    expected = {"config": {"folds": 4, "seed": 2, "margin": 0}, "out": "b", "name": "new", "short": True}
    assert merge(file, digests(old), page) == expected


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Give --text-pair, or --no-balanced.", "Give `text_pair`, or `balanced: false`."),
        ("--register and --test need one.", "`register_as` and `test` need one."),
        ("Run vectorduel data fetch --overwrite.", None),
        ("The class --unheard-of or a--test.", None),
    ],
)
def test_a_message_names_fields_in_place_of_flags(message, expected):
    from vectorduel.flows.deployed import with_fields

    assert with_fields(message) == (expected or message)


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
