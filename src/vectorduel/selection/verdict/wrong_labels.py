"""Which labels are likely to be wrong, and what correcting some has gained."""

from dataclasses import dataclass

import numpy as np

from vectorduel.selection.verdict.comparison import Comparison, Pairing


@dataclass(frozen=True)
class Correction:
    """The recommended pairing's score on the same folds, as the corrections come in."""

    before: float
    """Trained on the old labels, and scored by them."""
    relabelled: float
    """Those same answers, scored by the corrected labels. No model is better for this step."""
    after: float
    """Trained on the corrected labels too."""


def label_probabilities(comparison: Comparison, entry: Pairing, rows: np.ndarray) -> np.ndarray:
    """For each row, the out-of-fold probability of its label. Of several labels, that of the least likely."""
    raw = entry.raw_scores
    probabilities = comparison.problem.calibration(raw, comparison.metric).probabilities(raw[rows])
    flags = comparison.target.flags(comparison.y[rows])
    if comparison.target.exclusive:
        return (probabilities * flags).sum(axis=1)
    return np.where(flags, probabilities, 1 - probabilities).min(axis=1)
