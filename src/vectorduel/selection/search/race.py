"""The search that goes fold by fold, cheap recipes first, and can stop some early or keep to a budget."""

from collections.abc import Sequence

import numpy as np

from vectorduel.engine.running import Runner
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.search.budget import Budget
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.screening import (
    needs_screening,
    no_gain_apart,
    no_gain_from_the_rest,
    screen,
    second_classifiers,
    slow_to_read_apart,
)
from vectorduel.selection.search.stopping import losers, may_stop, measure
from vectorduel.selection.search.trials import Trial
from vectorduel.task.splits import Split

_MOST_CLASSES, _LEAST_UNITS = 0.95, 10


class Race:
    """Runs trials fold by fold, and stops the recipes that fall behind.

    Where fitting is slow, the candidates first race under one classifier. The other classifiers then join
    those that are left.

    Without a ``deadline``, only scores decide, so any threads, machine or cache give the same result.
    With one, the first fold of every recipe that fits comes before anyone's second. The leader then goes
    first in each fold, and the search ends when it no longer fits: no other has more folds than it. The
    leader goes on past the deadline for as long as its folds would make a misleading promise.
    """

    def __init__(self, plan: Plan, runner: Runner, deadline: float | None = None) -> None:
        self._plan, self._runner = plan, runner
        self._budget = None if deadline is None else Budget(plan, deadline)
        self._trials: dict[Recipe, list[Trial]] = {
            recipe: []
            for recipe in sorted(plan.recipes, key=lambda recipe: plan.least_seconds(recipe.candidate))
        }
        self._entered: list[Recipe] = []
        self._merits: dict[Recipe, float] = {}

    def run(self) -> list[Trial]:
        """The trials that were run. ``plan.stopped`` says why a recipe lacks some."""
        plan, everyone = self._plan, list(self._trials)
        held_back = second_classifiers(plan) if plan.config.races and not self._budget else {}
        self._entered = [recipe for recipe in everyone if recipe not in held_back]
        self._first_fold()
        self._later_folds()
        for recipe, first in held_back.items():
            if first in plan.stopped:
                tried = f"It lost with {first.classifier}, so no other classifier was tried."
                plan.stopped[recipe] = tried if self._trials[first] else plan.stopped[first]
        self._entered = everyone
        if held_back:
            self._fold(list(self._alive()), plan.problem.splits[0])
            self._later_folds()
        return [trial for trials in self._trials.values() for trial in trials]

    def _first_fold(self) -> None:
        """Run the cheap recipes, and then those slow ones that the results so far speak for."""
        plan, first = self._plan, self._plan.problem.splits[0]
        racing = self._alive() if plan.config.races else {}
        doubtful = [recipe for recipe in racing if needs_screening(plan, recipe)]
        apart = slow_to_read_apart(plan, list(racing))
        long = [recipe for recipe in racing if recipe.has_short_twin]
        later = {*doubtful, *apart, *long}
        self._fold([recipe for recipe in self._alive() if recipe not in later], first)
        plan.stopped |= no_gain_apart(plan, apart, self._merits)
        self._probe_length([recipe for recipe in long if recipe not in plan.stopped])
        self._screen([recipe for recipe in doubtful if recipe not in plan.stopped])
        self._fold([recipe for recipe in self._alive() if recipe in later], first)

    def _later_folds(self) -> None:
        plan = self._plan
        for done, split in enumerate(plan.problem.splits[1:], 1):
            alive = {recipe: trials[:done] for recipe, trials in self._alive().items()}
            if not alive:
                break
            evidence = measure(plan.problem, plan.config.metric, list(alive.values()))
            self._merits = dict(zip(alive, evidence.merits, strict=True))
            if plan.config.races:
                behind = losers(plan, alive, evidence)
                plan.stopped |= {one: why for one, why in behind.items() if len(self._trials[one]) == done}
            waiting, leader = list(self._alive()), self._leader()
            self._fold(sorted(waiting, key=lambda recipe: bool(self._budget) and recipe is not leader), split)

    def _alive(self) -> dict[Recipe, list[Trial]]:
        return {
            recipe: self._trials[recipe]
            for recipe in self._entered
            if recipe not in self._plan.stopped and not any(trial.failure for trial in self._trials[recipe])
        }

    def _leader(self) -> Recipe | None:
        scored = [recipe for recipe in self._alive() if recipe in self._merits]
        if self._budget:  # The time should go to one that can be recommended.
            scored = [recipe for recipe in scored if self._meets_limits(recipe)] or scored
        return max(scored, key=lambda recipe: np.nan_to_num(self._merits[recipe]), default=None)

    def _meets_limits(self, recipe: Recipe) -> bool:
        fit, config = self._trials[recipe][0].fit, self._plan.config
        assert fit is not None
        return fit.latency_ms <= (config.max_latency or np.inf) and fit.size_mb <= (config.max_size or np.inf)

    def _has_scored_enough(self, recipe: Recipe) -> bool:
        """Whether its folds so far stand for all. Early periods do not, nor folds that lack many classes."""
        problem = self._plan.problem
        if problem.corpus.times is not None:
            return False
        rows = np.concatenate([trial.split.test for trial in self._trials[recipe]])
        so_far, in_all = (np.count_nonzero(problem.class_counts(own)) for own in (rows, problem.fold >= 0))
        units, all_units = (len(np.unique(problem.unit[own])) for own in (rows, problem.fold >= 0))
        has_the_classes = so_far >= _MOST_CLASSES * in_all or not self._plan.metric.macro
        return has_the_classes and units >= min(_LEAST_UNITS, all_units / 2)

    def _fold(self, waiting: list[Recipe], split: Split) -> None:
        plan, budget = self._plan, self._budget
        waiting = [one for one in waiting if all(trial.split is not split for trial in self._trials[one])]
        while waiting:
            leader = self._leader()
            batch = budget.next_batch(waiting, split, leader) if budget else waiting
            if (
                budget
                and not batch
                and leader
                and (waiting[0] is not leader or self._has_scored_enough(leader))
            ):
                dropped = waiting if waiting[0] is leader else waiting[:1]
                plan.stopped |= {recipe: budget.why_stopped(recipe, split) for recipe in dropped}
                waiting = waiting[len(dropped) :]
                continue
            batch = batch or waiting[:1]  # However little time there is, one model is fitted.
            for trial in self._run(plan, [(recipe, split) for recipe in batch]):
                self._trials[trial.recipe].append(trial)
                if trial.fit and trial.recipe not in self._merits:
                    self._merits[trial.recipe] = measure(plan.problem, plan.config.metric, [[trial]]).merits[
                        0
                    ]
            waiting = waiting[len(batch) :]

    def _in_time(self, recipes: Sequence[Recipe], leader: Recipe) -> list[Recipe]:
        """Stop the recipes whose first fold would overrun the budget, and return the others."""
        plan, budget, first = self._plan, self._budget, self._plan.problem.splits[0]
        if budget:
            late = [recipe for recipe in recipes if not budget.next_batch([recipe], first, leader)]
            plan.stopped |= {recipe: budget.why_stopped(recipe, first) for recipe in late}
        return [recipe for recipe in recipes if recipe not in plan.stopped]

    def _probe_length(self, long: Sequence[Recipe]) -> None:
        """Stop the encoders that read on, if the cheapest recipe without one does not need the rest."""
        plan, leader = self._plan, self._leader()
        scored = (recipe for recipe in self._alive() if recipe in self._merits)
        probe = next((one for one in scored if not plan.cost(one, plan.all_rows, "encoding").seconds), None)
        if leader and probe and (long := self._in_time(long, leader)):
            plan.stopped |= no_gain_from_the_rest(plan, long, probe, self._run)

    def _screen(self, doubtful: Sequence[Recipe]) -> None:
        plan, leader = self._plan, self._leader()
        if leader is None or leader.pays_for_each_split:
            return
        rival = self._trials[leader][0]
        if doubtful := [one for one in self._in_time(doubtful, leader) if may_stop(plan, rival, one)]:
            plan.stopped |= screen(plan, doubtful, leader, self._merits[leader], self._run)
            plan.plan_again(doubtful)

    def _run(self, plan: Plan, wanted: Sequence[tuple[Recipe, Split]]) -> list[Trial]:
        return (
            self._budget.run(plan, wanted, self._runner) if self._budget else plan.run(wanted, self._runner)
        )
