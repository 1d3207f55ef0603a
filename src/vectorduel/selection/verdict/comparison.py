"""The result of one comparison: out-of-fold scores, from which every table, test and figure is derived."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from vectorduel.data.corpus import Corpus
from vectorduel.selection.search.trials import Failure
from vectorduel.selection.statistics.evidence import Evidence, Standing
from vectorduel.task.audit import Audit, audit
from vectorduel.task.metrics import Metric
from vectorduel.task.problem import Problem, Protocol
from vectorduel.task.target import Target
from vectorduel.utils.errors import InputError


@dataclass(frozen=True, eq=False, repr=False)
class Pairing:
    """One candidate with one classifier."""

    candidate: str
    classifier: str
    margins: np.ndarray
    """``scores``, with only the rows in ``scored`` if that is given. Many classes make them large."""
    fit_seconds: Sequence[float]
    """For each fold that it scored, the CPU time to fit from raw text. Shared steps count in full."""
    latency_ms: float
    """CPU time on one core to predict one raw text, in a batch."""
    size_mb: float
    """The saved model, with its vectors, but without a picker."""
    settings: Mapping[str, Any] = field(default_factory=dict)
    """Flat, such as ``{"vlac.n_concepts": 30, "svm.C": 1.0}``."""
    tuned: Sequence[Mapping[str, Any]] = ()
    """For each fold, the settings that were chosen inside its training part."""
    stopped: str | None = None
    """Why it did not score every fold, as a short sentence."""
    before_thresholds: np.ndarray | None = None
    """The classifier's own scores for the same rows, if thresholds have moved ``margins``."""
    scored: np.ndarray | None = None
    """For each row of the corpus, whether it has scores."""
    estimated_latency_ms: float | None = None
    """The same on every machine and in every run, so it stands in for ``latency_ms`` in the choice."""
    request_ms: float = float("nan")
    """The time to predict one text of median length by itself, with any wait for a hosted model."""
    cost_per_1000: float | None = None
    """What hosted models charge to predict 1,000 texts. NaN without a price, and None for a local model."""

    @property
    def scores(self) -> np.ndarray:
        """Float32, a row for each row of the corpus and a column for each class; NaN where it did not score.

        Margins or log-probabilities. The prediction is the column with the highest score or, of several
        labels, each above 0.
        """
        return self._for_all_rows(self.margins)

    @property
    def raw_scores(self) -> np.ndarray:
        """What a calibration learns from."""
        return self._for_all_rows(self.margins if self.before_thresholds is None else self.before_thresholds)

    def scores_of(self, rows: np.ndarray) -> np.ndarray:
        """``scores[rows]``, without making the whole."""
        if self.scored is None:
            return self.margins[rows]
        return np.where(self.scored[rows, None], self.margins[np.cumsum(self.scored)[rows] - 1], np.nan)

    def _for_all_rows(self, table: np.ndarray) -> np.ndarray:
        if self.scored is None:
            return table
        whole = np.full((len(self.scored), table.shape[1]), np.nan, np.float32)
        whole[self.scored] = table
        return whole

    @property
    def name(self) -> str:
        return f"{self.candidate} with {self.classifier}"

    def __repr__(self) -> str:
        return f"<Pairing {self.name}>"


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """The pairings' scores on one problem, with the leaderboard and the statistics that follow."""

    problem: Problem
    entries: Sequence[Pairing]
    failures: Sequence[Failure]
    metric: str
    """The column that ranks the leaderboard."""
    config: Mapping[str, Any]
    """The settings that repeat this comparison, as they would stand in a ``--config`` file."""
    notices: Sequence[str] = ()
    """Warnings from the run, such as low vocabulary coverage or a solver that did not converge."""

    def __repr__(self) -> str:
        return f"<Comparison on {self.corpus.name!r}: {len(self.entries)} scored, {len(self.failures)} not>"

    @property
    def corpus(self) -> Corpus:
        return self.problem.corpus

    @property
    def target(self) -> Target:
        return self.problem.target

    @property
    def scoring(self) -> Metric:
        """The metric that ranks the leaderboard."""
        return self.target.metrics[self.metric]

    @property
    def classes(self) -> list[str]:
        return list(self.target.classes)

    @property
    def y(self) -> np.ndarray:
        return self.problem.y

    @property
    def fold(self) -> np.ndarray:
        """The fold in which each row was scored, from 0; -1 for a row that is held out or only trained on."""
        return self.problem.fold

    @property
    def protocol(self) -> Protocol:
        return self.problem.protocol

    @property
    def n_folds(self) -> int:
        return len(self.problem.splits)

    @cached_property
    def audit(self) -> Audit:
        return audit(self.corpus, self.config.get("folds", self.n_folds))

    @cached_property
    def ranked(self) -> list[Pairing]:
        """The entries: those with more folds first, then the better score, then the one asked for first."""

        def order(entry: Pairing) -> tuple[int, float]:
            shortfall = self.scoring.scale.shortfall(self._pooled[entry][self.metric])
            return -len(self._by_fold[entry]), round(np.nan_to_num(shortfall, nan=np.inf), 12)

        return sorted(self.entries, key=order)

    @property
    def hosted(self) -> list[Pairing]:
        """The ranked entries that predict through a hosted model."""
        return [entry for entry in self.ranked if entry.cost_per_1000 is not None]

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each entry and each fold that it scored."""
        rows = [
            (entry.candidate, entry.classifier, fold, *values.values(), seconds, self.protocol)
            for entry in self.ranked
            for (fold, values), seconds in zip(self._by_fold[entry].items(), entry.fit_seconds, strict=True)
        ]
        return pd.DataFrame(
            rows, columns=["candidate", "classifier", "fold", *self.target.metrics, "fit_seconds", "protocol"]
        )

    @cached_property
    def leaderboard(self) -> pd.DataFrame:
        """A row for each entry, best first: its scores on all its rows, and its gap in ``metric``."""
        ranked = self.ranked
        low, high = self.evidence.intervals() if ranked else ([], [])
        gaps = ("gap", "gap_low", "gap_high")
        return pd.DataFrame(
            {
                "candidate": [entry.candidate for entry in ranked],
                "classifier": [entry.classifier for entry in ranked],
                **{
                    metric: [self._pooled[entry][metric] for entry in ranked]
                    for metric in self.target.metrics
                },
                "ci_low": low,
                "ci_high": high,
                "fit_seconds": [float(np.mean(entry.fit_seconds)) for entry in ranked],
                "latency_ms": [entry.latency_ms for entry in ranked],
                "size_mb": [entry.size_mb for entry in ranked],
                "metric": self.metric,
                "protocol": self.protocol,
                **{name: getattr(self.standing, name) if ranked else [] for name in gaps},
                "status": ["stopped" if entry.stopped else "finished" for entry in ranked],
                "folds": [len(self._by_fold[entry]) for entry in ranked],
                "reason": [entry.stopped or "" for entry in ranked],
                "request_ms": [entry.request_ms for entry in ranked],
                **(
                    {"cost_per_1000": [entry.cost_per_1000 or 0.0 for entry in ranked]} if self.hosted else {}
                ),
            }
        )

    @cached_property
    def evidence(self) -> Evidence:
        """The statistics of ``metric``, with the entries in ranked order."""
        if np.isnan(self._pooled[self.ranked[0]][self.metric]):
            raise InputError("No fold holds two classes, so there is no ROC AUC. Rank by another metric.")
        scores = [entry.scores_of for entry in self.ranked]
        return Evidence.of(self.scoring, self.y, self.fold, self.problem.unit, scores)

    @cached_property
    def standing(self) -> Standing:
        return self.evidence.standing()

    def rows_of(self, entry: Pairing) -> np.ndarray:
        """The rows that the entry scored."""
        return np.flatnonzero(np.isin(self.fold, list(self._by_fold[entry])))

    def units(self, rows: np.ndarray) -> np.ndarray:
        """A number for each of these rows, which the rows of one unit share."""
        return self.problem.unit[rows]

    @cached_property
    def _by_fold(self) -> dict[Pairing, dict[int, dict[str, float]]]:
        """Entry -> each fold that it scored -> metric -> score."""
        found: dict[Pairing, dict[int, dict[str, float]]] = {entry: {} for entry in self.entries}
        for fold, split in enumerate(self.problem.splits):
            y = self.y[split.test]
            for entry in self.entries:
                scores = entry.scores_of(split.test)
                if not (entry.stopped and np.isnan(scores).all()):
                    found[entry][fold] = {
                        name: self.target.score(name, y, scores) for name in self.target.metrics
                    }
        return found

    @cached_property
    def _pooled(self) -> dict[Pairing, dict[str, float]]:
        """Entry -> metric -> its score over the rows of all folds that it scored."""
        found = {}
        for entry in self.entries:
            rows = self.rows_of(entry)
            scored = self.y[rows], entry.scores_of(rows), self.fold[rows]
            found[entry] = {name: metric.pooled(*scored) for name, metric in self.target.metrics.items()}
        return found
