"""Before slow work, such as an encoder reading a corpus, something cheaper must show that this could pay."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

import numpy as np

from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.recipes.length import SHORT_WORDS
from vectorduel.selection.search.plan import Plan
from vectorduel.selection.search.stopping import RISK, measure, reason
from vectorduel.selection.search.trials import Trial
from vectorduel.task.splits import Split
from vectorduel.utils.errors import InputError

LEAST_SAMPLE, _LARGEST_SAMPLE, _ROWS_A_CLASS, _FOLDS = 300, 2500, 10, 3
LEAST_SECONDS = 30
SLOW_FOLD_SECONDS, SLOW_FIT_SECONDS = 8, 1
_LEAST_TIMES_THE_SAMPLE = 4
_MARGINS_TO_READ_ON = 3
"""An encoder beside n-grams gains at most about half as much from the rest of a text as words alone do."""

Run = Callable[[Plan, Sequence[tuple[Recipe, Split]]], list[Trial]]


def needs_screening(plan: Plan, recipe: Recipe) -> bool:
    large = len(plan.problem.final.train) >= _LEAST_TIMES_THE_SAMPLE * _sample_size(plan)
    return large and _encodes_at_length(plan, recipe)


def second_classifiers(plan: Plan) -> dict[Recipe, Recipe]:
    """The recipes to hold back, each with its candidate's first. Empty if they would all fit quickly.

    A preset's classifiers are linear, and rank the candidates much alike. A user's own choice may not.
    """
    firsts = {recipe.candidate: recipe for recipe in reversed(plan.recipes)}
    others = {one: firsts[one.candidate] for one in plan.recipes if one is not firsts[one.candidate]}
    slow = sum(_seconds_to_fit(plan, recipe) for recipe in others) >= SLOW_FOLD_SECONDS
    return others if slow and not plan.config.classifiers else {}


def slow_to_read_apart(plan: Plan, cheapest_first: Sequence[Recipe]) -> list[Recipe]:
    """The recipes that would take long to go through each column of text once more, by itself."""
    apart = [recipe for recipe in cheapest_first if recipe.apart_of]
    return [
        recipe
        for recipe in apart
        if _encodes_at_length(plan, recipe)
        or (recipe.candidate != apart[0].candidate and _seconds_to_fit(plan, recipe) >= SLOW_FIT_SECONDS)
    ]


def no_gain_apart(plan: Plan, recipes: Sequence[Recipe], merits: Mapping[Recipe, float]) -> dict[Recipe, str]:
    """All ``recipes``, with the reason, unless reading apart gained the margin for those with ``merits``."""
    apart = {recipe: merit for recipe, merit in merits.items() if recipe.apart_of}
    both_ways = {recipe.apart_of for recipe in apart}
    joined = [merit for recipe, merit in merits.items() if recipe.candidate in both_ways]
    if not joined or max(apart.values()) - max(joined) > plan.config.margin:
        return {}
    return dict.fromkeys(recipes, "Reading the columns apart did not pay for the cheaper candidates.")


def no_gain_from_the_rest(
    plan: Plan, recipes: Sequence[Recipe], probe: Recipe, run: Run
) -> dict[Recipe, str]:
    """All ``recipes``, with the reason, unless the cheap ``probe`` needs more than the start of each text."""
    corpus = plan.problem.corpus
    sample = corpus.take(plan.all_rows.train[:: max(1, len(plan.all_rows.train) // 200)].tolist()).texts
    characters = int(SHORT_WORDS * np.mean([len(text) for text in sample]) / max(plan.data.words_per_text, 1))
    starts = {
        field: [cell[:characters] for cell in cells] if field.is_text else cells
        for field, cells in zip(corpus.schema.inputs, corpus.cells, strict=True)
    }
    plans = plan, plan.alone(probe.name, replace(plan.problem, corpus=corpus.with_inputs(starts)))
    trials = [run(own, [(probe, split) for split in plan.problem.splits]) for own in plans]
    if any(trial.failure for own in trials for trial in own):
        return {}
    gain = measure(plan.problem, plan.config.metric, trials).gaps[1, 0]
    if gain > _MARGINS_TO_READ_ON * plan.config.margin:
        return {}
    added = f"only {plan.metric.scale.show_gap(gain)}" if gain >= 5e-4 else "nothing"
    return dict.fromkeys(recipes, f"Reading past the start of each text added {added} for {probe.name}.")


def screen(
    plan: Plan, recipes: Sequence[Recipe], leader: Recipe, merit: float, run: Run
) -> dict[Recipe, str]:
    """The recipes to stop, each with the reason. ``merit`` is the cheap ``leader``'s on all rows.

    More rows close a lead: they teach the cheap model what the encoder knew already. A lead is taken to
    shrink as the cheap model's error does, so the lead needed on the sample is that much over the margin.
    """
    size = _sample_size(plan)
    try:
        small = plan.on_sample([leader, *recipes], size, _FOLDS)
    except InputError:  # Too few groups or periods in the sample.
        return {}
    trials = run(small, [(recipe, split) for split in small.problem.splits for recipe in small.recipes])
    by_recipe = {recipe: [trial for trial in trials if trial.recipe is recipe] for recipe in small.recipes}
    scored = {recipe: own for recipe, own in by_recipe.items() if all(trial.fit for trial in own)}
    if leader not in scored:
        return {}
    evidence = measure(small.problem, plan.config.metric, list(scored.values()))
    scale = plan.metric.scale
    shrinking = np.clip(
        scale.shortfall(evidence.means[0]) / max(scale.shortfall(scale.sign * merit), 1e-3), 1, 4
    )
    return {
        recipe: reason(plan, evidence.gaps[own, 0], leader, True, f"on a sample of {size:,} rows")
        for own, recipe in enumerate(scored)
        if own and evidence.p_ahead(own, 0, by=plan.config.margin * shrinking) < RISK
    }


def _encodes_at_length(plan: Plan, recipe: Recipe) -> bool:
    return plan.cost(recipe, plan.problem.splits[0], "encoding").seconds >= LEAST_SECONDS


def _seconds_to_fit(plan: Plan, recipe: Recipe) -> float:
    return plan.cost(recipe, plan.problem.splits[0], "fitting").seconds


def _sample_size(plan: Plan) -> int:
    share = min(len(plan.problem.final.train) // _LEAST_TIMES_THE_SAMPLE, _LARGEST_SAMPLE)
    return max(share, LEAST_SAMPLE, _ROWS_A_CLASS * len(plan.problem.target.classes))
