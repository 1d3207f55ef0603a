"""One vector a text, from the upper layers of a transformer."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from vectorduel.features.embeddings.transformer import TextEncoding, Transformer
from vectorduel.features.matrix import Features, unit_rows
from vectorduel.features.representation import Representation
from vectorduel.features.text.documents import Documents

LEAST_SCALE = 0.05
"""The least scale of a column, as a share of the median. Scaling up a near constant gives only noise."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Layers(Representation):
    """Each layer's mean token, side by side. Columns are standardised, and rows scaled to length 1."""

    encoder: Transformer
    mean: np.ndarray
    scale: np.ndarray

    def features(self, documents: Documents) -> Features:
        means = layer_means(self.encoder, documents)
        standard = (means - self.mean) / self.scale
        standard[~means.any(axis=1)] = 0  # An empty text.
        return Features((unit_rows(standard),))

    def names(self) -> Iterable[str]:
        columns = range(self.encoder.dim)
        return (f"layer{layer}_{column}" for layer in self.encoder.layers for column in columns)

    @property
    def is_slow(self) -> bool:
        return True


def layer_means(encoder: Transformer, documents: Documents) -> np.ndarray:
    return documents.analysed(TextEncoding(encoder))[:, encoder.sentence_dim :]
