"""From a transformer's files to the folder that ``Transformer`` runs.

There are three ways to a graph: built here from safetensors, copied from the model's own ONNX export, or
exported with PyTorch. The first that fits is taken.
"""

import json
import shutil
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from vectorduel.features.embeddings import exports
from vectorduel.features.embeddings.checkpoints import (
    EXPORT,
    GRAPHS,
    SAFETENSORS,
    TOKENIZERS,
    Checkpoint,
    check_weights_are_usable,
    read_json,
)
from vectorduel.features.embeddings.families import Tensors, Weights, is_supported
from vectorduel.features.embeddings.folders import TRANSFORMER_FORMAT, converted, filled
from vectorduel.features.embeddings.pooling import DENSE_FILE, NORMALIZE
from vectorduel.features.embeddings.transformer import Network, Transformer
from vectorduel.features.embeddings.windows import Splitter
from vectorduel.utils.errors import InputError, unknown

PRECISIONS = ("int8", "float32")
_PYTHON_TOKENIZERS = ("bertjapanese", "bertweet", "phobert")
"""Those that split words in Python first, whatever ``tokenizer.json`` says."""
_NORMALIZER_KEYS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


class _Converter(NamedTuple):
    """One way to get an ONNX graph: build it, copy it or export it."""

    files: dict[str, Path]
    write: Callable[[Path], list[int]]
    """Puts a graph and a tokenizer in a folder, and returns the numbers of the graph's layers."""
    recipe: tuple[object, ...] = ()
    """What decides the graph, besides the files."""


def transformer_from_checkpoint(
    checkpoint: Checkpoint, precision: str | None = None, *, layers: bool = False, into: Path | None = None
) -> Transformer:
    """Convert a checkpoint to ONNX, unless that has been done.

    With ``layers``, its own export will not do, as that has only the last layer.
    With ``into``, it is converted in that folder and nothing is kept elsewhere.
    """
    if precision not in (None, *PRECISIONS):
        raise unknown("precision", str(precision), PRECISIONS)
    if checkpoint.tokenizer_class in _PYTHON_TOKENIZERS:
        raise exports.needs_python_tokenizer(checkpoint.folder, checkpoint.tokenizer_class)
    if can_be_built(checkpoint):
        return _convert(checkpoint, _built(checkpoint, precision or "int8"), into)
    graph = checkpoint.first(GRAPHS) if checkpoint.first(("tokenizer.json",)) else None
    has_weights = checkpoint.config and checkpoint.weight_files() and checkpoint.first(TOKENIZERS)
    if not (graph or has_weights):
        raise InputError(
            f"{checkpoint.folder} holds no model. For word vectors, give their file. A transformer needs "
            f"tokenizer.json, and either config.json with model.safetensors, or {' or '.join(GRAPHS)}."
        )
    if precision == "int8":
        raise InputError(f"The model in {checkpoint.folder} is of no family that runs in int8 here.")
    if graph and not layers and not (has_weights and exports.is_classifier(graph)):
        return _convert(checkpoint, _copied(checkpoint, graph), into)
    if not has_weights:
        raise InputError(
            f"{checkpoint.folder} has only an ONNX export, which gives no layer but the last. "
            "Use it with mean, or give the model's safetensors weights."
        )
    check_weights_are_usable(checkpoint.config, checkpoint.folder)
    return _convert(checkpoint, _exported(checkpoint), into)


def can_be_built(checkpoint: Checkpoint) -> bool:
    """Whether the model is of a known family, and has the files that building needs."""
    config = checkpoint.config
    tokenizers = TOKENIZERS[:2] if _has_plain_word_pieces(checkpoint) else TOKENIZERS[:1]
    return bool(is_supported(config) and checkpoint.first(SAFETENSORS) and checkpoint.first(tokenizers))


def _has_plain_word_pieces(checkpoint: Checkpoint) -> bool:
    """Whether ``vocab.txt`` is enough to make the tokenizer."""
    added = read_json(checkpoint.folder / "added_tokens.json")
    return checkpoint.tokenizer_class in ("bert", "distilbert") and not added


def _built(checkpoint: Checkpoint, precision: str) -> _Converter:
    from vectorduel.features.embeddings.graph import VERSION, upper_layers, write_graph

    def write(folder: Path) -> list[int]:
        weights = Weights(checkpoint.config, checkpoint.weight_files())
        _write_tokenizer(checkpoint, folder / "tokenizer.json")
        splitter = Splitter(folder / "tokenizer.json", checkpoint.tokenization)
        write_graph(weights, splitter, precision == "int8", folder / "model.onnx")
        return upper_layers(weights.depth)

    return _Converter(_sources(checkpoint), write, (VERSION, precision))


def _write_tokenizer(checkpoint: Checkpoint, target: Path) -> None:
    """Write ``tokenizer.json``. As in transformers, ``tokenizer_config.json`` overrules BERT's normaliser."""
    described = read_json(checkpoint.folder / "tokenizer.json") or _word_pieces(checkpoint)
    normalizer = described.get("normalizer") or {}
    if normalizer.get("type") == "BertNormalizer" and checkpoint.tokenizer_class != "pretrained":
        config = read_json(checkpoint.folder / "tokenizer_config.json")
        normalizer.update({ours: config[key] for key, ours in _NORMALIZER_KEYS.items() if key in config})
    target.write_text(json.dumps(described, ensure_ascii=False, separators=(",", ":")), "utf-8")


def _word_pieces(checkpoint: Checkpoint) -> dict[str, Any]:
    """Describe BERT's tokenizer for a model that has only ``vocab.txt``."""
    pieces = (checkpoint.folder / "vocab.txt").read_text("utf-8").removesuffix("\n").split("\n")
    ids = {piece: number for number, piece in enumerate(pieces)}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": True,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": ["[CLS]", ids["[CLS]"]],
            "sep": ["[SEP]", ids["[SEP]"]],
        },
        "model": {
            "type": "WordPiece",
            "vocab": ids,
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
        },
    }


def _copied(checkpoint: Checkpoint, graph: Path) -> _Converter:
    files = {"model.onnx": graph, **{name: graph.parent / name for name in exports.data_files(graph)}}
    for path in files.values():
        if not path.is_file():
            raise InputError(f"{graph} keeps weights in {path}, which is missing.")
    for name in ("tokenizer.json", "tokenizer_config.json", "config.json"):
        if (checkpoint.folder / name).is_file():
            files[name] = checkpoint.folder / name

    def write(folder: Path) -> list[int]:
        for name, path in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, folder / name)
        _write_tokenizer(checkpoint, folder / "tokenizer.json")
        return []

    return _Converter(files, write)


def _exported(checkpoint: Checkpoint) -> _Converter:
    def write(folder: Path) -> list[int]:
        exports.require_transformers(checkpoint.folder, checkpoint.config.get("model_type"))
        layers, ids, expected = exports.export(checkpoint.folder, folder)
        found = Network(folder, {"layers": layers}).run(ids)[-1]
        if np.abs(found - expected).max() > 1e-3 * np.abs(expected).max():
            raise ValueError("its export does not give PyTorch's numbers.")
        return layers

    return _Converter(_sources(checkpoint), write, ("exported", 2))


def _sources(checkpoint: Checkpoint) -> dict[str, Path]:
    """The files that decide what is built. The older files of a tokenizer count only without the newer."""
    names = ["config.json", "tokenizer.json", "tokenizer_config.json"]
    if not checkpoint.first(("tokenizer.json",)):
        names += [*TOKENIZERS, "merges.txt", "added_tokens.json"]
    paths = [checkpoint.folder / name for name in names if (checkpoint.folder / name).is_file()]
    return {path.name: path for path in (*paths, *checkpoint.weight_files())}


def _convert(checkpoint: Checkpoint, converter: _Converter, into: Path | None) -> Transformer:
    """Write the graph, the tokenizer and the settings to a folder, and check that they run."""
    settings = asdict(checkpoint.tokenization) | asdict(checkpoint.pooling)

    def build(folder: Path) -> dict[str, Any]:
        try:
            layers = converter.write(folder)
            _write_dense(checkpoint, folder)
            sizes = _try_out(Network(folder, settings | {"layers": layers}), checkpoint.folder)
        except (InputError, OSError):
            raise
        except Exception as error:  # ONNX Runtime and tokenizers raise plain Exception.
            raise InputError(f"Cannot run the model in {checkpoint.folder}: {error}\n{EXPORT}") from error
        if not (layers or checkpoint.declares_pooling):
            del sizes["sentence_dim"]  # A bare export has no sentence vector of its own.
        return {"format": TRANSFORMER_FORMAT, "layers": layers, **sizes, **settings}

    if into:
        return Transformer(filled(into, build))
    dense = {f"dense {number}": path for number, path in enumerate(checkpoint.dense)}
    return Transformer(converted("transformer", converter.files | dense, build, settings, *converter.recipe))


def _write_dense(checkpoint: Checkpoint, folder: Path) -> None:
    numbers = [number for number, step in enumerate(checkpoint.pooling.steps) if step != NORMALIZE]
    arrays: dict[str, Any] = {}
    for number, file in zip(numbers, checkpoint.dense, strict=True):
        tensors = Tensors([file])
        arrays[f"{number}.weight"] = weight = tensors["linear.weight"]
        has_bias = "linear.bias" in tensors
        arrays[f"{number}.bias"] = tensors["linear.bias"] if has_bias else np.zeros(len(weight), np.float32)
    if arrays:
        np.savez(folder / DENSE_FILE, **arrays)


def _try_out(network: Network, source: Path) -> dict[str, int]:
    sample = np.array(network.splitter.windows(["a"])[0], np.int64)
    tokens = network.run(sample)[-1]
    if tokens.shape[:-1] != sample.shape or network.outputs == ["logits"]:
        raise InputError(
            f"The model in {source} does not give a vector for each token. "
            "Export it with --task feature-extraction."
        )
    sentence = network.pooling.finish(network.pooling.pool(tokens, network.prompt_end)[0], network.dense)
    return {"dim": tokens.shape[-1], "sentence_dim": len(sentence)}
