"""What the commands leave behind, and who can read it."""

import json
import os
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
from typer.testing import CliRunner

from vectorduel import load_model
from vectorduel.cli.app import app
from vectorduel.flows.server import made_key, prefect_server, wait_for_server

pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("flows")]

PLANTED = "s3cr3t"


@pytest.fixture
def vectors_host(tickets, monkeypatch):
    """Serves word vectors to a request that has the password or the token."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    words = sorted(set(" ".join(tickets.texts).split()))
    content = "".join(f"{word} {at % 7} {at % 5} 1\n" for at, word in enumerate(words)).encode()
    basic = "Basic " + b64encode(f"me:a+/,{PLANTED}".encode()).decode()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            allowed = self.headers["Authorization"] == basic or self.path == f"/v.txt?token=a+{PLANTED}"
            self.send_response(200 if allowed else 401)
            self.end_headers()
            self.wfile.write(content * allowed)

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_no_secret_of_any_setting_is_written_or_shown(project, vectors_host, tickets_csv, monkeypatch):
    for variable in ("VECTORDUEL_STORE_KEY", "HF_TOKEN", "MLFLOW_TRACKING_TOKEN", "AWS_SECRET_ACCESS_KEY"):
        monkeypatch.setenv(variable, PLANTED)
    urls = [
        f"http://me:a+/,{PLANTED}@{vectors_host}/v.txt",
        f"http://{vectors_host}/v.txt?token=a+{PLANTED}",
        f"http://me:{PLANTED}@{vectors_host}/refused.txt?token={PLANTED}",
    ]
    options = ["--classifiers=svm", "--folds=2", f"--store=memory://me:{PLANTED}@steps"]
    compare = ["compare", str(tickets_csv), "--candidates", ",".join(f"mean:{url}" for url in urls), *options]
    shown = ""
    for command in (
        [*compare, "--dry-run"],
        [*compare, "--register=router"],
        ["evaluate", "models:/router@champion", str(tickets_csv)],
        ["cache", options[-1]],
    ):
        result = CliRunner().invoke(app, command, catch_exceptions=False)
        assert result.exit_code == 0, result.output
        shown += result.output

    assert len(Path("results/leaderboard.csv").read_text().splitlines()) == 3 and "HTTP 401" in shown
    assert vectors_host in load_model("results").candidate
    auth = tuple(os.environ["PREFECT_API_AUTH_STRING"].split(":"))
    with httpx.Client(base_url=os.environ["PREFECT_API_URL"], auth=auth, params={"client": "test"}) as client:
        token = client.get("/csrf-token").json()["token"]
        client.headers.update({"Prefect-Csrf-Token": token, "Prefect-Csrf-Client": "test"})
        recorded = [client.post(f"/{kind}/filter").json() for kind in ("flow_runs", "artifacts", "logs")]
    assert vectors_host in json.dumps(recorded[0])
    assert PLANTED not in "".join(shown.split()) + json.dumps(recorded)
    for path in filter(Path.is_file, Path().rglob("*")):
        content = os.fsencode(path) + path.read_bytes()
        assert PLANTED.encode() not in content and auth[1].encode() not in content, path


def test_a_server_of_our_own_wants_its_key_and_refuses_other_sites(monkeypatch):
    monkeypatch.delenv("PREFECT_API_AUTH_STRING", raising=False)
    with prefect_server() as url:
        wait_for_server()
        key = tuple(made_key().split(":"))

        def status(auth, **headers):
            return httpx.get(f"{url}/csrf-token?client=a", auth=auth, headers=headers).status_code

        assert [status(None), status(("vectorduel", "guess")), status(key)] == [401, 401, 200]
        assert status(key, origin=url.removesuffix("/api")) == 200
        assert status(key, origin="http://elsewhere.example") == status(key, origin="null") == 403
    assert Path(".vectorduel/prefect").stat().st_mode & 0o077 == 0
