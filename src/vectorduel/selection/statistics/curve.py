"""A learning curve, and what it says twice the labels would give.

The error, which is the score's distance from the best possible, is taken to fall as a power of the number
of rows: a straight line when both are on a log scale. Four points are too few to also fit a floor, and fits
with one forecast worse.
"""

from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from scipy.special import stdtrit

from vectorduel.task.metrics import Scale

SHARES = (1 / 8, 1 / 4, 1 / 2, 1.0)
"""The shares of each fold's training rows that a curve is measured at."""
_BEND = 0.5
"""The share of the gain that may be lost or won because the line does not stay straight."""


@dataclass(frozen=True)
class Extrapolation:
    """How much the score would improve with ``rows`` training rows, and a range for that."""

    rows: int
    gain: float
    gain_low: float
    gain_high: float


@dataclass(frozen=True, eq=False)
class Curve:
    """One pairing's scores when it learns from more and more of each fold's training rows."""

    name: str
    rows: np.ndarray
    """For each point, the mean number of training rows. They rise."""
    fold_scores: np.ndarray
    """Folds x points; NaN where a trial failed."""
    labelled: int
    """The rows that the shipped model learns from."""
    scale: Scale = field(default_factory=Scale)

    @property
    def means(self) -> np.ndarray:
        """Each point's score. NaN for one that some fold lacks, as the others could be the easy ones."""
        return self._folds.mean(axis=0) if len(self._folds) else np.full(len(self.rows), np.nan)

    def forecast(self) -> Extrapolation | None:
        """The gain from ``labelled`` rows to twice as many. None with under three sizes to go by."""
        if not (line := self._line()):
            return None
        slope, slope_error = line
        doubt = np.hypot(slope_error, _BEND * slope)
        error = self._error_at(self.labelled, slope)
        gains = (error * (1 - 2 ** -max(value, 0.0)) for value in (slope, slope - doubt, slope + doubt))
        return Extrapolation(2 * self.labelled, *map(float, gains))

    @property
    def last_score(self) -> float:
        """The score with the most rows that could be measured. NaN without any."""
        measured = self.means[np.isfinite(self.means)]
        return float(measured[-1]) if len(measured) else np.nan

    def score_at(self, rows: float, today: float) -> float | None:
        """The forecast for ``rows`` training rows, on the curve moved so that ``last_score`` is ``today``."""
        if not (line := self._line()):
            return None
        gain = self.scale.shortfall(self.last_score) - self._error_at(rows, line[0])
        return float(self.scale.improved(today, gain))

    def score_with_twice(self, today: float) -> float | None:
        """The score with twice the labels, from ``today``'s, which is that of the folds' smaller models."""
        return self.score_at(2 * self.labelled, today)

    def as_dict(self, today: float) -> dict[str, Any]:
        forecast = self.forecast()
        points = zip(self.rows.tolist(), self.means.tolist(), strict=True)
        return {
            "name": self.name,
            "points": [{"rows": round(rows), "score": score} for rows, score in points if np.isfinite(score)],
            "forecast": forecast and asdict(forecast) | {"score": self.score_with_twice(today)},
        }

    @property
    def _folds(self) -> np.ndarray:
        """The folds that have a score at all. A fold of one class has no ROC AUC."""
        return self.fold_scores[np.isfinite(self.fold_scores).any(axis=1)]

    def _error_at(self, rows: float, slope: float) -> float:
        last = np.flatnonzero(np.isfinite(self.means))[-1]
        return float(self.scale.shortfall(self.means[last]) * (rows / self.rows[last]) ** -slope)

    def _line(self) -> tuple[float, float] | None:
        """The power, never below 0, and how far the folds leave it in doubt at 95%, by the jackknife."""
        usable = np.isfinite(self.means)
        rows, scores = self.rows[usable], self._folds[:, usable]
        if len(np.unique(rows)) < 3:
            return None

        def power(means: np.ndarray) -> float:
            errors = np.maximum(self.scale.shortfall(means), 0.5 / self.labelled)  # 0 has no logarithm.
            return -float(np.polyfit(np.log(rows), np.log(errors), 1, w=np.sqrt(rows))[0])

        slope, folds = max(power(scores.mean(axis=0)), 0.0), len(scores)
        if folds < 2:
            return slope, slope
        without = [power(np.delete(scores, fold, axis=0).mean(axis=0)) for fold in range(folds)]
        return slope, float(stdtrit(folds - 1, 0.975) * np.std(without) * np.sqrt(folds - 1))
