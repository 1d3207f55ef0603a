"""The search for learning curves: the same folds, with less and less to train on."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vectorduel.engine.running import Runner
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.stopping import measure
from vectorduel.selection.statistics.curve import SHARES, Curve
from vectorduel.selection.statistics.evidence import ALPHA
from vectorduel.task.holdout import strata
from vectorduel.task.problem import Problem
from vectorduel.task.splits import Split


def learning_curves(plan: Plan, recipes: Sequence[Recipe], runner: Runner) -> list[Curve]:
    """Each recipe's scores on every fold's whole test rows, from ``SHARES`` of its training rows."""
    problem, random = plan.problem, np.random.default_rng(plan.config.seed)
    table = [shares_of(problem, split, random) for split in problem.splits]
    trials = plan.run([(recipe, split) for row in table for split in row for recipe in recipes], runner)
    points = list(zip(*table, strict=True))
    rows, curves = np.array([np.mean([len(split.train) for split in point]) for point in points]), []
    for recipe in recipes:
        own = {trial.split: trial for trial in trials if trial.recipe is recipe}
        scores = np.full((len(table), len(SHARES)), np.nan)
        for column, point in enumerate(points):
            if all(own[split].fit for split in point):
                evidence = measure(problem, plan.config.metric, [[own[split] for split in point]])
                scores[:, column] = evidence.fold_scores[:, 0]
        curves.append(Curve(recipe.name, rows, scores, len(problem.final.train), plan.metric.scale))
    return curves


def gain_from_all_rows(plan: Plan, recipe: Recipe, runner: Runner) -> float:
    """How much better a model of all training rows is than the splits' models, or 0 if that is not clear.

    The gain from half of each split's rows to all of them is carried on, as a straight line in their log.
    """
    problem, random = plan.problem, np.random.default_rng(plan.config.seed)
    halves = [shares_of(problem, split, random)[SHARES.index(1 / 2)] for split in problem.splits]
    trials = [plan.run([(recipe, split) for split in splits], runner) for splits in (halves, problem.splits)]
    if any(trial.failure for own in trials for trial in own):
        return 0.0
    evidence = measure(problem, plan.config.metric, trials)
    if evidence.p_ahead(0, 1) >= ALPHA:
        return 0.0
    weights = [len(split.test) for split in problem.splits]
    half, whole = (
        np.average([np.log(len(split.train)) for split in splits], weights=weights)
        for splits in (halves, problem.splits)
    )
    reach = (np.log(len(problem.final.train)) - whole) / max(whole - half, np.log(2))
    return float(evidence.gaps[0, 1] * min(reach, 1))


def shares_of(problem: Problem, split: Split, random: np.random.Generator) -> list[Split]:
    """Nested samples of whole units, with every class in its proportion. The last is ``split`` itself."""
    _, firsts, unit = np.unique(problem.unit[split.train], return_index=True, return_inverse=True)
    labels = np.array(strata(problem.corpus), object)[split.train[firsts]]
    _, classes, counts = np.unique(labels, return_inverse=True, return_counts=True)
    order, place = np.lexsort((random.random(len(classes)), classes)), np.empty(len(classes))
    place[order] = (np.arange(len(classes)) - np.repeat(np.cumsum(counts) - counts, counts)) / counts[
        classes[order]
    ]
    smaller = (
        replace(split, name=f"{share:.0%} of {split.name}", train=split.train[place[unit] < share])
        for share in SHARES[:-1]
    )
    return [*smaller, split]
