"""What a flow does besides its work when a deployment runs it, with nobody at a terminal."""

import logging
import os
import re
import threading
import time
from contextlib import suppress
from functools import wraps
from typing import Any, cast

import psutil
from prefect import get_client, get_run_logger
from prefect.exceptions import FailedRun
from prefect.runtime import deployment, flow_run
from prefect.states import Failed
from prefect.utilities.collections import visit_collection

from vectorduel.api.options import EvaluateOptions, PredictOptions
from vectorduel.flows.worker import WORKER_PID
from vectorduel.selection.config import Config
from vectorduel.utils.credentials import SECRET_ADVICE, holds_a_secret, without_secrets
from vectorduel.utils.errors import InputError
from vectorduel.utils.options import Function

_FIELDS = {
    name.replace("_", "-"): name
    for options in (Config, EvaluateOptions, PredictOptions)
    for name in (*options.model_fields, "out", "dask", "short")
} | {"register": "register_as"}
_COMMAND_OR_FLAG = re.compile(r"vectorduel (?:\w+ )+--[\w-]+|(?<![\w-])--(no-)?([a-z][a-z-]*)")


def deployed(function: Function) -> Function:
    """Under a deployment, end with the worker, and turn bad input into a failed state that names the fix."""

    @wraps(function)
    def run(*arguments: Any, **parameters: Any) -> Any:
        if not deployment.id:
            return function(*arguments, **parameters)
        if worker := os.environ.get(WORKER_PID):
            threading.Thread(target=_end_with, args=[int(worker)], daemon=True).start()
        logging.getLogger("prefect.flow_runs").addFilter(_is_no_echo)
        _forget_secrets()
        try:
            return function(*arguments, **parameters)
        except InputError as error:
            return Failed(message=with_fields(without_secrets(str(error))))

    return cast(Function, run)


def with_fields(message: str) -> str:
    """Put the form's field in place of each flag, such as ``text_pair`` for ``--text-pair``."""

    def field(found: re.Match[str]) -> str:
        if found[2] not in _FIELDS:
            return found[0]
        return f"`{_FIELDS[found[2]]}{': false' if found[1] else ''}`"

    return _COMMAND_OR_FLAG.sub(field, message)


def name_the_run(name: str) -> None:
    """Prefect's lists show a run's name first, so it says what the run did."""
    with get_client(sync_client=True) as client:
        client.update_flow_run(flow_run.id, name=re.sub(r"[/%&<>]", " ", name)[:200])


def _is_no_echo(record: logging.LogRecord) -> bool:
    """Prefect would log a failed state that a flow returned once more, as an unexpected exception."""
    return not (record.exc_info and isinstance(record.exc_info[1], FailedRun))


def _end_with(pid: int) -> None:
    """A flow that outlived a killed worker could promote a model after its run was marked Crashed."""
    with suppress(psutil.NoSuchProcess):
        worker = psutil.Process(pid)
        while worker.is_running() and worker.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.5)
    os._exit(1)


def _forget_secrets() -> None:
    """vectorduel's own server refuses a typed secret. Another has stored it, so take it out of this run."""
    with get_client(sync_client=True) as client:
        typed = client.read_flow_run(flow_run.id).parameters
        if holds_a_secret(typed):
            public = visit_collection(
                typed, lambda one: without_secrets(one) if isinstance(one, str) else one, return_data=True
            )
            client.update_flow_run(flow_run.id, parameters=public)
            get_run_logger().warning("A secret was taken out of this run's parameters. %s", SECRET_ADVICE)
