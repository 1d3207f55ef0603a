"""Before a hosted model reads a corpus: what that will cost, and whether a sample shows that it can pay."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from vectorduel.engine.running import Runner
from vectorduel.features.ledger import CURRENT, Ledger, TokenCount, no_price
from vectorduel.features.service import Service
from vectorduel.selection.config import Config
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.recipes.llm import first_of_each_class
from vectorduel.selection.recipes.student import Student
from vectorduel.selection.search.exhaustive import exhaustive
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.stopping import RISK, measure, reason
from vectorduel.selection.search.teaching import student_of, wants_a_student
from vectorduel.task.problem import Problem
from vectorduel.utils.files import home

SAMPLE_ROWS, _ROWS_A_CLASS, _LEAST_TIMES_THE_SAMPLE = 1000, 10, 4


@contextmanager
def paying(*plans: Plan) -> Iterator[None]:
    """Keep the replies of hosted models, and hold the block to ``max_cost``. An inner block shares that."""
    services = [service for plan in plans for recipe in plan.recipes for service in recipe.services]
    if CURRENT.get() or not services:
        yield
        return
    config = plans[0].config
    for service in services if config.max_cost is not None else ():
        if service.model not in config.prices:
            raise no_price(service.model)
    token = CURRENT.set(ledger := _ledger(config))
    try:
        yield
    finally:
        ledger.close()
        CURRENT.reset(token)


def _ledger(config: Config) -> Ledger:
    return Ledger(home() / "hosted.sqlite", config.prices, config.max_cost)


def expected_tokens(plan: Plan) -> list[TokenCount]:
    """Estimate what each hosted model has yet to read and write, if it is recommended and also teaches."""
    hosted = [recipe for recipe in plan.recipes if recipe.services]
    if wants_a_student(plan):
        hosted += [student_of(recipe, plan.config) for recipe in hosted]
    asked: dict[str, tuple[Service, set[str]]] = {}
    for recipe in hosted:
        for split in (*plan.problem.splits, plan.problem.final):
            for service, texts in recipe.requests(plan.data, split):
                asked.setdefault(service.question(), (service, set()))[1].update(service.messages(texts))
    totals: defaultdict[str, np.ndarray] = defaultdict(lambda: np.zeros(2))
    for question, (service, messages) in asked.items():
        unpaid = messages - _ledger(plan.config).replies(question, messages).keys()
        tokens = service.expected_tokens(list(unpaid))
        totals[service.model] += tokens.read, tokens.written
    return [TokenCount(model, *total.tolist()) for model, total in totals.items()]


def losers_on_a_sample(plan: Plan, runner: Runner) -> dict[Recipe, str]:
    """The hosted recipes that are unlikely to lead the best local one by the margin, each with the reason."""
    recipes = [recipe for recipe in plan.recipes if not isinstance(recipe, Student)]
    if plan.config.search == "exhaustive" or len({bool(recipe.services) for recipe in recipes}) < 2:
        return {}
    if (sample := _sample(plan)) is None:
        return {}
    small = Plan(sample, recipes, plan.config, measure=False)
    trials = exhaustive(small, runner)
    plan.plan_again(plan.recipes)
    scored = [recipe for recipe in small.recipes if recipe not in small.failed]
    if not (local := [at for at, recipe in enumerate(scored) if not recipe.services]):
        return {}
    by_recipe = [[trial for trial in trials if trial.recipe is recipe] for recipe in scored]
    evidence = measure(sample, plan.config.metric, by_recipe)
    rival, where = max(local, key=evidence.merits.__getitem__), f"on a sample of {len(sample.corpus):,} rows"
    return {
        recipe: reason(plan, evidence.gaps[at, rival], scored[rival], True, where)
        for at, recipe in enumerate(scored)
        if recipe.services and evidence.p_ahead(at, rival, by=plan.config.margin) < RISK
    }


def _sample(plan: Plan) -> Problem | None:
    """A small part of a large problem. It keeps the folds and their examples, so no reply is wasted."""
    problem, train = plan.problem, plan.all_rows.train
    draws, flags = plan.data.draws[train], problem.target.flags(problem.y[train])
    kept = [train[np.argsort(draws)[:SAMPLE_ROWS]]]
    for rows in (split.train for split in problem.splits):
        at = np.searchsorted(train, rows)
        kept.append(rows[first_of_each_class(draws[at], flags[at], _ROWS_A_CLASS)])
    rows = np.unique(np.concatenate(kept))
    if len(train) < _LEAST_TIMES_THE_SAMPLE * len(rows):
        return None
    splits = [
        replace(
            split,
            train=np.flatnonzero(np.isin(rows, split.train)),
            test=np.flatnonzero(np.isin(rows, split.test)),
        )
        for split in problem.splits
    ]
    return Problem(problem.corpus.take(rows.tolist()), [split for split in splits if len(split.test)])
