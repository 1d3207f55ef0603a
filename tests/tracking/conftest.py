import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil
import pytest
import requests

from vectorduel.selection.search.trials import Failure
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.task.problem import Problem
from vectorduel.task.splits import make_folds
from vectorduel.tracking.backend import Backend
from vectorduel.tracking.database import prepare


@pytest.fixture(scope="session")
def compared(tickets):
    """A comparison with made-up scores, in which ``tfidf`` is ahead of ``bow`` and ``mean:glove`` failed."""

    def compared(corpus=tickets):
        classes, y = np.unique(corpus.labels, return_inverse=True)
        random = np.random.default_rng(0)
        entries = [
            Pairing(
                candidate,
                "logreg",
                (signal * np.eye(len(classes))[y] + random.normal(size=(len(y), len(classes)))).astype("f4"),
                fit_seconds=[0.1, 0.2, 0.3],
                latency_ms=0.05,
                size_mb=0.01,
                settings={"logreg.C": 10.0},
                tuned=[{"logreg.C": C} for C in (1, 10, 1)],
            )
            for candidate, signal in (("bow", 1), ("tfidf", 3))
        ]
        failures = [Failure("mean:glove", "logreg", "failed", "No vocabulary.")]
        problem = Problem.with_folds(corpus, make_folds(corpus, 3, 0))
        return Comparison(problem, entries, failures, "macro_f1", {"seed": 0})

    return compared


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    path = tmp_path_factory.mktemp("template") / "mlflow.db"
    prepare(path)
    return path


@pytest.fixture
def client(empty_database):
    """A client of this test's own ``mlruns/``, which is copied because MLflow takes seconds to make one."""
    Path("mlruns").mkdir()
    shutil.copy(empty_database, "mlruns")
    return Backend.configured().client


@pytest.fixture
def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.fixture
def serving(free_port, tmp_path):
    """Run ``python ARGUMENTS --port N`` until the block ends. Yields its address and its process."""

    @contextmanager
    def serving(*arguments, **environment):
        address, log = f"http://127.0.0.1:{free_port}", tmp_path / "server.log"
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        with log.open("w") as file:
            server = subprocess.Popen(
                [sys.executable, *arguments, "--port", str(free_port)],
                env={**os.environ, "PATH": path, **environment},
                stdout=file,
                stderr=file,
            )
        family = [psutil.Process(server.pid)]
        try:
            deadline = time.monotonic() + 300
            while not _answers(address):
                assert server.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.3)
            family += family[0].children(recursive=True)
            yield address, server
        finally:
            for process in family:
                if process.is_running():
                    process.kill()
            server.wait()

    return serving


def _answers(address):
    try:
        return requests.get(f"{address}/health", timeout=60).ok
    except requests.ConnectionError:
        return False
