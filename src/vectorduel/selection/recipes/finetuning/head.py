"""The linear head that is trained with the encoder, and its loss."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from vectorduel.features.methods.layers_fitted import LEAST_SCALE
from vectorduel.selection.recipes.finetuning.settings import Examples

_SMOOTHING = 0.1  # Without it, the head fits a few examples at once, and leaves the encoder nothing to learn.


class Head:
    """Standardises the pooled layers, scales each row to length 1, and gives a score for each class.

    Its weights start at zero, so that no random head pulls the encoder off course in the first steps.
    """

    def __init__(self, sample: Tensor, examples: Examples) -> None:
        """``sample`` holds pooled texts, from before any training."""
        labels, classes, balanced = examples.labels, examples.classes, examples.balanced
        device, spread = sample.device, sample.std(0)
        self.mean, self.scale = sample.mean(0), spread.clamp(LEAST_SCALE * spread.median().item() or 1.0)
        self._gain = math.sqrt(sample.shape[1])  # Brings a row's entries back to a size of about 1.
        self._several = labels.ndim == 2
        self._labels = torch.tensor(labels, dtype=torch.float32 if self._several else torch.int64).to(device)

        sizes = labels.sum(axis=0) if self._several else np.bincount(labels, minlength=classes)
        if self._several:
            odds = (sizes + 0.5) / (len(labels) - sizes + 0.5)
            emphasis = odds**-0.5 if balanced else np.ones(classes)
            bias = np.log(odds * emphasis)
        else:
            emphasis = len(labels) / np.count_nonzero(sizes) / sizes.clip(1) if balanced else np.ones(classes)
            bias = np.log((sizes * emphasis + 0.01) / len(labels))
        self._emphasis = torch.tensor(emphasis, dtype=torch.float32, device=device)
        self.weights = torch.zeros(sample.shape[1], classes, device=device, requires_grad=True)
        self._columns = torch.tensor(examples.columns, dtype=torch.float32, device=device)
        self.column_weights = torch.zeros(self._columns.shape[1], classes, device=device, requires_grad=True)
        self.bias = torch.tensor(bias, dtype=torch.float32, device=device, requires_grad=True)

    def scores(self, pooled: Tensor) -> Tensor:
        return functional.normalize((pooled - self.mean) / self.scale) * self._gain @ self.weights + self.bias

    def loss(self, pooled: Tensor, rows: list[int]) -> Tensor:
        """Summed over these training rows."""
        scores, labels = self.scores(pooled) + self._columns[rows] @ self.column_weights, self._labels[rows]
        if self._several:
            return functional.binary_cross_entropy_with_logits(
                scores, labels, pos_weight=self._emphasis, reduction="sum"
            )
        losses = functional.cross_entropy(scores, labels, label_smoothing=_SMOOTHING, reduction="none")
        return (losses * self._emphasis[labels]).sum()

    def arrays(self) -> list[np.ndarray]:
        """The mean, scale, weights and bias."""
        weights = torch.cat([self.weights * self._gain, self.column_weights])
        return [part.detach().cpu().numpy() for part in (self.mean, self.scale, weights, self.bias)]
