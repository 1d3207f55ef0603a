"""What a user is told about a search: its length beforehand, the leader meanwhile, and all after Ctrl-C."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

from rich.console import Console

from vectorduel.engine.running import memory_for_steps
from vectorduel.flows.display import progress_line, say
from vectorduel.selection.search.exhaustive import all_trials
from vectorduel.selection.search.forecast import in_words
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.progress import Progress
from vectorduel.utils.threads import cores

LONG_SECONDS = 300
_BASE_BYTES = 0.8e9  # The libraries, with Prefect's server.


def estimate(plan: Plan) -> str:
    """Rough time and memory, for a dry run."""
    progress = Progress(plan)
    progress.update()
    largest = sorted((plan.cost(recipe, plan.all_rows).memory for recipe in plan.recipes), reverse=True)
    steps = max(largest[0], min(sum(largest[: cores()]), memory_for_steps()))
    scores = 8 * len(plan.recipes) * len(plan.problem.y) * len(plan.problem.target.classes)
    return f"Estimate {_length(plan, progress)}, and {(_BASE_BYTES + steps + scores) / 1e9:.1f} GB of memory."


@contextmanager
def reporting_progress(plan: Plan) -> Iterator[None]:
    """Show the time left and the leader while the block runs the plan, and the leaderboard after Ctrl-C."""
    progress = Progress(plan)
    progress.update()
    if plan.config.budget is None and progress.seconds_left() > LONG_SECONDS:
        say(
            f"This takes {_length(plan, progress)}. --budget SECONDS ends sooner, with the best so far.",
            "yellow",
        )
    try:
        with progress_line(partial(_time_left, plan, progress)):
            yield
    except KeyboardInterrupt:
        _show_so_far(plan)
        raise


def _length(plan: Plan, progress: Progress) -> str:
    seconds, where = progress.seconds_left(), f"on {cores()} core{'s' * (cores() > 1)}"
    if plan.config.budget is not None and plan.config.budget < seconds:
        return f"{in_words(plan.config.budget)} by the budget, of roughly {in_words(seconds)} for all {where}"
    return f"roughly {in_words(seconds)} {where}{', less what the race saves' * plan.config.races}"


def _time_left(plan: Plan, progress: Progress) -> str:
    progress.update()
    left = in_words(progress.seconds_left())
    line = (
        f"All would take {left} more."
        if plan.config.budget
        else f"{'Up to' if plan.config.races else 'About'} {left} left."
    )
    if leader := progress.leader():
        recipe, score, folds = leader
        line += f" Leader: {recipe.name}, {plan.metric.scale.show(score)} on {folds} fold{'s' * (folds > 1)}."
    return line


def _show_so_far(plan: Plan) -> None:
    from vectorduel.report.terminal import print_results
    from vectorduel.selection.verdict.collecting import collect
    from vectorduel.selection.verdict.verdict import decide

    trials = plan.finished(all_trials(plan))
    for recipe in plan.recipes:
        if sum(trial.recipe is recipe for trial in trials) < len(plan.problem.splits):
            plan.stopped.setdefault(recipe, "Interrupted.")
        else:
            plan.stopped.pop(recipe, None)
    if trials:
        print_results(Console(), decide(collect(plan, trials)))
        say("\nThis is the leaderboard so far. No model was saved. The same command goes on from here.")
