"""The worker that runs a project's deployments, and cancels what it runs when it is told to stop."""

import asyncio
import os
import signal
import socket
from collections.abc import Iterable
from contextlib import suppress
from typing import Any
from uuid import UUID

import httpx
from prefect import get_client
from prefect.client.schemas.objects import FlowRun
from prefect.exceptions import ObjectNotFound
from prefect.states import Cancelled, Cancelling, State
from prefect.workers.process import ProcessWorker, ProcessWorkerResult

from vectorduel.flows.display import say
from vectorduel.flows.recovery import mark_orphans, skip_missed_runs
from vectorduel.utils.errors import Unavailable

WORKER_PID = "VECTORDUEL_WORKER_PID"
"""The variable that tells a flow which process to end with."""

_NAME = f"vectorduel on {socket.gethostname()}"  # The same after a restart, which then knows its own runs.
_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_WHY = "vectorduel deploy was stopped."


class _Worker(ProcessWorker):
    """Prefect's process worker, which also knows what it runs, and skips a backlog of scheduled runs."""

    __dispatch_key__ = "vectorduel"  # type: ignore[assignment]  # Else it replaces its parent in a registry.

    def __init__(self, pool: str) -> None:
        # One run at a time, since each uses every core.
        super().__init__(pool, name=_NAME, limit=1)
        self.pool = pool
        self.running: set[UUID] = set()

    async def get_and_submit_flow_runs(self) -> list[FlowRun]:
        with suppress(ObjectNotFound):  # One was deleted meanwhile.
            await asyncio.to_thread(skip_missed_runs, self.pool)
        return await super().get_and_submit_flow_runs()

    async def run(self, flow_run: FlowRun, *arguments: Any, **keywords: Any) -> ProcessWorkerResult:
        self.running.add(flow_run.id)
        try:
            return await super().run(flow_run, *arguments, **keywords)
        finally:
            self.running.discard(flow_run.id)


def work(pool: str) -> None:
    """Run what is triggered or scheduled. SIGTERM makes it return, and Ctrl-C raise ``KeyboardInterrupt``."""
    if mark_orphans(pool, _NAME):
        _close_mlflow_runs()
    os.environ[WORKER_PID] = str(os.getpid())
    if asyncio.run(_work_until_stopped(pool)) == signal.SIGINT:
        raise KeyboardInterrupt


async def _work_until_stopped(pool: str) -> int | None:
    loop = asyncio.get_running_loop()
    received: asyncio.Queue[int] = asyncio.Queue()
    for number in _STOP_SIGNALS:  # The loop's own handlers do not exist on Windows.
        signal.signal(number, lambda number, _: loop.call_soon_threadsafe(received.put_nowait, number))

    worker = _Worker(pool)
    working = asyncio.create_task(worker.start(printer=say))
    stop = asyncio.create_task(received.get())
    await asyncio.wait([working, stop], return_when=asyncio.FIRST_COMPLETED)
    if working.done():
        working.result()
        return None
    for number in _STOP_SIGNALS:  # A second signal ends this process at once.
        signal.signal(number, signal.SIG_DFL)

    if interrupted := list(worker.running):
        say("Cancelling the running flow. Finished steps are kept.")
    await _set_state(interrupted, Cancelling(message=_WHY))  # Else the flow would report a crash.
    working.cancel()  # The worker sends SIGTERM to the flow's process, and waits for it.
    with suppress(asyncio.CancelledError):
        await working
    await _set_state(interrupted, Cancelled(message=_WHY))
    if interrupted:
        _close_mlflow_runs()
    return stop.result()


async def _set_state(run_ids: Iterable[UUID], state: State) -> None:
    for run_id in run_ids:
        with suppress(httpx.HTTPError, ObjectNotFound):  # A lost server must not keep the flow alive.
            async with get_client() as client:
                present = (await client.read_flow_run(run_id)).state
                if not (present and present.is_final()):
                    await client.set_flow_run_state(run_id, state)


def _close_mlflow_runs() -> None:
    """A flow closes its own, unless it is ended without warning, as on Windows."""
    from vectorduel.tracking.backend import Backend
    from vectorduel.tracking.liveness import mark_dead_runs

    backend = Backend.configured()
    with suppress(Unavailable), backend.explained():
        mark_dead_runs(backend)
