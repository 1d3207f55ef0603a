"""When a race stops a recipe: once it is unlikely to be the one that the verdict recommends.

The verdict takes the cheapest within the margin of the best. So a recipe needs a lead of more than the margin
over a much cheaper rival, any lead over one of like cost, and may trail a costlier one by the margin.
"""

from collections.abc import Mapping, Sequence
from functools import lru_cache, partial

import numpy as np
from scipy.special import ndtr, ndtri

from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.trials import Trial
from vectorduel.selection.statistics.evidence import Evidence
from vectorduel.task.problem import Problem

RISK = 0.1
"""The chance, at one look, that the remaining folds would have given a stopped recipe the lead it needs."""
_RISK_FOR_LITTLE, _LITTLE_SECONDS = 0.02, 1.0  # Where a fold takes under a second, stopping saves little.
_MUCH_CHEAPER, _COSTLIER = 2.0, 1.25  # Costs are estimates, so each errs towards keeping a recipe.
_LEAST_ROWS = 100  # On fewer, two models can give the same answers by luck.


def measure(problem: Problem, metric: str, by_recipe: Sequence[Sequence[Trial]]) -> Evidence:
    """The evidence from recipes that all scored the same splits."""
    rows = np.concatenate([trial.split.test for trial in by_recipe[0]])

    @lru_cache(maxsize=1)  # With many classes, all recipes' margins at once would double the memory.
    def margins(column: int) -> np.ndarray:
        raw = np.concatenate([trial.fit.scores for trial in by_recipe[column] if trial.fit])
        return problem.margins(raw, metric, rows)

    def scores_of(column: int, wanted: np.ndarray) -> np.ndarray:
        return margins(column)[wanted]

    scores = [partial(scores_of, column) for column in range(len(by_recipe))]
    return Evidence.of(
        problem.target.metrics[metric], problem.y[rows], problem.fold[rows], problem.unit[rows], scores
    )


def losers(plan: Plan, alive: Mapping[Recipe, Sequence[Trial]], evidence: Evidence) -> dict[Recipe, str]:
    """The recipes to stop, each with the reason. ``evidence`` has them in the same order."""
    recipes, done = list(alive), next(iter(alive.values()))
    if sum(len(trial.split.test) for trial in done) < _LEAST_ROWS:
        return {}
    costs = [plan.least_seconds(recipe.candidate) for recipe in recipes]
    where = f"after {len(done)} fold{'s' * (len(done) > 1)}"
    stopped: dict[Recipe, str] = {}
    for own in np.argsort(costs, kind="stable"):
        level = _level(plan, recipes[own], len(done), max(len(recipes) - 1, 1))
        for other in np.argsort(-evidence.merits, kind="stable"):
            recipe, rival = recipes[own], recipes[other]
            if rival is recipe or rival in stopped or not may_stop(plan, alive[rival][0], recipe):
                continue
            cheaper = bool(_MUCH_CHEAPER * costs[other] <= costs[own])
            costlier = bool(_COSTLIER * costs[own] <= costs[other])
            if evidence.p_ahead(own, other, by=plan.config.margin * (cheaper - costlier)) < level:
                stopped[recipe] = reason(plan, evidence.gaps[own, other], rival, cheaper, where)
                break
    return stopped


def _level(plan: Plan, recipe: Recipe, folds_done: int, rivals: int) -> float:
    """The p-value under which to stop. It rises near the end, as few folds can still move a score."""
    little = (
        plan.cost(recipe, plan.all_rows, "embedding", "vectorizing", "fitting").seconds <= _LITTLE_SECONDS
    )
    risk = _RISK_FOR_LITTLE / rivals if little else RISK  # Of many rivals, one has had a lucky fold.
    return float(ndtr(ndtri(risk) * np.sqrt(1 - folds_done / len(plan.problem.splits))))


def may_stop(plan: Plan, rival: Trial, recipe: Recipe) -> bool:
    """Whether the rival, known by its first trial, is sure to meet the limits if ``recipe`` does.

    Latency is a timing, which must not decide a race. Under that limit only a candidate's own heads compete.
    """
    config = plan.config
    if config.max_latency is not None and rival.recipe.candidate != recipe.candidate:
        return False
    return config.max_size is None or bool(rival.fit and rival.fit.size_mb <= config.max_size)


def reason(plan: Plan, behind: float, rival: Recipe, cheaper: bool, where: str) -> str:
    """Why a recipe that is ``behind`` its rival was stopped, as a sentence."""
    points = plan.metric.scale.show_gap(abs(behind))
    if abs(behind) < 5e-4:
        return f"Level with {'the cheaper ' * cheaper}{rival.name} {where}."
    if behind > 0:
        return f"{points} behind {'the cheaper ' * cheaper}{rival.name} {where}."
    return f"Only {points} ahead of the cheaper {rival.name} {where}."
