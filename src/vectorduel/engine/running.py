"""Running steps: one at a time anywhere, and many in the order of their inputs."""

import math
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextvars import copy_context
from dataclasses import dataclass
from graphlib import TopologicalSorter
from heapq import heappop, heappush
from typing import Any
from weakref import WeakValueDictionary

from vectorduel.classifiers.limits import total_memory
from vectorduel.engine.conditions import step_conditions
from vectorduel.engine.steps import Call, Given, Shared, Step, replace_calls
from vectorduel.engine.store import Record, Store, StoreError
from vectorduel.utils.errors import InputError, Unavailable
from vectorduel.utils.threads import cores, occupying_a_core, work_clock

_OUT_OF_MEMORY = (
    "It ran out of memory. Use fewer columns, as with chars(max_features=50000), fewer rows with --sample, "
    "or fewer steps at once with VECTORDUEL_THREADS=1."
)
_SHARE_FOR_STEPS = 0.5  # The rest holds the libraries, the corpus, and the results so far.


@dataclass(frozen=True)
class Outcome:
    """What became of a step: computed, found in the store, skipped or failed."""

    computed: bool = False
    error: str | None = None
    skipped: bool = False
    """The error says that the step cannot run here, not that it went wrong."""

    @classmethod
    def of(cls, error: Exception) -> "Outcome":
        if isinstance(error, MemoryError):
            return cls(error=_OUT_OF_MEMORY, skipped=True)
        plain = isinstance(error, InputError)
        message = str(error) if plain else f"{type(error).__name__}: {error}".removesuffix(": ")
        return cls(error=message, skipped=isinstance(error, Unavailable))


Runner = Callable[[Store, Sequence[Step]], Mapping[str, Outcome]]
"""Runs steps that the store lacks, each listed after its inputs. It returns their outcomes by key."""


class _Slot:
    """Holds a ``Shared`` result for as long as the present or the last step of some thread uses it.

    So memory holds about one such result for each thread, and none once the threads have ended.
    """

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.record: Record | None = None


_slots: WeakValueDictionary[str, _Slot] = WeakValueDictionary()
_slots_lock = threading.Lock()
_thread = threading.local()


def _slot(key: str) -> _Slot:
    with _slots_lock:
        return _slots.setdefault(key, _Slot())


def run_step(store: Store, step: Step) -> Outcome:
    """Compute and store a step's result, if it is missing. It raises only ``StoreError``."""
    if step.key in store:
        return Outcome()
    _thread.held = [_slot(call.key) for call in step.shared]  # This also frees those of its last step.
    try:
        with occupying_a_core():
            _compute(store, step)
    except StoreError:
        raise
    except Exception as error:  # Whatever goes wrong in one candidate, the others finish.
        return Outcome.of(error)
    return Outcome(computed=True)


def result(store: Store, call: Call) -> Record:
    """A call's result. What the store has lost is computed again, here."""
    if isinstance(call, Given):
        record = store.get(call.key) if call.value is None else Record(call.value)
        if record is None:
            raise StoreError(f"This worker does not find the data in {store.location}. Use a shared --store.")
        return record
    if isinstance(call, Shared):
        slot = _slot(call.key)
        with slot.lock:  # One thread computes it while the others wait.
            slot.record = slot.record or _compute(store, call)
            return slot.record
    return (store.get(call.key) if isinstance(call, Step) else None) or _compute(store, call)


def _compute(store: Store, call: Call) -> Record:
    seconds: dict[str, float] = {}
    notices: list[str] = []

    def value(source: Call) -> Any:
        record = result(store, source)
        seconds.update({key: spent * source.share for key, spent in record.seconds.items()})
        notices.extend(record.notices)
        return record.value

    arguments = replace_calls(call.arguments, value)
    if not isinstance(call, Step | Shared):
        return Record(call.function(*arguments), seconds, tuple(notices))
    with step_conditions() as warnings:
        start = work_clock()
        made = call.function(*arguments)
        seconds[call.key] = work_clock() - start
    record = Record(made, seconds, tuple(dict.fromkeys(notices + warnings)))
    if isinstance(call, Step):
        store.put(call.key, record)
    return record


def run_in_order(
    steps: Sequence[Step], run: Callable[[Step], Outcome], width: int, memory: float = math.inf
) -> dict[str, Outcome]:
    """Call ``run`` on up to ``width`` threads, the earliest ready step first.

    A step waits until it fits in ``memory`` beside those that are running, or would run alone. A step whose
    input has an error is not run, and has that outcome too.
    """
    position = {step.key: number for number, step in enumerate(steps)}
    needs = {step.key: [need.key for need in step.inputs if need.key in position] for step in steps}
    order = TopologicalSorter(needs)
    order.prepare()
    outcomes: dict[str, Outcome] = {}
    ready: list[int] = []
    running: dict[Future[Outcome], Step] = {}
    pool = ThreadPoolExecutor(width)
    try:
        while order.is_active():
            for key in order.get_ready():
                if errors := [outcomes[need] for need in needs[key] if outcomes[need].error]:
                    outcomes[key] = errors[0]
                    order.done(key)
                else:
                    heappush(ready, position[key])
            while ready and len(running) < width:
                if running and sum(step.memory for step in (*running.values(), steps[ready[0]])) > memory:
                    break
                step = steps[heappop(ready)]
                running[pool.submit(copy_context().run, run, step)] = step
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                outcomes[running[future].key] = future.result()
                order.done(running.pop(future).key)
    finally:
        pool.shutdown(wait=not running)  # After Ctrl-C, do not sit out a long step.
    return outcomes


def run_on_threads(store: Store, steps: Sequence[Step]) -> dict[str, Outcome]:
    """The runner that needs no server: one step on each core."""
    return run_in_order(steps, lambda step: run_step(store, step), cores(), memory_for_steps())


def memory_for_steps() -> float:
    """The bytes that all the steps that run at once on this machine may need."""
    return _SHARE_FOR_STEPS * total_memory()
