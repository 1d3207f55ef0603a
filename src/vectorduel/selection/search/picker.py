"""The model by whose doubt ``suggest`` picks, once the picks are many. It has seen no scored row."""

from dataclasses import replace

from vectorduel.data.picks import HARMLESS_SHARE
from vectorduel.engine.running import Runner
from vectorduel.model.scorer import Scorer
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.search.plan import Plan
from vectorduel.task.holdout import picked

_LEAST_ROWS = 20


def fit_picker(plan: Plan, recipe: Recipe, scored: int, runner: Runner) -> Scorer | None:
    """The recipe, fitted on the picked rows alone.

    None if they are too few to learn from or to matter beside the ``scored`` rows, and under a limit of
    size, which it might break.
    """
    train = plan.all_rows.train
    rows = train[picked(plan.problem.corpus)[train]]
    if len(rows) < max(_LEAST_ROWS, HARMLESS_SHARE / 2 * scored) or plan.config.max_size:
        return None
    if (plan.problem.class_counts(rows) > 0).sum() < 2:
        return None
    (trial,) = plan.run([(recipe, replace(plan.all_rows, name="picked rows", train=rows))], runner)
    return None if trial.failure else plan.scorer(trial)
