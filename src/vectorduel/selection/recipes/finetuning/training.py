"""The training loop.

A batch is drawn at random, and run in chunks of texts of like length, so that little is padding. On a CPU,
each chunk takes one core, and their gradients are added in a fixed order. So a seed gives the same weights
on any number of cores, whatever runs beside it.
"""

import math
from functools import partial

import numpy as np
import torch
from torch import Tensor

from vectorduel.selection.recipes.finetuning.network import SplitEncoder, TrainableHead
from vectorduel.selection.recipes.finetuning.settings import Examples, Settings
from vectorduel.utils.errors import InputError
from vectorduel.utils.threads import thread_map

_CHUNK_TOKENS_ON_CPU = 320
_CHUNK_TOKENS_ON_GPU = 8192
_CHUNKS_AT_ONCE = 8  # Each holds a gradient for every trained weight.
_KEPT_BYTES = 1 << 30
_STANDARDISING_TEXTS = 128
_HEAD_RATE_TIMES_FEATURES = 0.23
_COLUMN_RATE_TIMES_ROOT_OF_STEPS = 1.0  # A row has few such features, so each weight must move far.
_WARM_UP = 0.1


class TrainingLoop:
    """Trains an encoder's upper layers and a new head on tokenised texts."""

    def __init__(self, encoder: SplitEncoder, texts: list[list[int]], examples: Examples, seed: int) -> None:
        torch.set_num_threads(1)
        self._encoder, self._texts, self._random = encoder, texts, np.random.default_rng(seed)
        self._on_cpu = encoder.device.type == "cpu"

        # The frozen layers run once for as many texts as memory allows, and in each epoch for the rest.
        self._kept: dict[int, Tensor] = {}
        sizes = 2 * encoder.width * np.cumsum([len(text) for text in texts])
        chunks = self._chunks(np.flatnonzero(sizes <= _KEPT_BYTES))
        for chunk, states in zip(chunks, thread_map(self._lower, chunks), strict=True):
            self._kept.update(zip(chunk, states, strict=True))

        sample = self._chunks(self._random.permutation(len(texts))[:_STANDARDISING_TEXTS])
        with torch.no_grad():
            self.head = TrainableHead(torch.cat([self._pooled(chunk) for chunk in sample]), examples)
        self._trained = encoder.trained_parameters()
        self._parameters = [*self._trained, self.head.weights, self.head.bias, self.head.column_weights]

    def run(self, settings: Settings) -> None:
        """AdamW, with a rate that rises for the first tenth of the steps and then falls to zero."""
        batches, epochs = settings.batches_and_epochs(len(self._texts))
        steps, head = batches * epochs, self.head
        warm_up = math.ceil(_WARM_UP * steps)
        head_rate = _HEAD_RATE_TIMES_FEATURES * math.sqrt(len(head.bias) / 2) / len(head.weights)
        groups = [
            {"params": self._trained, "lr": settings.rate(self._encoder.width)},
            {"params": [head.weights, head.bias], "lr": head_rate},
            {"params": [head.column_weights], "lr": _COLUMN_RATE_TIMES_ROOT_OF_STEPS / math.sqrt(steps)},
        ]
        optimizer = torch.optim.AdamW(groups, fused=self._encoder.device.type in ("cpu", "cuda"))
        schedule = torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda step: min((step + 1) / warm_up, (steps - step) / (steps - warm_up + 1))
        )
        for _ in range(epochs):
            for batch in np.array_split(self._random.permutation(len(self._texts)), batches):
                self._set_gradients(batch)
                if not torch.nn.utils.clip_grad_norm_(self._trained, 1.0).isfinite():
                    raise InputError("Fine-tuning diverged. Give a lower learning_rate.")
                optimizer.step()
                optimizer.zero_grad()
                schedule.step()

    def _set_gradients(self, batch: np.ndarray) -> None:
        chunks, at_once = self._chunks(batch), _CHUNKS_AT_ONCE if self._on_cpu else 1
        gradients_of = partial(self._gradients, batch_size=len(batch))
        for start in range(0, len(chunks), at_once):
            for gradients in thread_map(gradients_of, chunks[start : start + at_once]):
                for weight, gradient in zip(self._parameters, gradients, strict=True):
                    weight.grad = gradient.contiguous() if weight.grad is None else weight.grad.add_(gradient)

    def _gradients(self, rows: list[int], batch_size: int) -> tuple[Tensor, ...]:
        torch.set_num_threads(1)  # A new thread's BLAS would else take every core, and sum in another order.
        with torch.enable_grad():
            loss = self.head.loss(self._pooled(rows), rows) / batch_size
            return torch.autograd.grad(loss, self._parameters)

    def _pooled(self, rows: list[int]) -> Tensor:
        missing = [row for row in rows if row not in self._kept]
        fresh = dict(zip(missing, self._lower(missing), strict=True)) if missing else {}
        return self._encoder.upper([fresh[row] if row in fresh else self._kept[row] for row in rows])

    def _lower(self, rows: list[int]) -> list[Tensor]:
        torch.set_num_threads(1)
        return self._encoder.lower([self._texts[row] for row in rows])

    def _chunks(self, rows: np.ndarray) -> list[list[int]]:
        """The rows from the longest to the shortest, cut so that no chunk has too many tokens once padded."""
        most = _CHUNK_TOKENS_ON_CPU if self._on_cpu else _CHUNK_TOKENS_ON_GPU
        ordered = sorted(rows.tolist(), key=lambda row: -len(self._texts[row]))
        chunks, start = [], 0
        while start < len(ordered):
            end = start + max(1, most // len(self._texts[ordered[start]]))
            chunks.append(ordered[start:end])
            start = end
        return chunks
