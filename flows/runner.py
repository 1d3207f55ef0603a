"""Runners that turn each step into a Prefect task run. Use them inside a flow."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from vectorduel.engine.running import Outcome, Runner, memory_for_steps, run_in_order
from vectorduel.engine.steps import Step
from vectorduel.engine.store import Store
from vectorduel.flows.display import step_progress
from vectorduel.flows.tasks import TASKS, outcome_of
from vectorduel.utils.threads import cores


@contextmanager
def runner_on(dask: str | None) -> Iterator[Runner]:
    """The runner for a plan: this machine's cores, a Dask scheduler's address, or a ``local`` cluster."""
    if not dask:
        yield _runner(_on_this_thread, cores, memory_for_steps())
        return
    from vectorduel.flows.cluster import workers_at

    with workers_at(dask) as workers:
        yield _runner(workers.run, workers.width, memory_for_steps() if dask == "local" else math.inf)


def _runner(run: Callable[[Store, Step], Outcome], width: Callable[[], int], memory: float) -> Runner:
    def run_all(store: Store, steps: Sequence[Step]) -> dict[str, Outcome]:
        at_once = width()
        with step_progress(len(steps)) as running:

            def shown(step: Step) -> Outcome:
                with running(step.label):
                    return run(store, step)

            return run_in_order(steps, shown, at_once, memory)

    return run_all


def _on_this_thread(store: Store, step: Step) -> Outcome:
    return outcome_of(TASKS[step.kind](store, step, return_state=True))
