"""A text's vector as sentence-transformers defines it: a pooling of its tokens, then dense layers."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

# Each takes token vectors as (window, token, dimension), and their positions, which start at 1.
MODES: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "cls": lambda tokens, _: tokens[:, 0],
    "max": lambda tokens, _: tokens.max(axis=1),
    "mean": lambda tokens, _: tokens.mean(axis=1),
    "mean_sqrt_len_tokens": lambda tokens, _: tokens.sum(axis=1) / math.sqrt(tokens.shape[1]),
    "weightedmean": lambda tokens, positions: (tokens * positions[:, None]).sum(axis=1) / positions.sum(),
    "lasttoken": lambda tokens, _: tokens[:, -1],
}
ACTIVATIONS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "Identity": lambda x: x,
    "Tanh": np.tanh,
    "ReLU": lambda x: np.maximum(x, 0),
    "Sigmoid": lambda x: (1 + np.tanh(x / 2)) / 2,
    "GELU": lambda x: x * (1 + np.vectorize(math.erf)(x / math.sqrt(2))) / 2,
}
NORMALIZE = "normalize"
DENSE_FILE = "dense.npz"


@dataclass(frozen=True)
class Pooling:
    """How token vectors become one vector a text. The default is their mean."""

    modes: tuple[str, ...] = ("mean",)
    include_prompt: bool = True
    steps: tuple[str, ...] = ()
    """What follows the pooling: ``NORMALIZE``, or a dense layer, named by its activation."""
    truncate_dim: int | None = None
    """How many of the first dimensions are kept after the steps."""

    @classmethod
    def of(cls, manifest: Mapping[str, Any]) -> Self:
        return cls(**{field.name: manifest[field.name] for field in fields(cls) if field.name in manifest})

    def pool(self, tokens: np.ndarray, prompt_end: int) -> np.ndarray:
        """A row for each window of ``tokens``, which is (window, token, dimension)."""
        first = 0 if self.include_prompt else prompt_end
        positions = np.arange(first + 1, tokens.shape[1] + 1, dtype=np.float32)
        return np.hstack([MODES[mode](tokens[:, first:], positions) for mode in self.modes])

    def finish(self, vector: np.ndarray, dense: Mapping[str, np.ndarray]) -> np.ndarray:
        """Apply the steps to one text's vector. In a batch, rounding would depend on the batch's size."""
        for number, step in enumerate(self.steps):
            if step == NORMALIZE:
                vector = vector / max(float(np.linalg.norm(vector)), 1e-12)
            else:
                vector = ACTIVATIONS[step](dense[f"{number}.weight"] @ vector + dense[f"{number}.bias"])
        return vector[: self.truncate_dim]
