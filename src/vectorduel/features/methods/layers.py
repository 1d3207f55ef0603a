"""One vector a text, from the upper layers of a transformer."""

from typing import Any

import numpy as np

from vectorduel.features.embeddings.base import EmbeddingsSource
from vectorduel.features.embeddings.sources import load_layers
from vectorduel.features.embeddings.transformer import TextEncoding, Transformer
from vectorduel.features.methods.base import Fitting, OutputSize, Vectorizer, no_vocabulary
from vectorduel.features.methods.layers_fitted import LEAST_SCALE, Layers, layer_means
from vectorduel.features.text.documents import Analysis, Documents


class PooledLayers(Vectorizer):
    """The mean token of each layer in the upper half of a frozen transformer, side by side.

    Each column is standardised on the training texts, and each row is scaled to length 1. The last layer is
    shaped by the model's own task, and those below it keep more of tone, style and syntax. So this classifies
    better than ``PooledEmbeddings`` at the same cost of encoding. Use that where rows must be short.

    Parameters
    ----------
    embeddings
        ``e5-small``, ``minilm``, ``mpnet``, ``multilingual``, a transformer's folder, or ``OWNER/NAME`` on
        Hugging Face.
    """

    def __init__(self, embeddings: EmbeddingsSource = "e5-small") -> None:
        self.embeddings = embeddings

    def analyses(self) -> list[Analysis[Any]]:
        return [TextEncoding(load_layers(self.embeddings))]

    def output_size(self, n_texts: int, words_per_text: float) -> OutputSize:
        encoder = load_layers(self.embeddings)
        columns = len(encoder.layers) * encoder.dim
        return OutputSize(columns, columns, sparse=False, signed=True)

    def fit_in(self, fitting: Fitting) -> Any:
        documents = fitting.documents(self.analyses())
        return fitting.step("vectorize", "fit PooledLayers", _learn, load_layers(self.embeddings), documents)


def _learn(encoder: Transformer, documents: Documents) -> Layers:
    means = layer_means(encoder, documents)
    means = means[means.any(axis=1)].astype(np.float32)  # Empty texts do not count.
    if not len(means):
        raise no_vocabulary(documents)
    mean, spread = means.mean(axis=0, dtype=np.float64), means.std(axis=0, dtype=np.float64)
    scale = np.maximum(spread, LEAST_SCALE * np.median(spread) or 1.0)
    return Layers(encoder=encoder, mean=mean.astype(np.float32), scale=scale.astype(np.float32))
