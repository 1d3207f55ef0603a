"""Fitting a search into the time that is left. Nothing else in a search looks at a clock."""

import time
from collections.abc import Sequence

from vectorduel.engine.running import Runner
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.search.forecast import Forecast, in_words
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.trials import Trial
from vectorduel.task.holdout import picked
from vectorduel.task.splits import Split
from vectorduel.utils.threads import cores

_SHARE_AT_ONCE = 0.15  # Of the time left. Then the clock is read again, and the forecast is better.
_CAUTION = 1.2


class Budget:
    """Decides which trials fit before a deadline.

    A step cannot be broken off, so a trial starts only if it, and then shipping its model, should fit.
    """

    def __init__(self, plan: Plan, deadline: float) -> None:
        """``deadline`` is on ``time.monotonic``'s clock."""
        self._plan, self._deadline, self._forecast = plan, deadline, Forecast()
        self._waited = self._expected = 2.0
        """The wall time of the trials so far, and what it would have been on idle cores."""
        self._latency_ms: dict[Recipe, float] = {}

    def next_batch(self, waiting: Sequence[Recipe], split: Split, leader: Recipe | None) -> list[Recipe]:
        """The first of ``waiting`` to run now: none if the very first does not fit."""
        left, batch = self._deadline - time.monotonic(), list[Recipe]()
        shipping = self._to_ship(leader) if leader else 0.0
        for recipe in waiting:
            seconds = self._to_run([*batch, recipe], split)
            shipping = max(shipping, self._to_ship(recipe))
            full = len(batch) >= cores() and seconds > _SHARE_AT_ONCE * left
            free = seconds == 0 and shipping <= max(left, self._to_ship(leader or recipe))
            if full or not (free or _CAUTION * (seconds + shipping) <= left):
                break
            batch.append(recipe)
        return batch

    def why_stopped(self, recipe: Recipe, split: Split) -> str:
        if split is not self._plan.problem.splits[0]:
            return "The budget ran out. A larger one goes on from here."
        needed = in_words(self._to_run([recipe], split) + self._to_ship(recipe))
        return f"Not reached within the budget: it needs about {needed} more."

    def run(self, plan: Plan, wanted: Sequence[tuple[Recipe, Split]], runner: Runner) -> list[Trial]:
        """``plan.run``, which also teaches the forecast this machine's pace."""
        steps, start = self._forecast.pending(plan, wanted), time.monotonic()
        trials = plan.run(wanted, runner)
        self._forecast.learn(plan, wanted)
        if steps:
            self._waited += time.monotonic() - start
            self._expected += self._forecast.wall_seconds(steps)
        for trial in trials:
            if trial.fit and trial.fit.latency_ms >= 0:
                self._latency_ms[trial.recipe] = trial.fit.latency_ms
        return trials

    def _to_run(self, recipes: Sequence[Recipe], split: Split) -> float:
        steps = self._forecast.pending(self._plan, [(recipe, split) for recipe in recipes])
        return self._forecast.wall_seconds(steps) * self._waited / self._expected

    def _to_ship(self, recipe: Recipe) -> float:
        """What the main path does with the recommended recipe: the refits, and scoring the held-out rows."""
        plan, problem, forecast = self._plan, self._plan.problem, self._forecast
        refit = forecast.pending(plan, [(recipe, plan.all_rows)])
        first = {step.key for step in forecast.pending(plan, [(recipe, problem.splits[0])])}
        seconds = forecast.wall_seconds([step for step in refit if step.key not in first])
        held_out = len(problem.final.test) / len(problem.final.train)
        more_folds = (problem.corpus.times is not None) + 0.7 * plan.config.curve
        more_folds += plan.config.refit_all * (held_out > 0.5) * (1 + held_out)
        picker = picked(problem.corpus)[problem.final.train].mean()
        seconds *= (
            1 + picker + plan.config.refit_all * (1 + held_out) + more_folds * plan.config.folds / cores()
        )
        reading = held_out * plan.cost(recipe, plan.all_rows, "tokenising", "encoding").seconds
        if recipe in self._latency_ms:
            reading = self._latency_ms[recipe] / 1000 * len(problem.final.test)
        return (seconds + reading * (1 + plan.config.refit_all)) * self._waited / self._expected
