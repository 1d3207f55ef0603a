"""Transformer encoders, run by ONNX Runtime. ``conversion`` makes their folders."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, groupby
from pathlib import Path
from typing import Any

import numpy as np

from vectorduel.features.embeddings.base import Pretrained, TokenVectors
from vectorduel.features.embeddings.folders import manifest
from vectorduel.features.embeddings.pooling import DENSE_FILE, Pooling
from vectorduel.features.embeddings.windows import Splitter, Tokenization, as_float16
from vectorduel.features.text.tokenizer import Tokens
from vectorduel.utils.threads import thread_map

_BATCH_TOKENS = 512  # Larger batches fall out of the processor's cache, and are no faster.
_BLOCK = 4096  # Texts whose token ids are in memory at once.


class Transformer(Pretrained):
    """A frozen transformer, which gives a vector for each token or text, whatever the other texts are."""

    @property
    def requirements(self) -> tuple[str, ...]:
        return "onnxruntime", "tokenizers"

    @property
    def dim(self) -> int:
        return manifest(self.folder)["dim"]

    @property
    def sentence_dim(self) -> int:
        return manifest(self.folder).get("sentence_dim", self.dim)

    @property
    def has_own_pooling(self) -> bool:
        """Whether ``pool`` gives its sentence vector. A plain export's is the mean of ``encode``."""
        return "sentence_dim" in manifest(self.folder)

    @property
    def layers(self) -> list[int]:
        """The numbers of the layers that ``pool`` gives, counted from 1. A copied export has none."""
        return manifest(self.folder).get("layers", [])

    def encode(self, texts: Sequence[str]) -> TokenVectors:
        """The last layer's vector for each piece, and for the prompt and special tokens of each window."""
        network = opened(self.folder)
        by_text = network.splitter.windows(texts)
        lengths = np.array([len(window) for window in chain.from_iterable(by_text)], np.int64)
        starts = np.cumsum(lengths) - lengths
        offsets = np.cumsum([0, *(sum(map(len, parts)) for parts in by_text)], dtype=np.int64)
        ids = np.fromiter(chain.from_iterable(chain.from_iterable(by_text)), np.int64, offsets[-1])
        vectors = np.empty((len(ids), self.dim), np.float16)

        def run(batch: np.ndarray) -> None:
            positions = starts[batch][:, None] + np.arange(lengths[batch[0]])
            vectors[positions] = as_float16(network.run(ids[positions])[-1])

        thread_map(run, list(_batches(lengths)))
        used, compact = np.unique(ids, return_inverse=True)
        names = [network.splitter.tokenizer.id_to_token(piece) or f"[{piece}]" for piece in used.tolist()]
        return TokenVectors(Tokens(compact.astype(np.int32), offsets, np.empty(0)).renamed(names), vectors)

    def pool(self, texts: Sequence[str]) -> np.ndarray:
        """A float16 row for each text: the model's own sentence vector, then the mean of each of ``layers``.

        The first has ``sentence_dim`` columns. Windows count by their length, and an empty text has zeros.
        """
        network = opened(self.folder)
        by_text = network.splitter.windows(texts)
        windows = list(chain.from_iterable(by_text))
        lengths = np.array([len(window) for window in windows], np.int64)
        layers_width = len(self.layers) * self.dim
        sentences = np.empty((len(windows), len(network.pooling.modes) * self.dim), np.float32)
        means = np.empty((len(windows), layers_width), np.float32)

        def run(batch: np.ndarray) -> None:
            outputs = network.run(np.array([windows[number] for number in batch], np.int64))
            sentences[batch] = network.pooling.pool(outputs[-1], network.prompt_end)
            if layers_width:
                means[batch] = np.hstack([output.mean(axis=1) for output in outputs])

        thread_map(run, list(_batches(lengths)))
        pooled = np.zeros((len(texts), self.sentence_dim + layers_width), np.float16)
        end = 0
        for row, parts in enumerate(by_text):
            own, end = slice(end, end + len(parts)), end + len(parts)
            if parts:
                shares = (lengths[own] / lengths[own].sum()).astype(np.float32)[:, None]
                sentence = network.pooling.finish((shares * sentences[own]).sum(axis=0), network.dense)
                pooled[row] = as_float16(np.concatenate([sentence, (shares * means[own]).sum(axis=0)]))
        return pooled


@dataclass(frozen=True)
class TextEncoding:
    """The analysis that keeps one row a text, for both ``mean`` and ``layers``."""

    encoder: Transformer

    def __call__(self, texts: Sequence[str]) -> np.ndarray:
        blocks = [self.encoder.pool(texts[at : at + _BLOCK]) for at in range(0, len(texts) or 1, _BLOCK)]
        return np.concatenate(blocks)


def _batches(lengths: np.ndarray) -> Iterator[np.ndarray]:
    """The numbers of the windows in each batch. They have one length, so none is padded."""
    for length, group in groupby(np.argsort(-lengths, kind="stable"), key=lengths.__getitem__):
        numbers = np.array(list(group))
        yield from np.array_split(numbers, -(-len(numbers) // max(1, _BATCH_TOKENS // length)))


def open_session(graph: Path | bytes) -> Any:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_mem_pattern = False  # It keeps a plan for every shape of batch.
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(graph, options, ["CPUExecutionProvider"])


class Network:
    """A folder's tokenizer and graph. Any number of threads may use it at once, each on its own core."""

    def __init__(self, folder: Path, settings: Mapping[str, Any]) -> None:
        self.session = open_session(folder / "model.onnx")
        self.inputs = [entry.name for entry in self.session.get_inputs()]
        outputs = [entry.name for entry in self.session.get_outputs()]
        self.outputs = outputs if settings.get("layers") else outputs[:1]

        self.splitter = Splitter(folder / "tokenizer.json", Tokenization.of(settings))
        prompt = self.splitter.prompt_length
        self.prompt_end = len(self.splitter.before) + prompt if prompt else 0
        self.pooling = Pooling.of(settings)
        self.dense: dict[str, np.ndarray] = {}
        if (folder / DENSE_FILE).is_file():
            with np.load(folder / DENSE_FILE) as arrays:
                self.dense = dict(arrays)

    def run(self, ids: np.ndarray) -> list[np.ndarray]:
        """The output of each of the upper layers, or of the last alone, as (window, token, dimension)."""
        known = {
            "input_ids": ids,
            "attention_mask": np.ones_like(ids),
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.tile(np.arange(ids.shape[1], dtype=np.int64), (len(ids), 1)),
        }
        return self.session.run(self.outputs, {name: known[name] for name in self.inputs if name in known})


@lru_cache(maxsize=4)
def opened(folder: Path) -> Network:
    """Open a folder's network once. A path must never be used for a second model."""
    return Network(folder, manifest(folder))
