"""Runs a study's comparisons, and keeps what they gave and what could not be run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator

from vectorduel.data.corpus import Corpus
from vectorduel.engine.running import Runner, run_on_threads
from vectorduel.selection.config import load_config
from vectorduel.selection.recipes.grid import make_recipes
from vectorduel.selection.search.exhaustive import exhaustive
from vectorduel.selection.search.plan import make_plan
from vectorduel.selection.verdict.collecting import collect
from vectorduel.selection.verdict.comparison import Comparison, Pairing


@dataclass
class Lab:
    """Runs a study's comparisons, and collects their scores."""

    runner: Runner = run_on_threads
    store: str | None = None
    announce: Callable[[str], None] = lambda message: None
    comparisons: list[Comparison] = field(default_factory=list)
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
        self.comparisons.append(comparison)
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
