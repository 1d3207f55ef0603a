"""The conditions under which every step runs: one BLAS thread, warnings kept, and compiling not timed.

They are settings of the process, so the first step to begin makes them and the last to end undoes them.
"""

import sys
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from typing import Any

from numba.core import event
from threadpoolctl import ThreadpoolController

from vectorduel.utils.threads import off_the_clock

_lock = threading.Lock()
_undo = ExitStack()
_listeners: dict[int, list[list[str]]] = {}


@contextmanager
def step_conditions() -> Iterator[list[str]]:
    """Yield the list in which this thread's warnings gather."""
    thread, caught = threading.get_ident(), list[str]()
    with _lock:
        if not _listeners:
            _begin()
        _listeners.setdefault(thread, []).append(caught)
    try:
        yield caught
    finally:
        with _lock:
            _listeners[thread].pop()
            if not _listeners[thread]:
                del _listeners[thread]
            if not _listeners:
                _undo.close()


class _Compiling(event.Listener):
    """Numba holds one lock while it compiles a kernel or loads it from disk. Its holder may take it again."""

    def __init__(self) -> None:
        self._threads = threading.local()

    def on_start(self, _: event.Event) -> None:
        held = vars(self._threads).setdefault("held", [])
        held.append(ExitStack())
        if len(held) == 1:
            held[0].enter_context(off_the_clock())

    def on_end(self, _: event.Event) -> None:
        if held := getattr(self._threads, "held", None):
            held.pop().close()


@lru_cache(maxsize=1)
def _thread_pools(imported_modules: int) -> ThreadpoolController:
    """Finding the libraries takes longer than many steps do, and only an import can add one."""
    return ThreadpoolController()


def _begin() -> None:
    _undo.enter_context(event.install_listener("numba:compiler_lock", _Compiling()))
    _undo.enter_context(_thread_pools(len(sys.modules)).limit(limits=1, user_api="blas"))
    _undo.enter_context(warnings.catch_warnings())
    show = warnings.showwarning

    def keep(message: Warning | str, category: type[Warning], *where: Any) -> None:
        stack = _listeners.get(threading.get_ident())
        if stack and issubclass(category, UserWarning | RuntimeWarning):
            stack[-1].append(" ".join(str(message).split("\n\n")[0].split()))
        else:
            show(message, category, *where)

    warnings.showwarning = keep  # type: ignore[assignment]
    warnings.simplefilter("always", UserWarning)
