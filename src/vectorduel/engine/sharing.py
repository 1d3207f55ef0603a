"""Results that neighbouring steps share in memory, such as a fold's features for its classifiers.

A result lives for as long as the present or the last step of some thread uses it. So memory holds about one
for each thread, and nothing once the threads have ended.
"""

import threading
from collections.abc import Callable, Iterable
from weakref import WeakValueDictionary

from vectorduel.engine.store import Record


class _Slot:
    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.record: Record | None = None


_slots: WeakValueDictionary[str, _Slot] = WeakValueDictionary()
_lock = threading.Lock()
_thread = threading.local()


def hold_only(keys: Iterable[str]) -> None:
    """Keep these results for this thread, and let go of those that it held before."""
    _thread.held = [_slot(key) for key in keys]


def once(key: str, compute: Callable[[], Record]) -> Record:
    """The result, if it is held. Else one thread computes it while the others wait."""
    slot = _slot(key)
    with slot.lock:
        slot.record = slot.record or compute()
        return slot.record


def _slot(key: str) -> _Slot:
    with _lock:
        return _slots.setdefault(key, _Slot())
