"""The head for several labels a text, where a classifier can only tell two classes apart."""

from dataclasses import dataclass

import numpy as np

from vectorduel.classifiers.heads import Head
from vectorduel.features.matrix import Features

SURE = 3.0
"""The size of the score of a label that all training rows had, or none."""


@dataclass(frozen=True, eq=False)
class PerLabel(Head):
    heads: tuple[Head | float, ...]
    """For each label, a head of two classes, without it and with it, or else a score for every text."""

    def _scores(self, features: Features) -> np.ndarray:
        scores = np.empty((features.shape[0], len(self.heads)), np.float32)
        for label, head in enumerate(self.heads):
            scores[:, label] = np.diff(head.scores(features))[:, 0] if isinstance(head, Head) else head
        return scores
