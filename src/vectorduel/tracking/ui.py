"""MLflow's UI on the project's store."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager

from vectorduel.tracking.backend import Backend
from vectorduel.tracking.liveness import mark_dead_runs
from vectorduel.utils.errors import InputError, Unavailable
from vectorduel.utils.files import make_state_folder

_HOST = "127.0.0.1"
_MLFLOW_UNTIL_INPUT_ENDS = """
import os, runpy, threading, psutil

def watch():
    os.read(0, 1)
    for process in [*psutil.Process().children(recursive=True), psutil.Process()]:
        process.terminate()

threading.Thread(target=watch, daemon=True).start()
runpy.run_module("mlflow", run_name="__main__", alter_sys=True)
"""
"""``python -m mlflow``. Its input is a pipe from this process, which closes however this process ends."""


@contextmanager
def ui_server(backend: Backend, port: int) -> Iterator[subprocess.Popen[bytes]]:
    """Run MLflow's UI on loopback, with one worker and no job runners, for the length of the block."""
    if backend.database and not backend.database.exists():
        raise InputError(
            f"There are no runs at {backend.database}. Run 'vectorduel compare' in this folder first."
        )
    _check_free(port)
    with backend.open().explained():
        mark_dead_runs(backend)
    arguments = ["server", f"--host={_HOST}", f"--port={port}", "--workers=1"]
    command = [sys.executable, "-P", "-c", _MLFLOW_UNTIL_INPUT_ENDS, *arguments]
    environment = {
        **os.environ,
        "MLFLOW_BACKEND_STORE_URI": backend.uri,  # Not an argument: it may hold a password.
        "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    }
    with tempfile.TemporaryFile() as log:
        server = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE, stdout=log, stderr=log)
        try:
            while server.poll() is None and not _listens(port):
                time.sleep(0.2)
            if server.poll() is None:
                make_state_folder(backend.locks)
                backend.ui_port_file.write_text(str(port))  # Later links lead here.
                yield server
            if server.poll():
                log.seek(0)
                last = log.read().decode(errors="replace").splitlines()[-10:]
                raise Unavailable("\n".join(["MLflow's server stopped. Its last lines:", *last]))
        finally:
            server.terminate()  # It passes the signal on to its worker.
            server.wait()


def first_page(backend: Backend) -> str:
    """The runs of the latest experiment. From its front page, the UI leads to traces of language models."""
    with backend.explained():
        experiments = [one.experiment_id for one in backend.client.search_experiments()]
        latest = backend.client.search_runs(experiments, max_results=1)
    if not latest:
        return "#/experiments"
    return f"#/experiments/{latest[0].info.experiment_id}/runs?workflowType=machine_learning"


def _check_free(port: int) -> None:
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot listen on port {port} ({cause}). Choose another with --port.") from error


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((_HOST, port)) == 0
