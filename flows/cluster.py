"""Steps and batches of predictions on a Dask cluster, through prefect-dask."""

import logging
import pickle
import socket
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, partial
from typing import Any
from urllib.parse import urlsplit

import cloudpickle
import dask
from distributed import Future, KilledWorker
from distributed.client import FutureCancelledError
from prefect.settings import get_current_settings
from prefect_dask import DaskTaskRunner

from vectorduel.api.predicting import Predict, Start
from vectorduel.engine.keys import describe
from vectorduel.engine.running import Outcome
from vectorduel.engine.steps import Step
from vectorduel.engine.store import Store
from vectorduel.flows.display import status
from vectorduel.flows.tasks import TASKS, Parcel, outcome_of
from vectorduel.selection.search.plan import Plan
from vectorduel.utils.errors import Unavailable
from vectorduel.utils.threads import cores


class Workers:
    def __init__(self, tasks: DaskTaskRunner, between_hosts: bool) -> None:
        self._tasks = tasks
        self._store_at = cache(lambda location: Store(location, between_hosts))

    def width(self) -> int:
        """How many steps to hand out: twice the threads, so that none idles between two."""
        client = self._tasks.client
        if not client.nthreads():
            with status(f"Waiting for a worker to join {client.scheduler.address}"):
                client.wait_for_workers(1)
        with status("Checking the Dask workers"):
            for worker, answer in client.run(_identity, on_error="return").items():
                _check(worker, answer)
        return 2 * max(1, sum(client.nthreads().values()))

    def run(self, store: Store, step: Step) -> Outcome:
        """Dask gives a dead worker's step to another. One that ends worker after worker fails."""
        store = self._store_at(store.location)
        future = self._tasks.submit(TASKS[step.kind], {"store": store, "step": Parcel(store, step)})
        try:
            return outcome_of(future.wrapped_future.result())
        except KilledWorker:
            return Outcome(error=f"Each Dask worker that tried to {step.label} died. Give them more memory.")
        except FutureCancelledError as error:
            raise Unavailable("Lost the Dask scheduler. Finished steps are kept: run it again.") from error

    def starter(self, function: Callable[[Any], Any]) -> Callable[[Any], Callable[[], Any]]:
        """Send ``function`` once. The result starts a call of it, and returns what waits for that call."""
        client = self._tasks.client
        with warnings.catch_warnings(
            action="ignore"
        ):  # Dask advises scatter, which a dead worker would lose.
            sent = client.submit(pickle.loads, cloudpickle.dumps(function), pure=False)
        return lambda argument: partial(
            _result, client.submit(_call, sent, pickle.dumps(argument), pure=False)
        )


@contextmanager
def predicting_at(address: str, predict: Predict) -> Iterator[tuple[Start, int]]:
    """Predict on Dask, which gives a dead worker's batch to another. Only this process reads and writes."""
    with workers_at(address) as workers:
        width = workers.width()
        yield workers.starter(predict), width


def _call(function: Callable[[Any], Any], pickled: bytes) -> Any:
    """Dask would look through every text of a list for the names of its tasks."""
    return function(pickle.loads(pickled))


def _result(future: Future) -> Any:
    try:
        return future.result()
    except (KilledWorker, FutureCancelledError) as error:
        raise Unavailable(
            "Lost the Dask scheduler, or each worker that tried one batch. With --out, finished batches are "
            "kept: run it again."
        ) from error


@contextmanager
def workers_at(address: str) -> Iterator[Workers]:
    """The workers of the scheduler at ``address``, or of a cluster started here if that is ``local``."""
    logging.getLogger("distributed").setLevel(logging.CRITICAL)
    options = {"cluster_kwargs": _local()} if address == "local" else {"address": address}
    with dask.config.set({"distributed.comm.timeouts.connect": "10s"}), DaskTaskRunner(**options) as tasks:
        try:
            with status("Connecting to Dask"):
                tasks.client.nthreads()
        except (OSError, ValueError) as error:
            raise Unavailable(
                f"Could not reach a Dask scheduler at {address} ({error}). Start one, or use --dask local."
            ) from error
        yield Workers(tasks, between_hosts=address != "local")


def _identity() -> tuple[str, str]:
    """The host's name, and a digest of all the code and library versions that steps depend on."""
    return socket.gethostname(), describe(Plan)


def _check(worker: str, answer: tuple[str, str] | Exception) -> None:
    if isinstance(answer, OSError):  # It has just died, and gets no steps.
        return
    host, code = _identity()
    if isinstance(answer, Exception) or answer[1] != code:  # It would store wrong results under right keys.
        raise Unavailable(
            f"The Dask worker {worker} does not have the same vectorduel and library versions as this "
            "process. Install the same there, and restart it."
        )
    if answer[0] != host and urlsplit(get_current_settings().api.url or "").hostname == "127.0.0.1":
        raise Unavailable(
            f"The Dask worker on {answer[0]} cannot reach this machine's private Prefect server. "
            "Set PREFECT_API_URL to a server that all workers can reach."
        )


def _local() -> dict[str, Any]:
    return {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "scheduler_kwargs": {"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        "n_workers": cores(),
        "threads_per_worker": 1,
        "memory_limit": 0,  # Steps differ in size, and are checked against the machine's memory beforehand.
        "env": {"VECTORDUEL_THREADS": "1"},
        "preload": "import signal; signal.signal(signal.SIGINT, signal.SIG_IGN)",  # Ctrl-C is for the parent.
        "silence_logs": logging.CRITICAL,
    }
