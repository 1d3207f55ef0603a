"""Other people's MLflow: their experiments, keys, drivers and Databricks."""

import json
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from vectorduel.tracking.backend import Backend
from vectorduel.tracking.runs import tracked_comparison
from vectorduel.utils.errors import InputError, Unavailable


@pytest.fixture
def stand_in():
    """Serve ``answer(path, body) -> (status, JSON or text)`` on loopback. Returns the address."""
    servers = []

    def stand_in(answer):
        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, content = answer(self.path, json.loads(body or "{}"))
                self.send_response(status)
                self.end_headers()
                self.wfile.write((content if isinstance(content, str) else json.dumps(content)).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), Handler))
        threading.Thread(target=servers[-1].serve_forever, args=(0.01,), daemon=True).start()
        return f"http://127.0.0.1:{servers[-1].server_port}"

    yield stand_in
    for server in servers:
        server.shutdown()
        server.server_close()


def test_mlflows_own_variables_choose_the_experiment(client, monkeypatch):
    theirs = client.create_experiment("theirs")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", theirs)
    with tracked_comparison("tickets", {}) as run:
        assert run.experiment_id == theirs
    monkeypatch.setenv("MLFLOW_EXPERIMENT_ID", "99")
    with pytest.raises(InputError, match="no experiment 99"), tracked_comparison("tickets", {}):
        pass

    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", "/Shared/routing")
    with tracked_comparison("tickets", {}) as run:
        assert client.get_experiment(run.experiment_id).name == "/Shared/routing"
        assert client.get_run(run.run_id).info.run_name.endswith(" tickets")


@pytest.mark.parametrize(
    ("given", "path"), [("", "/Users/a@example.org/tickets"), ("/Shared/routing", "/Shared/routing")]
)
def test_databricks_gets_a_path_as_the_name(stand_in, monkeypatch, given, path):
    created = []

    def workspace(request, body):
        if request.endswith("/Me"):
            return 200, {"userName": "a@example.org"}
        if request.endswith("/experiments/create"):
            created.append(body["name"])
            return 200, {"experiment_id": "7"}
        if created:
            return 200, {"experiment": {"experiment_id": "7", "name": path, "lifecycle_stage": "active"}}
        return 404, {"error_code": "RESOURCE_DOES_NOT_EXIST"}

    monkeypatch.setenv("DATABRICKS_HOST", host := stand_in(workspace))
    monkeypatch.setenv("DATABRICKS_TOKEN", "made-up")
    monkeypatch.setenv("MLFLOW_ENABLE_DB_SDK", "false")  # The SDK may look for credentials on other hosts.
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "databricks")
    monkeypatch.setenv("MLFLOW_EXPERIMENT_NAME", given)
    backend = Backend.configured().open()
    assert backend.experiment_id("tickets") == "7" and created == [path]
    assert backend.run_url("7", "abc") == f"{host}/ml/experiments/7/runs/abc"


@pytest.mark.parametrize("status", [401, 403])
def test_a_server_that_needs_a_key_is_named_in_one_line(stand_in, monkeypatch, status):
    address = stand_in(lambda path, _: (200, "OK") if path == "/health" else (status, "<html>\nSign in"))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", address)
    message = rf"^Could not use MLflow at {address} \(HTTP {status}\).*MLFLOW_TRACKING_TOKEN.*$"
    with pytest.raises(Unavailable, match=message), tracked_comparison("tickets", {}):
        pass


def test_a_missing_database_driver_is_named_without_the_password(monkeypatch, free_port):
    monkeypatch.setitem(sys.modules, "psycopg2", None)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"postgresql+psycopg2://me:secret@127.0.0.1:{free_port}/runs")
    with pytest.raises(Unavailable, match="Run: pip install psycopg2-binary") as caught:
        Backend.configured().open()
    assert "secret" not in str(caught.value)
