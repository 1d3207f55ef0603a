import json
import shutil
import socket
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import psutil
import pytest
import requests

from vectorduel import InputError, load_model
from vectorduel.selection.verdict.verdict import decide
from vectorduel.tracking.backend import Backend
from vectorduel.tracking.registry import register
from vectorduel.tracking.runs import tracked_comparison
from vectorduel.tracking.ui import first_page, ui_server

UI = ["-c", "import typer; from vectorduel.cli.ui import ui; typer.run(ui)"]


def test_a_folder_without_runs_is_named(free_port):
    with pytest.raises(InputError, match="no runs"), ui_server(Backend.configured(), free_port):
        pass


def test_a_port_in_use_is_named(client):
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="--port"):
        ui_server(Backend.configured(), taken.getsockname()[1]).__enter__()


def test_the_first_page_lists_the_runs_of_the_experiment_that_ran_last(client):
    assert first_page(Backend.configured()) == "#/experiments"
    for name in ("a", "b", "c", "b"):
        with tracked_comparison(name, {}) as run:
            pass
    assert first_page(run.backend).startswith(f"#/experiments/{run.experiment_id}/runs?")


@pytest.mark.slow
def test_the_ui_serves_a_moved_folder_takes_runs_as_a_server_and_ends_whole_when_killed(
    client, compared, fit, tickets, serving, monkeypatch
):
    comparison = compared()
    Path("report.html").write_text("the report")
    with tracked_comparison("tickets", {}) as local:
        local.log(decide(comparison), [], Path())
    Path("moved").mkdir()
    shutil.move("mlruns", "moved")
    monkeypatch.chdir("moved")

    with serving(*UI) as (address, command):
        artifact = {"run_id": local.run_id, "path": "report.html"}
        assert requests.get(f"{address}/get-artifact", artifact, timeout=60).text == "the report"

        monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
        with tracked_comparison("over http", {}) as remote:
            remote.log(decide(comparison), [(comparison.ranked[0], model := fit())], Path(".."))
            assert register("router", remote, model, tickets, "accuracy").promoted
            worse = fit("bow", texts=tickets.texts[:3], labels=tickets.labels[:3])
            later = replace(tickets, texts=[f"{text} later" for text in tickets.texts])
            assert "for version 1" in register("router", remote, worse, later, "accuracy").sentence
        assert remote.url.startswith(address)
        champion = load_model("models:/router@champion")
        assert champion.candidate == "tfidf"
        logged = remote.backend.client.get_logged_model(remote.logged_model(model).model_id)
        assert json.loads(logged.tags["mlflow.modelVersions"]) == [{"name": "router", "version": "1"}]

        family = psutil.Process(command.pid).children(recursive=True)
        listening = [c for process in family for c in process.net_connections() if c.status == "LISTEN"]
        assert [connection.laddr.ip for connection in listening] == ["127.0.0.1"]
        command.kill()
        deadline = time.monotonic() + 60
        for process in family:
            with suppress(psutil.NoSuchProcess):
                while process.status() != psutil.STATUS_ZOMBIE:
                    assert time.monotonic() < deadline, f"{process.cmdline()} was left behind"
                    time.sleep(0.1)
