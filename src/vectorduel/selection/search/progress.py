"""Where a search stands, read from the store: the leader so far, and the time left."""

from collections import defaultdict

import numpy as np

from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.search.exhaustive import all_trials
from vectorduel.selection.search.forecast import Forecast
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.stopping import measure
from vectorduel.task.splits import Split


class Progress:
    """Reports the leader and the time left. No search reads it, so its timing cannot change a result."""

    def __init__(self, plan: Plan) -> None:
        self._plan, self._forecast = plan, Forecast()
        self._scores: defaultdict[Recipe, dict[Split, float]] = defaultdict(dict)
        self._pooled: dict[tuple[Recipe, int], float] = {}

    def update(self) -> None:
        plan = self._plan
        for trial in plan.finished(self._open()):
            evidence = measure(plan.problem, plan.config.metric, [[trial]])
            self._scores[trial.recipe][trial.split] = evidence.means[0]
            self._forecast.learn(plan, [(trial.recipe, trial.split)])

    def leader(self) -> tuple[Recipe, float, int] | None:
        """The best on the folds that all running recipes have scored, its score there, and their number."""
        running = {one: own for one, own in self._scores.items() if one not in self._plan.stopped}
        common = [
            split for split in self._plan.problem.splits if all(split in own for own in running.values())
        ]
        means = {
            recipe: float(np.mean([own[split] for split in common] or np.nan))
            for recipe, own in running.items()
        }
        best = max(
            (recipe for recipe in means if np.isfinite(means[recipe])),
            key=lambda recipe: self._plan.metric.scale.sign * means[recipe],
            default=None,
        )
        if best is None:
            return None
        if (key := (best, len(common))) not in self._pooled:
            plan, trials = self._plan, self._plan.finished((best, split) for split in common)
            self._pooled[key] = measure(plan.problem, plan.config.metric, [trials]).means[0]
        return best, self._pooled[key], len(common)

    def seconds_left(self) -> float:
        """The time left on idle cores, if no more are stopped, with one refit of the costliest."""
        plan, wanted = self._plan, self._open()
        if running := [recipe for recipe in plan.recipes if recipe not in plan.stopped]:
            wanted.append(
                (max(running, key=lambda recipe: plan.least_seconds(recipe.candidate)), plan.all_rows)
            )
        return self._forecast.wall_seconds(self._forecast.pending(plan, wanted))

    def _open(self) -> list[tuple[Recipe, Split]]:
        plan = self._plan
        return [
            (recipe, split)
            for recipe, split in all_trials(plan)
            if split not in self._scores.get(recipe, ())
            and recipe not in plan.stopped
            and recipe not in plan.failed
        ]
