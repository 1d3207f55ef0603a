"""The network that is fine-tuned: an encoder whose lowest third is frozen, and a linear head."""

import copy
import math
import re
import threading
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from vectorduel.features.embeddings.checkpoints import Checkpoint
from vectorduel.features.embeddings.exports import load_encoder
from vectorduel.features.embeddings.families import Weights
from vectorduel.features.methods.layers_fitted import LEAST_SCALE
from vectorduel.selection.recipes.finetuning.settings import Examples

_SMOOTHING = 0.1  # Without it, the head fits a few examples at once, and leaves the encoder nothing to learn.
_USUAL_PREFIXES = ("", "bert.", "distilbert.", "mpnet.", "roberta.")  # transformers removes these itself.
_loading = threading.Lock()  # While it loads a model, transformers patches parts of PyTorch for all threads.


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Whether the hardware has bfloat16. Emulated, it is slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


class _AlreadyEmbedded(nn.Module):
    def forward(self, input_ids: None, inputs_embeds: Tensor, *_: object, **__: object) -> Tensor:
        return inputs_embeds


class SplitEncoder:
    """Runs token ids through the frozen layers, and what those give through the rest.

    Dropout stays off. So nothing draws from PyTorch's shared random numbers, and any number of threads
    may run the encoder at once.
    """

    def __init__(self, folder: Path, pooled: int, device: torch.device) -> None:
        """``pooled`` is how many of the top layers ``upper`` gives."""
        checkpoint = Checkpoint.read(folder)
        prefix = Weights(checkpoint.config, checkpoint.weight_files()).prefix
        renaming = None if prefix in _USUAL_PREFIXES else {f"^{re.escape(prefix)}": ""}
        with _loading:
            self._whole = load_encoder(
                folder, dtype=torch.float32, use_safetensors=True, key_mapping=renaming
            )
        self._whole.eval().requires_grad_(False).to(device)
        self._whole.pooler = None
        self.device, self._bfloat16, self._pooled = device, has_bfloat16(device), pooled

        stack = attrgetter("transformer" if self._whole.config.model_type == "distilbert" else "encoder")
        layers = stack(self._whole).layer
        frozen = len(layers) // 3
        self.width: int = self._whole.config.hidden_size
        # Both halves are the library's own model, with fewer layers and the very same weights.
        self._lower, self._upper = (
            copy.deepcopy(self._whole, {id(weight): weight for weight in self._whole.parameters()})
            for _ in range(2)
        )
        stack(self._lower).layer = layers[:frozen]
        stack(self._upper).layer = layers[frozen:].requires_grad_(True)
        self._upper.embeddings = _AlreadyEmbedded()

    def trained_parameters(self) -> list[Tensor]:
        return [weight for weight in self._whole.parameters() if weight.requires_grad]

    def lower(self, texts: Sequence[Sequence[int]]) -> list[Tensor]:
        """For each text, a vector a token. They are float16 in main memory, so that many can be kept."""
        ids = [torch.tensor(text) for text in texts]
        padded = pad_sequence(ids, True, self._whole.config.pad_token_id or 0).to(self.device)
        with torch.no_grad(), self._autocast():
            states = self._lower(input_ids=padded, attention_mask=self._mask(ids)).last_hidden_state
        states = states.to("cpu", torch.float16)
        return [state[: len(text)].clone() for state, text in zip(states, texts, strict=True)]

    def upper(self, states: Sequence[Tensor]) -> Tensor:
        """For each text, the mean over its tokens of each pooled layer, side by side."""
        padded, mask = pad_sequence(list(states), True).to(self.device, torch.float32), self._mask(states)
        with self._autocast():
            output = self._upper(inputs_embeds=padded, attention_mask=mask, output_hidden_states=True)
        shares = (mask / mask.sum(1, keepdim=True))[:, :, None]
        layers = output.hidden_states[-self._pooled :]
        return torch.cat([(layer.float() * shares).sum(1) for layer in layers], dim=1)

    def save(self, file: Path) -> None:
        save_file(
            {name: weight.cpu().contiguous() for name, weight in self._whole.state_dict().items()}, file
        )

    def _mask(self, texts: Sequence[Tensor]) -> Tensor:
        lengths = np.array([len(text) for text in texts])
        return torch.as_tensor(np.arange(lengths.max()) < lengths[:, None], device=self.device).long()

    def _autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self._bfloat16)


class TrainableHead:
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
        """The loss, summed over these training rows."""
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
