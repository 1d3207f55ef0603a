"""A fitted multi-layer perceptron as plain data."""

from dataclasses import dataclass

import numpy as np

from vectorduel.classifiers.heads import Head
from vectorduel.features.matrix import Features


@dataclass(frozen=True, eq=False)
class HiddenLayers(Head):
    """Layers of ``values @ weights + intercepts``, with a ReLU between each two. The scores are logits."""

    weights: tuple[np.ndarray, ...]
    intercepts: tuple[np.ndarray, ...]

    def _scores(self, features: Features) -> np.ndarray:
        values = features @ self.weights[0] + self.intercepts[0]
        for weights, intercepts in zip(self.weights[1:], self.intercepts[1:], strict=True):
            values = np.maximum(values, 0) @ weights + intercepts
        return values
