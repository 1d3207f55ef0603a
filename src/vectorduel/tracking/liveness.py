"""Telling a dead run from a live one.

A process holds a file lock for as long as its runs are open, and tags them with the lock's name. The
system frees the lock however the process ends. So a lock that can be taken marks dead runs, with no
guess from process ids or ages, and runs from other machines, whose locks are not here, are left alone.
"""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from filelock import FileLock, Timeout

from vectorduel.tracking.backend import Backend
from vectorduel.utils.errors import Unavailable
from vectorduel.utils.files import make_state_folder

OWNER_TAG = "vectorduel.owner"


@contextmanager
def owning_runs(backend: Backend, experiment_id: str) -> Iterator[str]:
    """Yield the value for ``OWNER_TAG``. Runs left open take their status from how the block ends."""
    owner = f"{experiment_id}-{uuid.uuid4().hex}"
    make_state_folder(backend.locks)
    path = backend.locks / f"{owner}.run"
    with FileLock(path, thread_local=False):
        try:
            yield owner
        except BaseException as error:
            with suppress(Unavailable), backend.explained():  # The first error is the one to report.
                _end_runs(backend, owner, "FAILED" if isinstance(error, Exception) else "KILLED")
            raise
        with backend.explained():
            _end_runs(backend, owner, "FINISHED")
    path.unlink(missing_ok=True)


def mark_dead_runs(backend: Backend) -> None:
    for path in backend.locks.glob("*.run"):
        with suppress(Timeout):
            with FileLock(path, blocking=False):
                _end_runs(backend, path.stem, "KILLED")
            path.unlink(missing_ok=True)


def _end_runs(backend: Backend, owner: str, status: str) -> None:
    still_open = f"tags.`{OWNER_TAG}` = '{owner}' AND attributes.status = 'RUNNING'"
    for run in backend.client.search_runs([owner.rpartition("-")[0]], still_open):
        backend.client.set_terminated(run.info.run_id, status)
