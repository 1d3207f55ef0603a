"""Runs a study's comparisons, and keeps what they gave and what could not be run."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from vectorduel.data.corpus import Corpus
from vectorduel.engine.running import Runner, result, run_on_threads
from vectorduel.features.matrix import Features
from vectorduel.selection.config import load_config
from vectorduel.selection.recipes.features import FeaturesAndHead
from vectorduel.selection.recipes.grid import make_recipes
from vectorduel.selection.search.exhaustive import exhaustive
from vectorduel.selection.search.plan import make_plan
from vectorduel.selection.search.race import Race
from vectorduel.selection.verdict.collecting import collect
from vectorduel.selection.verdict.comparison import Comparison, Pairing
from vectorduel.selection.verdict.verdict import decide
from vectorduel.utils.errors import InputError

DEFAULT = "vectorduel"
"""What the tables call the model that a comparison recommends under the defaults."""


@dataclass
class Lab:
    """Runs a study's comparisons, and collects their scores."""

    runner: Runner = run_on_threads
    store: str | None = None
    announce: Callable[[str], None] = lambda message: None
    record: Callable[[Comparison], None] = lambda comparison: None
    """Hears each comparison as it ends. They are not kept, as together they would fill the memory."""
    not_run: list[tuple[str, str, str]] = field(default_factory=list)
    """What, on which data set, and why."""
    _scores: list[pd.DataFrame] = field(default_factory=list)

    @property
    def scores(self) -> pd.DataFrame:
        """A row for each part, data set, method, classifier and fold."""
        return pd.concat(self._scores, ignore_index=True)

    def run(
        self,
        part: str,
        corpus: Corpus,
        fold: np.ndarray,
        protocol: Literal["strict", "published"],
        methods: Mapping[tuple[str, int], str],
        classifier: str,
        estimator: str | BaseEstimator,
        **settings: Any,
    ) -> dict[str, Pairing]:
        """Score each of ``methods``: a candidate for each name and number of concepts (0 if it has none).

        ``classifier`` is what the tables call ``estimator``, which is a name with settings or an object.
        """
        if not methods:
            return {}
        self.announce(f"{corpus.name}: {part}, {classifier}")
        own = {} if isinstance(estimator, str) else {classifier: estimator}
        config = load_config(
            candidates=list(methods.values()),
            classifiers=list(own) or [estimator],
            store=self.store,
            **{"balanced": False, **settings},
        )
        plan = make_plan(corpus, config, protocol=protocol, fold=fold, own=own, measure=False)
        comparison = collect(plan, exhaustive(plan, self.runner))
        self.record(comparison)
        entries = {entry.candidate: entry for entry in comparison.entries}
        reasons = {failure.candidate: failure.reason for failure in comparison.failures}
        scores, found = comparison.scores.drop(columns=["classifier", "fit_seconds"]), {}
        for (method, concepts), candidate in methods.items():
            name = make_recipes(load_config(candidates=[candidate]))[0].candidate
            if name in reasons:
                self.not_run.append((method, corpus.name, reasons[name]))
                continue
            found[method] = entries[name]
            about = {"part": part, "dataset": corpus.name, "method": method, "concepts": concepts}
            rows = scores[scores["candidate"] == name]
            self._scores.append(pd.DataFrame({**about, "classifier": classifier, **rows}))
        return found

    def features(self, corpus: Corpus, candidate: str, rows: np.ndarray, **settings: Any) -> Features:
        """The features of ``rows``, from a candidate that is fitted on all of the corpus's texts."""
        config = load_config(candidates=[candidate], classifiers=["svm"], store=self.store, **settings)
        plan = make_plan(corpus, config, fold=np.full(len(corpus), -1), measure=False)
        if plan.skipped:
            raise InputError(plan.skipped[0].reason)
        (recipe,), inputs = plan.recipes, plan.problem.inputs
        assert isinstance(recipe, FeaturesAndHead)
        vectorizer = recipe.variants[0].vectorizer
        fitted = plan.data.representation(vectorizer, inputs, plan.all_rows.train, "all rows")
        documents = plan.data.documents(inputs, vectorizer.analyses(), rows)
        return result(plan.store, fitted).value.features(result(plan.store, documents).value)

    def run_default(self, part: str, corpus: Corpus, scored: np.ndarray) -> None:
        """Score the default comparison's model on the rows marked as ``scored``. It sees only the others."""
        self.announce(f"{corpus.name}: {part}, the default comparison")
        try:
            plan = make_plan(replace(corpus, held_out=scored.tolist()), load_config(store=self.store))
            comparison = collect(plan, Race(plan, self.runner).run())
            self.record(comparison)
            if (chosen := decide(comparison).recommended) is None:
                raise InputError(comparison.failures[0].reason)
            (trial,) = plan.refit([one for one in plan.recipes if one.name == chosen.name], self.runner)
            scorer = plan.scorer(trial)
        except InputError as error:
            self.not_run.append((DEFAULT, corpus.name, str(error)))
            return
        problem, rows = plan.problem, np.flatnonzero(scored)
        calibration = problem.calibration(chosen.raw_scores, comparison.metric)
        with warnings.catch_warnings(action="ignore"):  # The comparison has them among its notices.
            margins = calibration.margins(scorer.scores(problem.cells(rows)))
        row = {"part": part, "dataset": corpus.name, "method": DEFAULT, "concepts": 0}
        row |= {"classifier": chosen.classifier, "candidate": chosen.candidate, "fold": 0}
        row |= {name: problem.target.score(name, problem.y[rows], margins) for name in problem.target.metrics}
        self._scores.append(pd.DataFrame([row | {"protocol": "strict"}]))
