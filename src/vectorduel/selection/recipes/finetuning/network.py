"""An encoder in two halves: the embeddings and the lowest third of the layers, frozen, and the rest."""

import copy
import threading
from collections.abc import Sequence
from operator import attrgetter
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel

_loading = threading.Lock()  # While it loads a model, transformers patches parts of PyTorch for all threads.


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """In hardware. Where it is emulated, it is slower than float32."""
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
        with _loading:
            self._whole = AutoModel.from_pretrained(folder, dtype=torch.float32, use_safetensors=True)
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
