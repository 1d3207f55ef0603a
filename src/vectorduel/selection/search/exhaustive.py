"""The search that tries every recipe on every split."""

from vectorduel.engine.running import Runner
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.trials import Trial
from vectorduel.task.splits import Split


def exhaustive(plan: Plan, runner: Runner) -> list[Trial]:
    return plan.run(all_trials(plan), runner)


def all_trials(plan: Plan) -> list[tuple[Recipe, Split]]:
    """In an order in which neighbours share most, so that it is still in memory when the next one asks."""
    recipes = [recipe for recipe in plan.recipes if recipe not in plan.stopped]
    if plan.problem.protocol == "published":
        return [(recipe, split) for recipe in recipes for split in plan.problem.splits]
    return [(recipe, split) for split in plan.problem.splits for recipe in recipes]
