"""One budget of cores for the whole process, and a clock for the work that is done on them.

Kernels release the GIL and run on plain threads. A comparison runs one step on each core, and a kernel
borrows only the cores that no other step is using, so the two levels never oversubscribe. Work is cut
into the same pieces whatever the number of threads, so results do not depend on it.
"""

import os
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import ParamSpec, TypeVar

T = TypeVar("T")
R = TypeVar("R")
P = ParamSpec("P")

_busy: set[int] = set()
_local = threading.local()
_turns = threading.Condition()
_soloists: list[int] = []
"""The threads that want the process to themselves, in the order in which they get it."""
_PATIENCE_SECONDS = 30


def cores() -> int:
    """The cores that vectorduel may use: ``VECTORDUEL_THREADS``, or all that the process is allowed."""
    from joblib import cpu_count

    return max(1, int(os.environ.get("VECTORDUEL_THREADS") or cpu_count()))


@contextmanager
def occupying_a_core() -> Iterator[None]:
    """Mark the calling thread as busy, so that other threads' kernels leave it a core."""
    with _turns:
        _turns.wait_for(lambda: not _soloists)
        _busy.add(threading.get_ident())
    try:
        yield
    finally:
        with _turns:
            _busy.discard(threading.get_ident())
            _turns.notify_all()


@contextmanager
def with_no_other_step() -> Iterator[None]:
    """Let running steps end, for up to half a minute, and start no other until the block is over."""
    this = threading.get_ident()
    with _turns:
        _soloists.append(this)
        _turns.notify_all()
        _turns.wait_for(lambda: _soloists[0] == this and _busy <= set(_soloists), _PATIENCE_SECONDS)
    try:
        yield
    finally:
        with _turns:
            _soloists.remove(this)
            _turns.notify_all()


@contextmanager
def on_this_thread() -> Iterator[None]:
    """Keep kernels on the calling thread, so that its CPU time is their whole cost."""
    before, _local.alone = getattr(_local, "alone", False), True
    try:
        yield
    finally:
        _local.alone = before


def thread_map(function: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """``[function(item) for item in items]``, on the cores that are free now."""
    alone = len(items) < 2 or getattr(_local, "alone", False)
    workers = 1 if alone else min(len(items), cores() - len(_busy - {threading.get_ident()}))
    if workers < 2:
        return [function(item) for item in items]
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(charged_to_caller(function), items))


def work_clock() -> float:
    """CPU seconds of this thread and of those that worked for it. Waiting for a core does not count."""
    return time.thread_time() + sum(_charges())


def waiting_clock() -> float:
    """Seconds in which this thread did not compute: it slept, or waited for a server or for other threads.

    Linux tells how long the thread queued for a core, and that does not count.
    """
    try:
        with open("/proc/thread-self/schedstat") as file:
            queued = int(file.read().split()[1]) / 1e9
    except OSError:
        queued = 0.0
    return time.perf_counter() - time.thread_time() - queued


def charged_to_caller(function: Callable[P, R]) -> Callable[P, R]:
    """Wrap ``function`` so that its time on another thread counts on this thread's ``work_clock``."""
    charges = _charges()

    def charged(*arguments: P.args, **keywords: P.kwargs) -> R:
        start = work_clock()
        try:
            return function(*arguments, **keywords)
        finally:
            charges.append(work_clock() - start)

    return charged


@contextmanager
def off_the_clock() -> Iterator[None]:
    """Leave a one-off cost, such as an import or compiling a kernel, out of ``work_clock``."""
    start = work_clock()
    try:
        yield
    finally:
        _charges().append(start - work_clock())


def _charges() -> list[float]:
    return vars(_local).setdefault("charges", [])
