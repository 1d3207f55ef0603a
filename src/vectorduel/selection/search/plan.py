"""What a comparison can try, and the steps that each trial takes."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from vectorduel.data.class_list import read_class_list, with_class_list
from vectorduel.data.corpus import Corpus, label_counts
from vectorduel.data.corrections import corrected
from vectorduel.data.ordering import with_order
from vectorduel.data.renaming import renamed
from vectorduel.engine.running import Outcome, Runner, result
from vectorduel.engine.steps import Step, in_order
from vectorduel.engine.store import Record, Store
from vectorduel.model.scorer import Scorer
from vectorduel.selection.config import Config
from vectorduel.selection.recipes.base import Recipe
from vectorduel.selection.recipes.costs import Cost, CostByPhase, Phase
from vectorduel.selection.recipes.data import TrainingData
from vectorduel.selection.recipes.grid import make_recipes
from vectorduel.selection.recipes.language import for_language
from vectorduel.selection.recipes.length import short_twins
from vectorduel.selection.recipes.names import asks_for_names, names_candidates
from vectorduel.selection.search.trials import Failure, Trial
from vectorduel.task.holdout import held_out, sampled, with_holdout
from vectorduel.task.problem import Problem, Protocol
from vectorduel.task.splits import Split
from vectorduel.utils.errors import InputError, Unavailable

_NOT_FITTING = ("classify", "refit", "measure")
"""The kinds of step whose time is not, or not only, that of fitting."""
_PARTIAL = "It cannot learn from rows that have only an upper level. Label them to the end, or remove them."


def make_plan(
    corpus: Corpus,
    config: Config,
    *,
    own: Mapping[str, Any] | None = None,
    protocol: Protocol = "strict",
    fold: np.ndarray | None = None,
    measure: bool = True,
) -> "Plan":
    """Check the config, sample and split the corpus, and load any pretrained embeddings. Nothing is fitted.

    ``own`` holds a user's scikit-learn objects by name. ``fold`` replaces the folds, with -1 for a row that
    is only trained on, and ``protocol`` goes with it. Without ``measure``, latency and size are NaN.
    """
    n_classes = len(label_counts(corpus.label_sets))
    n_rows = min(int(np.count_nonzero(~held_out(corpus))), config.sample or len(corpus))
    candidates, notices = for_language(config.preset, config.candidates, corpus.texts, n_classes, n_rows)
    config = config.model_copy(update={"balanced": config.weighs_classes})
    if config.metric == "micro_f1" and not corpus.multi_label:  # With one label a text, it is the accuracy.
        config = config.model_copy(update={"metric": "accuracy"})
    twins = {} if config.candidates else short_twins(candidates, corpus.texts)
    if config.classes is not None and not any(map(asks_for_names, candidates)):
        candidates += names_candidates(corpus.texts)
    recipes = make_recipes(config.model_copy(update={"candidates": [*candidates, *twins.values()]}), own)
    recipes = [replace(one, has_short_twin=True) if one.candidate in twins else one for one in recipes]
    corpus = replace(corpus, notices=[*corpus.notices, *notices])
    corpus = renamed(corpus, config.rename) if config.rename else corpus
    corpus = with_order(corpus, config.order) if config.has_order else corpus
    if config.corrections:
        corpus = corrected(corpus, config.corrections, config.encoding, config.rename)
    if config.classes is not None:
        corpus = with_class_list(corpus, read_class_list(config.classes, config.encoding))
    corpus = sampled(with_holdout(corpus, config.holdout), config.sample, config.seed)
    problem = (
        Problem.of(corpus, config.folds, config.seed)
        if fold is None
        else Problem.with_folds(corpus, fold, protocol)
    )
    return Plan(
        problem, [way for recipe in recipes for way in recipe.for_inputs(problem.inputs)], config, measure
    )


class Plan:
    """A problem and the recipes for it. A search asks it to ``run`` trials, which the store remembers."""

    def __init__(self, problem: Problem, recipes: Sequence[Recipe], config: Config, measure: bool) -> None:
        self.problem, self.config, self.store = problem, config, Store(config.store)
        self.metric = problem.target.metrics[config.metric]
        self.data = TrainingData(problem, config.seed, self.store)
        self.recipes: list[Recipe] = []
        """The recipes that can run."""
        self.skipped: list[Failure] = []
        self.stopped: dict[Recipe, str] = {}
        """Why the search has left a recipe without some of its trials."""
        self.failed: set[Recipe] = set()
        self.all_rows = replace(problem.final, test=np.arange(0))
        """The split of a refit. No step sees the held-out rows."""
        self._measure = measure
        self._data: dict[Recipe, TrainingData] = {}
        self._costs: dict[tuple[Recipe, int], CostByPhase] = {}
        self._steps: dict[tuple[Recipe, Split], Step] = {}
        has_partial = not problem.is_whole[problem.final.train].all()
        for recipe in recipes:
            try:
                refuses = has_partial and not recipe.takes_partial_labels
                reason = _PARTIAL if refuses else recipe.obstacle(self.data)
            except Unavailable as error:
                reason = str(error)
            if reason:
                self.skipped.append(Failure(recipe.candidate, recipe.classifier, "skipped", reason))
            else:
                self.recipes.append(recipe)

    def step(self, recipe: Recipe, split: Split) -> Step:
        """The last step of a trial. Costs are measured on the first split."""
        if (recipe, split) not in self._steps:
            measure = self._measure and split is self.problem.splits[0]
            step = self._steps[recipe, split] = recipe.trial(
                self._data.get(recipe, self.data), split, measure
            )
            step.memory = self.cost(recipe, split).memory
        return self._steps[recipe, split]

    def cost(self, recipe: Recipe, split: Split, *phases: Phase) -> Cost:
        """The estimated cost of a trial, or of some of its ``phases``. No timing goes into it."""
        if (key := (recipe, len(split.train))) not in self._costs:
            self._costs[key] = recipe.cost(self.data, split)
        return sum(
            (cost for phase, cost in self._costs[key].items() if phase in phases or not phases), Cost()
        )

    def least_seconds(self, candidate: str) -> float:
        """The estimated time of a trial of ``candidate``, with its cheapest classifier."""
        recipes = (recipe for recipe in self.recipes if recipe.candidate == candidate)
        return min(self.cost(recipe, self.all_rows).seconds for recipe in recipes)

    def on_sample(self, recipes: Sequence[Recipe], size: int, folds: int) -> "Plan":
        """A plan for these recipes on ``size`` of the training rows."""
        corpus = sampled(self.problem.corpus.take(self.all_rows.train.tolist()), size, self.config.seed)
        return Plan(Problem.of(corpus, folds, self.config.seed), recipes, self.config, measure=False)

    def alone(self, name: str, problem: Problem) -> "Plan":
        """A plan for the recipe of this name only, on other splits, rows or columns."""
        return Plan(problem, [recipe for recipe in self.recipes if recipe.name == name], self.config, False)

    def plan_again(self, recipes: Sequence[Recipe]) -> None:
        """Make new steps for recipes that have not run, so that they use the texts encoded since."""
        self._data |= dict.fromkeys(recipes, TrainingData(self.problem, self.config.seed, self.store))
        self._steps = {pair: step for pair, step in self._steps.items() if pair[0] not in recipes}

    def pending(self, targets: Iterable[Step]) -> list[Step]:
        """The steps that must run for the store to hold ``targets``."""
        return in_order(targets, lambda step: step.key not in self.store)

    def run(self, wanted: Sequence[tuple[Recipe, Split]], runner: Runner) -> list[Trial]:
        """Run these trials, the first ones first."""
        pending = self.pending(self.step(*pair) for pair in wanted)
        for data in {data.key: data for step in in_order(pending) for data in step.given}.values():
            if data.key not in self.store:
                self.store.put(data.key, Record(data.value))
        outcomes = runner(self.store, pending) if pending else {}
        return [self._trial(*pair, outcomes.get(self.step(*pair).key, Outcome())) for pair in wanted]

    def finished(self, wanted: Iterable[tuple[Recipe, Split]]) -> list[Trial]:
        """The wanted trials that the store holds already."""
        held = (pair for pair in wanted if self.step(*pair).key in self.store)
        return [self._trial(*pair, Outcome()) for pair in held if self.store.get(self.step(*pair).key)]

    def refit(self, recipes: Sequence[Recipe], runner: Runner) -> list[Trial]:
        """Fit each on all rows that are not held out. ``scorer`` then loads the result."""
        return self.run([(recipe, self.all_rows) for recipe in recipes], runner)

    def scorer(self, trial: Trial) -> Scorer:
        """The model that a refit, or a trial on the first split, has fitted."""
        recipe, split = trial.recipe, trial.split
        if trial.failure:
            raise InputError(f"{recipe.name} could not be fitted on {split.name}. {trial.failure.reason}")
        data = self._data.get(recipe, self.data)
        return result(self.store, recipe.scorer(data, split, self.step(recipe, split))).value

    def _trial(self, recipe: Recipe, split: Split, outcome: Outcome) -> Trial:
        if outcome.error:
            self.failed.add(recipe)
            names = recipe.candidate, recipe.classifier
            return Trial(
                recipe,
                split,
                failure=Failure(*names, "skipped" if outcome.skipped else "failed", outcome.error),
            )
        record = result(self.store, self.step(recipe, split))
        before = sum(
            seconds for key, seconds in record.seconds.items() if key.partition("-")[0] not in _NOT_FITTING
        )
        fit = replace(record.value, kept=None)
        return Trial(recipe, split, fit, cost=Cost(before) + fit.cost, notices=record.notices)
