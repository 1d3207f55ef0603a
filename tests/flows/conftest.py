import multiprocessing
import os
import runpy
import shutil
import socket
import sys
import time
from contextlib import ExitStack, suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

from vectorduel import compare
from vectorduel.flows.server import prefect_server

PATIENCE = 600
"""Seconds before a wait counts as a hang."""

KEY = "someone:their-password"


@pytest.fixture(scope="session")
def server_url(tmp_path_factory):
    """One Prefect server for all tests that are not about the server. Like a team's, it asks for a key."""
    with ExitStack() as stack:
        before = dict(os.environ)
        os.environ["VECTORDUEL_HOME"] = str(tmp_path_factory.mktemp("server"))
        os.environ.update(PREFECT_API_URL="", PREFECT_SERVER_API_AUTH_STRING=KEY)
        url = stack.enter_context(prefect_server())
        os.environ.clear()
        os.environ.update(before)  # Tests opt in, by ``project``.
        yield url


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    from vectorduel.tracking.database import prepare

    path = tmp_path_factory.mktemp("template") / "mlflow.db"
    prepare(path)
    return path


@pytest.fixture
def project(server_url, empty_database, monkeypatch):
    """The working folder, on the shared server. Its ``mlruns/`` is a copy: making one takes seconds."""
    Path("mlruns").mkdir()
    shutil.copy(empty_database, "mlruns")
    monkeypatch.setenv("PREFECT_API_URL", server_url)
    monkeypatch.setenv("PREFECT_API_AUTH_STRING", KEY)
    monkeypatch.setenv("PREFECT_HOME", str(Path("prefect").resolve()))


@pytest.fixture
def vectorduel(project):
    """Run ``vectorduel compare`` in this process. Returns what it printed, with white space collapsed."""
    from typer.testing import CliRunner

    from vectorduel.cli.app import app

    def run(*arguments):
        result = CliRunner().invoke(app, ["compare", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return " ".join(result.output.split())

    return run


class Small:
    """A comparison with every kind of step, and the scores that ``vectorduel.compare`` gives it."""

    def __init__(self, data, store):
        self.settings = {"candidates": "tfidf,vlac(n_concepts=3):word2vec", "classifiers": "svm", "folds": 3}
        self.arguments = [str(data), *(f"--{name}={value}" for name, value in self.settings.items())]
        self._scores = compare(data, store=store, **self.settings).scores.drop(columns="fit_seconds")

    def assert_same_scores(self, out="results"):
        written = pd.read_csv(Path(out, "scores.csv"))
        pd.testing.assert_frame_equal(
            written.drop(columns="fit_seconds"), self._scores, rtol=0, atol=1e-12, check_dtype=False
        )


@pytest.fixture(scope="session")
def small(tickets_csv, tmp_path_factory):
    return Small(tickets_csv, tmp_path_factory.mktemp("store"))


@pytest.fixture
def stored():
    """When each entry of the store was written."""

    def stored(folder=".vectorduel/store"):
        paths = (path for path in Path(folder).glob("*-*") if path.suffix != ".draft")
        return {path.name: path.stat().st_mtime_ns for path in paths}

    return stored


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture(scope="session")
def forks(tmp_path_factory):
    """Forks of a process that has done the imports, which are most of the cost of a short command."""
    from multiprocessing import forkserver

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([f"vectorduel.flows.{name}" for name in ("compare", "study", "cluster")])
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("OPENBLAS_NUM_THREADS", "1")  # Each thread's buffer would count against a memory limit.
        patch.setenv("PREFECT_LOGGING_HANDLERS_CONSOLE_LEVEL", "CRITICAL")  # As a command sets them.
        patch.setenv("PREFECT_INTERNAL_LOGGING_LEVEL", "CRITICAL")
        patch.setenv("DASK_DISTRIBUTED__WORKER__PROFILE__ENABLED", "false")  # It costs time even when idle.
        patch.setenv("PREFECT_HOME", str(tmp_path_factory.mktemp("prefect")))
        forkserver.ensure_running()
    return context


class Process:
    """``python ARGUMENTS``, or another program, leading a process group as it would in a terminal."""

    def __init__(self, forks, job):
        self._log = job["log"]
        self._log.touch()
        script = str(Path(__file__).with_name("warm_start.py"))
        self._process = forks.Process(target=runpy.run_path, args=(script, {"job": job}))
        self._process.start()
        self.pid = self._process.pid

    @property
    def running(self):
        return self._process.is_alive()

    @property
    def output(self):
        return " ".join(self._log.read_text().split())

    def wait_until(self, condition, every=0.05):
        deadline = time.monotonic() + PATIENCE
        while not (found := condition()):
            assert self.running and time.monotonic() < deadline, self._log.read_text()
            time.sleep(every)
        return found

    def finish(self, *codes):
        self._process.join(PATIENCE)
        assert self._process.exitcode in (codes or [0]), self._log.read_text()
        assert "Traceback" not in self.output, self._log.read_text()
        return self.output

    def stop(self, how, send=os.killpg):
        """Signal its group. Return the processes that it had started, once they have all ended."""
        children = psutil.Process(self.pid).children(recursive=True)
        send(self.pid, how)
        self._process.join(PATIENCE)
        deadline = time.monotonic() + PATIENCE
        for child in children:
            with suppress(psutil.NoSuchProcess):
                while child.status() != psutil.STATUS_ZOMBIE:
                    assert time.monotonic() < deadline, f"{child.cmdline()} was left behind"
                    time.sleep(0.05)
        return children

    def kill(self):
        if self.running:
            for process in [*psutil.Process(self.pid).children(recursive=True), self._process]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
        self._process.join()


@pytest.fixture
def start(forks, tmp_path_factory):
    """Start a ``Process``. What still runs after the test is killed.

    A ``cold`` one is a new interpreter. ``host`` is a network namespace and a folder to hide there.
    """
    started = []

    def start(*arguments, cold=False, limits=None, host=None, **environment):
        job = {
            "arguments": [sys.executable] * cold + [str(argument) for argument in arguments],
            "log": tmp_path_factory.mktemp("log") / "log",
            "limits": limits or {},
            "environment": os.environ | environment,
            "folder": os.getcwd(),
            "host": host,
        }
        started.append(Process(forks, job))
        return started[-1]

    yield start
    for process in started:
        process.kill()


@pytest.fixture
def comparisons():
    """MLflow's parent runs in the working folder, oldest first, each with its ``children``."""
    from types import SimpleNamespace

    from vectorduel.tracking.backend import Backend

    def comparisons():
        client = Backend.configured().client
        experiments = [one.experiment_id for one in client.search_experiments()]
        runs = client.search_runs(experiments, order_by=["start_time ASC"])
        under = {run.info.run_id: run.data.tags.get("mlflow.parentRunId") for run in runs}
        return [
            SimpleNamespace(
                id=run.info.run_id,
                status=run.info.status,
                metrics=run.data.metrics,
                files={file.path for file in client.list_artifacts(run.info.run_id)},
                children={
                    child.info.run_name: client.get_run(child.info.run_id)
                    for child in runs
                    if under[child.info.run_id] == run.info.run_id
                },
            )
            for run in runs
            if not under[run.info.run_id]
        ]

    return comparisons
