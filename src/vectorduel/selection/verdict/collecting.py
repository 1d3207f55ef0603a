"""Gathering each recipe's trials into its out-of-fold scores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from vectorduel.selection.config import Config
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.trials import Failure, Trial
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.task.problem import Problem


def collect(plan: Plan, trials: Iterable[Trial]) -> Comparison:
    """Gather trials into a comparison. A recipe that failed on any split is listed with the first cause.

    The scores are copied, a recipe at a time. Given an iterator, each trial is freed once it is copied.
    """
    by_recipe: dict[Recipe, list[Trial]] = {recipe: [] for recipe in plan.recipes}
    for trial in trials:
        by_recipe[trial.recipe].append(trial)
    pairings, failures = [], list(plan.skipped)
    warned: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for recipe in list(by_recipe):
        own = by_recipe.pop(recipe)
        if failure := next((trial.failure for trial in own if trial.failure), None):
            failures.append(failure)
            continue
        if not own:
            failures.append(Failure(recipe.candidate, recipe.classifier, "stopped", plan.stopped[recipe]))
            continue
        pairing = _pairing(plan.problem, recipe, own, plan.config)
        estimate = recipe.estimated_latency_ms(plan.data)
        pairings.append(replace(pairing, stopped=plan.stopped.get(recipe), estimated_latency_ms=estimate))
        for notice in _notices(own):
            warned[notice][recipe.candidate] = None
    notices = [f"{', '.join(candidates)}: {notice}" for notice, candidates in warned.items()]
    return Comparison(plan.problem, pairings, failures, plan.config.metric, plan.config.shareable(), notices)


def _pairing(problem: Problem, recipe: Recipe, trials: Sequence[Trial], config: Config) -> Pairing:
    fits = [trial.fit for trial in trials if trial.fit]
    scores = np.full((len(problem.y), len(problem.target.classes)), np.nan, np.float32)
    for trial, fit in zip(trials, fits, strict=True):
        scores[trial.split.test] = fit.scores
    margins = problem.margins(scores, config.metric)
    scored = None if len(trials) == len(problem.splits) else ~np.isnan(scores[:, 0])
    kept = slice(None) if scored is None else scored
    tuned = [fit.tuned for fit in fits]
    bills = [1000 * usage.tokens.money(config.prices) for usage in fits[0].usage]
    return Pairing(
        recipe.candidate,
        recipe.classifier,
        margins[kept],
        fit_seconds=[trial.cost.seconds for trial in trials],
        latency_ms=fits[0].latency_ms,
        size_mb=fits[0].size_mb,
        settings=recipe.settings,
        tuned=tuned if any(tuned) else (),
        before_thresholds=None if margins is scores else scores[kept],
        scored=scored,
        request_ms=fits[0].request_ms,
        cost_per_1000=sum(bills) if bills else None,
    )


def _notices(trials: Sequence[Trial]) -> list[str]:
    notices = [notice for trial in trials for notice in trial.notices]
    if (first := trials[0].fit) and first.coverage < 1:
        notices.append(f"{min(first.coverage, 0.999):.1%} of the training texts' words have a vector.")
    if invalid := sum(trial.fit.invalid for trial in trials if trial.fit):
        answers = sum(len(trial.split.test) for trial in trials)
        notices.append(f"{invalid:,} of its {answers:,} answers named no class, and count as wrong.")
    return notices
