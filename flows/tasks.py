"""One Prefect task for each kind of step. They take steps, never data, and the store is their only cache."""

from prefect import Task, task
from prefect.cache_policies import NO_CACHE
from prefect.states import Completed, State

from vectorduel.engine.running import Outcome, run_step
from vectorduel.engine.steps import Step
from vectorduel.engine.store import Store


class StepFailed(Exception):
    """Marks the task run as failed. The comparison goes on without the candidate."""


class Parcel:
    """A step on its way to another host. Not a dataclass, as Prefect would walk through the fields."""

    def __init__(self, store: Store, step: Step) -> None:
        self.label, self.payload = step.label, bytes(store.pack(step))


def _run(store: Store, step: Step | Parcel) -> State[Outcome]:
    outcome = run_step(store, store.unpack(step.payload) if isinstance(step, Parcel) else step)
    if outcome.error and not outcome.skipped:
        raise StepFailed(outcome.error)
    name = "Skipped" if outcome.skipped else "Completed" if outcome.computed else "Cached"
    return Completed(name=name, message=outcome.error, data=outcome)


def _task(name: str, description: str) -> Task:
    made = task(
        name=name,
        description=description,
        task_run_name="{step.label}",
        cache_policy=NO_CACHE,
        persist_result=False,
    )(_run)
    made.task_key = name  # Else all kinds share the key of their function.
    return made


TASKS = {
    "preprocess": _task("preprocess", "Tokenise the texts."),
    "encode": _task("encode", "Run a frozen encoder over the texts."),
    "embed": _task("embed", "Train word vectors."),
    "concepts": _task("concepts", "Cluster word vectors into concepts."),
    "vectorize": _task("vectorize", "Fit a vectorizer on one training fold."),
    "measure": _task("measure", "Time a fitted vectorizer on raw texts."),
    "classify": _task("classify", "Fit a classifier on one training fold, and score its test fold."),
    "refit": _task("refit", "Fit a model on all rows that are not held out."),
}


def outcome_of(state: State) -> Outcome:
    """What a task run came to. Any error but the step's own, such as a full disk, is raised."""
    try:
        return state.result()
    except StepFailed as error:
        return Outcome(error=str(error))
