"""ONNX graphs that others built: a model's own export, or one that transformers and PyTorch make here."""

import warnings
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import numpy as np

from vectorduel.utils.errors import InputError, require_extra

EXTRA = "transformers"


def data_files(graph: Path) -> list[str]:
    """The files that hold a graph's weights, relative to its folder."""
    model = _without_weights(graph)
    entries = (entry for tensor in _tensors(model.graph) for entry in tensor.external_data)
    names = sorted({entry.value for entry in entries if entry.key == "location"})
    for name in names:
        path = PurePosixPath(name.replace("\\", "/"))
        if path.is_absolute() or ".." in path.parts or ":" in name:
            raise InputError(f"{graph} keeps weights in {name}, which is outside its folder.")
    return names


def is_classifier(graph: Path) -> bool:
    """Whether a graph ends in a task's head, and so gives no vectors."""
    return [output.name for output in _without_weights(graph).graph.output[:1]] == ["logits"]


def _without_weights(graph: Path) -> Any:
    import onnx
    from google.protobuf.message import DecodeError

    try:
        return onnx.load(graph, format="protobuf", load_external_data=False)
    except DecodeError as error:
        raise InputError(
            f"Cannot run the model in {graph}: it is not an ONNX file. Download it again."
        ) from error


def _tensors(graph: Any) -> Iterator[Any]:
    yield from graph.initializer
    for node in graph.node:
        for attribute in node.attribute:
            yield attribute.t
            yield from _tensors(attribute.g)


def require_transformers(model: object, architecture: object) -> None:
    try:
        require_extra("transformers", EXTRA)
        require_extra("torch", EXTRA)
    except InputError as error:
        raise type(error)(
            f"{model} ({architecture}) is not a BERT, DistilBERT, RoBERTa, XLM-R or MPNet model with "
            f"safetensors weights and tokenizer.json. {error}"
        ) from None


def needs_python_tokenizer(source: Path, name: str) -> InputError:
    return InputError(
        f"The model in {source} has a tokenizer ({name}) that runs only in transformers, and that a saved "
        "model cannot hold. Choose another encoder, such as multilingual."
    )


def load_encoder(source: Path, **settings: Any) -> Any:
    """Load an encoder with transformers, which would silently make up the weights that it does not find."""
    import transformers

    config = transformers.AutoConfig.from_pretrained(source, trust_remote_code=False)
    is_t5 = config.model_type in ("t5", "mt5", "umt5")  # Many are saved without their decoder.
    kind = transformers.AutoModelForTextEncoding if is_t5 else transformers.AutoModel
    model, report = kind.from_pretrained(
        source, trust_remote_code=False, output_loading_info=True, **settings
    )
    parts = tuple(f"{name}." for name, _ in model.named_children() if name not in ("pooler", "decoder"))
    names = (name.removeprefix(f"{model.base_model_prefix}.") for name in report["unexpected_keys"])
    missing = [name for name in report["missing_keys"] if not name.startswith(("pooler.", "decoder."))]
    if wrong := sorted(missing) or sorted(name for name in names if name.startswith(parts)):
        raise InputError(
            f"The weights in {source} {'lack' if missing else 'have the unknown part'} {wrong[0]}, so they "
            f"are not those of transformers' {config.model_type}. Give another model, or an ONNX export."
        )
    return model.get_encoder() if model.config.is_encoder_decoder and not is_t5 else model


def export(source: Path, target: Path) -> tuple[list[int], np.ndarray, np.ndarray]:
    """Write a float32 graph of the upper layers and a tokenizer. No code from ``source`` is run.

    Returns the layers' numbers, and a batch of ids with PyTorch's last layer for it, to check the graph by.
    """
    import torch
    import transformers

    from vectorduel.features.embeddings.graph import upper_layers

    tokenizer = transformers.AutoTokenizer.from_pretrained(source, trust_remote_code=False)
    if not tokenizer.is_fast:
        raise needs_python_tokenizer(source, type(tokenizer).__name__)
    tokenizer.backend_tokenizer.save(str(target / "tokenizer.json"))
    model = load_encoder(source, attn_implementation="eager").float()
    model.config.use_cache = False

    class UpperLayers(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = model

        def forward(self, ids: Any, mask: Any) -> tuple[Any, ...]:
            output = self.model(input_ids=ids, attention_mask=mask, output_hidden_states=True)
            states = [*output.hidden_states[:-1], output.last_hidden_state]
            return tuple(states[number] for number in upper_layers(len(states) - 1))

    network = UpperLayers().eval()
    traced = torch.tensor([tokenizer("one two three").input_ids] * 2)
    other = torch.tensor([tokenizer("a text of another length than that").input_ids] * 3)
    with torch.no_grad(), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The tracer warns of what the check on another shape then tests.
        depth = len(model(input_ids=traced, output_hidden_states=True).hidden_states) - 1
        inputs, outputs = ["input_ids", "attention_mask"], [f"layer{n}" for n in upper_layers(depth)]
        torch.onnx.export(
            network,
            (traced, torch.ones_like(traced)),
            str(target / "model.onnx"),
            input_names=inputs,
            output_names=outputs,
            dynamic_axes={name: {0: "window", 1: "token"} for name in inputs + outputs},
            opset_version=17,
            dynamo=False,
        )
        expected = network(other, torch.ones_like(other))[-1]
    return upper_layers(depth), other.numpy(), expected.numpy()
