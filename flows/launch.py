"""Running a flow from a command."""

from typing import Any, TypeVar

from prefect import Flow
from prefect.events.worker import EventsWorker
from prefect.logging.handlers import APILogWorker

from vectorduel.flows.display import status
from vectorduel.flows.server import wait_for_server
from vectorduel.utils.credentials import hide

R = TypeVar("R")


def run_flow(flow: Flow[..., R], **parameters: Any) -> R:
    """Run ``flow`` once the server answers. Call it inside ``prefect_server()``."""
    with status("Waiting for Prefect"):
        wait_for_server()
    # Prefect records a run's parameters.
    parameters = {
        name: hide(value) if isinstance(value, str) else value for name, value in parameters.items()
    }
    try:
        return flow(**parameters)
    finally:
        # Prefect would send what is left as Python exits, and keep trying a server that is gone by then.
        for sender in (EventsWorker, APILogWorker):
            sender.drain_all(timeout=5)
