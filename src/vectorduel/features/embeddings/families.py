"""The weights of the BERT, DistilBERT, RoBERTa, XLM-R and MPNet families, under one set of names."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from vectorduel.utils.errors import InputError


@dataclass(frozen=True)
class Family:
    """Where a family keeps the parts of a layer."""

    layer: str = "encoder.layer"
    query_key_value: tuple[str, ...] = ("attention.self.query", "attention.self.key", "attention.self.value")
    attention_out: str = "attention.output.dense"
    attention_norm: str = "attention.output.LayerNorm"
    up: str = "intermediate.dense"
    down: str = "output.dense"
    output_norm: str = "output.LayerNorm"
    positions_follow_padding: bool = False
    """Whether the first position is the padding token's id plus one, not 0."""


_ROBERTA = Family(positions_follow_padding=True)
FAMILIES = {
    "bert": Family(),
    "distilbert": Family(
        layer="transformer.layer",
        query_key_value=("attention.q_lin", "attention.k_lin", "attention.v_lin"),
        attention_out="attention.out_lin",
        attention_norm="sa_layer_norm",
        up="ffn.lin1",
        down="ffn.lin2",
        output_norm="output_layer_norm",
    ),
    "roberta": _ROBERTA,
    "xlm-roberta": _ROBERTA,
    "camembert": _ROBERTA,
    "mpnet": replace(
        _ROBERTA,
        query_key_value=("attention.attn.q", "attention.attn.k", "attention.attn.v"),
        attention_out="attention.attn.o",
        attention_norm="attention.LayerNorm",
    ),
}
# ONNX Runtime's operators for the activations.
_ACTIVATIONS = {"gelu": "Gelu", "gelu_new": "FastGelu", "gelu_pytorch_tanh": "FastGelu"}
_WORDS = "embeddings.word_embeddings.weight"


def is_supported(config: Mapping[str, Any]) -> bool:
    """Whether ``graph`` can build this model. Rare variants of the families are not among them."""
    return (
        config.get("model_type") in FAMILIES
        and _activation(config) in _ACTIVATIONS
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and not config.get("quantization_config")
        and not config.get("auto_map")  # Such a model brings its own code.
    )


def _activation(config: Mapping[str, Any]) -> str:
    return config.get("hidden_act") or config.get("activation") or "gelu"


class Tensors:
    """The arrays of safetensors files, each read as float32 when it is asked for."""

    def __init__(self, files: Sequence[Path]) -> None:
        import ml_dtypes  # noqa: F401  It teaches NumPy bfloat16.
        from safetensors import SafetensorError, safe_open

        self.place = files[0].parent
        self.files: dict[str, Any] = {}
        for file in files:
            try:
                opened = safe_open(file, "numpy")
            except (SafetensorError, OSError) as error:
                raise InputError(
                    f"{file} is not a whole safetensors file ({error}). Download it again."
                ) from error
            self.files.update(dict.fromkeys(opened.keys(), opened))

    def __contains__(self, name: str) -> bool:
        return name in self.files

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self.files:
            raise InputError(
                f"The weights in {self.place} lack {name}, so they do not fit their config.json."
            )
        tensor = self.files[name].get_tensor(name)
        if tensor.dtype.kind in "iu":
            raise InputError(f"The weights in {self.place} are quantised. Give the model that they are from.")
        return tensor.astype(np.float32, copy=False)


class Weights:
    """A model of one of the families. A head for a task, if the files have one, is ignored."""

    def __init__(self, config: Mapping[str, Any], files: Sequence[Path]) -> None:
        self.family = FAMILIES[config["model_type"]]
        self.depth: int = config.get("num_hidden_layers") or config["n_layers"]
        self.heads: int = config.get("num_attention_heads") or config["n_heads"]
        self.epsilon: float = config.get("layer_norm_eps", 1e-12)
        self.activation = _ACTIVATIONS[_activation(config)]
        self.first_position = config.get("pad_token_id", 1) + 1 if self.family.positions_follow_padding else 0
        self._tensors = Tensors(files)
        self.prefix = next((n.removesuffix(_WORDS) for n in self._tensors.files if n.endswith(_WORDS)), "")

    def words(self) -> np.ndarray:
        return self._tensors[self.prefix + _WORDS]

    def positions(self, window: int) -> np.ndarray:
        """What is added to the word at each position, with the vector of the first token type."""
        table = self._tensors[f"{self.prefix}embeddings.position_embeddings.weight"]
        table = table[self.first_position : self.first_position + window]
        types = f"{self.prefix}embeddings.token_type_embeddings.weight"
        return table + self._tensors[types][0] if types in self._tensors else table

    def pair(self, name: str) -> tuple[np.ndarray, np.ndarray]:
        """The weight and bias of a linear layer or a layer norm. Old files call the latter gamma and beta."""
        name = self.prefix + name
        weight, bias = ("gamma", "beta") if f"{name}.gamma" in self._tensors else ("weight", "bias")
        return self._tensors[f"{name}.{weight}"], self._tensors[f"{name}.{bias}"]

    def distance_bias(self, window: int) -> np.ndarray | None:
        """MPNet's addition to attention, as (head, distance), from ``1 - window`` upwards."""
        name = f"{self.prefix}encoder.relative_attention_bias.weight"
        if name not in self._tensors:
            return None
        return self._tensors[name][[_bucket(distance) for distance in range(1 - window, window)]].T


def _bucket(distance: int) -> int:
    """Each direction has 16 buckets: one for each distance under 8, then two for each doubling."""
    size = abs(distance)
    bucket = size if size < 8 else min(15, 8 + int(2 * math.log2(size / 8)))
    return bucket + 16 * (distance > 0)
