"""A learning curve, and what it says twice the labels would give.

The error, 1 less the score, is taken to fall as a power of the number of rows: a straight line when both are
on a log scale. Four points are too few to also fit a floor, and fits with one forecast worse.
"""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.special import stdtrit

SHARES = (1 / 8, 1 / 4, 1 / 2, 1.0)
"""Of each fold's training rows."""
_BEND = 0.5
"""The share of the gain that may be lost or won because the line does not stay straight."""
_WORTHWHILE = 0.01


@dataclass(frozen=True)
class Forecast:
    """How much the score would rise with ``rows`` training rows, and a range for that."""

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

    @property
    def means(self) -> np.ndarray:
        """NaN for a point that some fold lacks, as the others could be the easy ones."""
        return self._folds.mean(axis=0) if len(self._folds) else np.full(len(self.rows), np.nan)

    def forecast(self) -> Forecast | None:
        """From ``labelled`` rows to twice as many. None with under three sizes to go by."""
        if not (line := self._line()):
            return None
        slope, slope_error = line
        doubt = np.hypot(slope_error, _BEND * slope)
        error = self._error_at(self.labelled, slope)
        gains = (error * (1 - 2 ** -max(value, 0.0)) for value in (slope, slope - doubt, slope + doubt))
        return Forecast(2 * self.labelled, *map(float, gains))

    def score_with_twice(self, today: float) -> float | None:
        """``today`` is a cross-validated score: that of models with fewer rows than ``labelled``."""
        if not (line := self._line()):
            return None
        return float(1 - (1 - today) * (2 * self.labelled / self.rows[-1]) ** -line[0])

    def sentence(self, metric: str, today: float) -> str:
        if not (forecast := self.forecast()):
            return "There are too few texts for a learning curve. Label more."
        gain, low, high = (f"{100 * x:.1f}" for x in (forecast.gain, forecast.gain_low, forecast.gain_high))
        advice = ""
        if forecast.gain_high < _WORTHWHILE:
            advice = " More labels of the same kind would hardly help."
        elif forecast.gain_low >= _WORTHWHILE:
            advice = " More labels would help: 'vectorduel suggest' picks the texts."
        return (
            f"Twice the labels, {forecast.rows:,}, would add about {gain} points of {metric} (from {low} to "
            f"{high}), for a score near {self.score_with_twice(today):.1%}.{advice}"
        )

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
        """Those that have a score at all. A fold of one class has no ROC AUC."""
        return self.fold_scores[np.isfinite(self.fold_scores).any(axis=1)]

    def _error_at(self, rows: float, slope: float) -> float:
        last = np.flatnonzero(np.isfinite(self.means))[-1]
        return float((1 - self.means[last]) * (rows / self.rows[last]) ** -slope)

    def _line(self) -> tuple[float, float] | None:
        """The power, never below 0, and how far the folds leave it in doubt at 95%, by the jackknife."""
        usable = np.isfinite(self.means)
        rows, scores = self.rows[usable], self._folds[:, usable]
        if len(np.unique(rows)) < 3:
            return None

        def power(means: np.ndarray) -> float:
            errors = np.maximum(1 - means, 0.5 / self.labelled)  # A perfect score has no logarithm.
            return -float(np.polyfit(np.log(rows), np.log(errors), 1, w=np.sqrt(rows))[0])

        slope, folds = max(power(scores.mean(axis=0)), 0.0), len(scores)
        if folds < 2:
            return slope, slope
        without = [power(np.delete(scores, fold, axis=0).mean(axis=0)) for fold in range(folds)]
        return slope, float(stdtrit(folds - 1, 0.975) * np.std(without) * np.sqrt(folds - 1))
