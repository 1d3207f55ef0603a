"""A transformer inside a graph: its windows, its own graph, and its pooling."""

import json
import math
from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np
import onnx
from onnx import compose, helper, version_converter

from vectorduel.features.embeddings.pooling import NORMALIZE
from vectorduel.features.embeddings.transformer import Transformer, opened
from vectorduel.features.embeddings.windows import TOKEN_LIMIT
from vectorduel.model.exporting.exporters import exports
from vectorduel.model.exporting.graph import OPSET, Graph, Value, cannot_export

# As in ``pooling``, for one window: (token, dimension), and the tokens' positions as a column.
_MODES: dict[str, Callable[[Value, Value], Value]] = {
    "cls": lambda tokens, _: tokens[:1],
    "max": lambda tokens, _: tokens.max(0),
    "mean": lambda tokens, _: tokens.op("ReduceMean", [0]),
    "mean_sqrt_len_tokens": lambda tokens, _: tokens.sum(0) / tokens.size.astype(np.float32).op("Sqrt"),
    "weightedmean": lambda tokens, positions: (tokens * positions).sum(0) / positions.sum(0),
    "lasttoken": lambda tokens, _: tokens[-1:],
}
_ACTIVATIONS: dict[str, Callable[[Value], Value]] = {
    "Identity": lambda x: x,
    "Tanh": lambda x: x.op("Tanh"),
    "ReLU": lambda x: x.op("Relu"),
    "Sigmoid": lambda x: x.op("Sigmoid"),
    "GELU": lambda x: x * ((x / math.sqrt(2)).op("Erf") + 1) / 2,
}


@exports(Transformer)
class Encoding:
    """Adds a transformer's nodes for each text that it reads, and its weights once.

    Its methods take a text's ``pieces``: the token ids without the prompt and the special tokens.
    """

    def __init__(self, encoder: Transformer, graph: Graph) -> None:
        self.encoder, self.graph, self.network = encoder, graph, opened(encoder.folder)
        self.splitter, self._prefix = self.network.splitter, f"/{encoder.folder.name}/"
        graph.reserve(sum(file.stat().st_size for file in encoder.folder.rglob("*") if file.is_file()))
        model = onnx.load(encoder.folder / "model.onnx")
        try:
            model = version_converter.convert_version(model, OPSET)
        except (RuntimeError, version_converter.ConvertError) as error:
            raise cannot_export(f"this encoder, as ONNX cannot bring its graph to opset {OPSET}") from error
        self._own = compose.add_prefix_graph(model.graph, self._prefix, inplace=True)
        graph.model.graph.initializer.extend(self._own.initializer)

    @cached_property
    def tokenizer(self) -> str:
        """A ``tokenizer.json`` that needs no settings: it strips, lowers and pads as the model needs."""
        from tokenizers import Tokenizer

        splitter, settings = self.splitter, self.splitter.tokenization
        described = json.loads((self.encoder.folder / "tokenizer.json").read_text("utf-8"))
        steps: list[dict[str, Any]] = []
        if splitter.tokenizer.encode("\n a  \n").ids != splitter.tokenizer.encode("a").ids:
            steps.append({"type": "Strip", "strip_left": True, "strip_right": True})
        if splitter.pieces(f"{settings.prompt}a")[splitter.prompt_length :] != splitter.pieces("a"):
            steps.append({"type": "Prepend", "prepend": " "})  # The space that ends the prompt.
        if settings.lowercase:
            steps.append({"type": "Lowercase"})
        if steps:
            steps += filter(None, [described["normalizer"]])
            described["normalizer"] = {"type": "Sequence", "normalizers": steps}
        tokenizer = Tokenizer.from_str(json.dumps(described | {"truncation": None, "padding": None}))
        padding: dict[str, object] = {
            "strategy": "BatchLongest",
            "direction": "Right",
            "pad_to_multiple_of": None,
        }
        padding |= {"pad_id": 0, "pad_type_id": 0, "pad_token": splitter.tokenizer.id_to_token(0)}
        return json.dumps(json.loads(tokenizer.to_str()) | {"padding": padding}, ensure_ascii=False)

    def pooled(self, pieces: Value) -> Value:
        """``Transformer.pool``."""
        pooling, network = self.network.pooling, self.network
        width = len(pooling.modes) * self.encoder.dim

        def pool(window: Value) -> Value:
            layers = self._layers(window)
            skipped = 0 if pooling.include_prompt else network.prompt_end
            tokens, positions = layers[-1][skipped:], (window.positions + 1)[skipped:].astype(np.float32)
            parts = [_MODES[mode](tokens, positions.column()) for mode in pooling.modes]
            parts += [layer.op("ReduceMean", [0]) for layer in layers if self.encoder.layers]
            return self.graph.concat(*parts, np.ones((1, 1)), axis=1) * window.size.astype(np.float32)

        totals = self._by_window(pieces, width + len(self.encoder.layers) * self.encoder.dim + 1, pool)
        totals = totals.sum(0, keepdims=False)
        means = totals[:-1] / totals[-1:].at_least(1)
        sentence = means[:width]
        for number, step in enumerate(pooling.steps):
            if step == NORMALIZE:
                sentence = sentence.unit()
            else:
                weight, bias = network.dense[f"{number}.weight"], network.dense[f"{number}.bias"]
                sentence = _ACTIVATIONS[step](sentence @ weight.T + bias)
        both = self.graph.concat(sentence[: pooling.truncate_dim], means[width:])
        return _as_stored((totals[-1:] > 0).where(both, 0))

    def encoded(self, pieces: Value) -> tuple[Value, Value]:
        """``Transformer.encode``: each token's id, and its vector."""

        def with_ids(window: Value) -> Value:  # Float32 holds whole numbers up to 16 million.
            return self.graph.concat(window.astype(np.float32).column(), self._layers(window)[-1], axis=1)

        rows = self._by_window(pieces, 1 + self.encoder.dim, with_ids)
        return rows.op("Gather", 0, axis=1).astype(np.int64), _as_stored(rows.sliced(1, axis=1))

    def piece_names(self) -> np.ndarray:
        tokenizer = self.splitter.tokenizer
        ids = range(tokenizer.get_vocab_size())
        return np.array([tokenizer.id_to_token(piece) or f"[{piece}]" for piece in ids], object)

    def _by_window(self, pieces: Value, width: int, rows_of: Callable[[Value], Value]) -> Value:
        """The rows of each window, one under another. The windows are those of ``Splitter.windows``."""
        graph, splitter, settings = self.graph, self.splitter, self.splitter.tokenization
        limit, prompt_length = settings.limit or splitter.width, splitter.prompt_length
        pieces = graph.concat(splitter.pieces(settings.prompt), pieces)
        if settings.keeps_end:
            pieces = pieces[-prompt_length - limit :]
        prompt, own = pieces[:prompt_length], pieces[prompt_length : prompt_length + min(limit, TOKEN_LIMIT)]
        length = own.size
        count = (length + (splitter.width - 1)) // splitter.width

        def one(number: Value) -> Value:
            part = own[length * number // count : length * (number + 1) // count]
            return rows_of(graph.concat(splitter.before, prompt, part, splitter.after))

        return graph.join(count, graph.value(np.zeros((0, width), np.float32)), one)

    def _layers(self, window: Value) -> list[Value]:
        """``Network.run``, for one window."""
        ids = window[None]
        known = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
        for name, value in (known | {"position_ids": window.positions[None]}).items():
            if name in self.network.inputs:
                self.graph.scope.node.append(
                    helper.make_node("Identity", [value.name], [self._prefix + name])
                )
        self.graph.scope.node.extend(self._own.node)
        return [
            Value(self.graph, self._prefix + name, np.dtype(np.float32))[0] for name in self.network.outputs
        ]


def _as_stored(vectors: Value) -> Value:
    return vectors.at_least(-65504).at_most(65504).astype(np.float16).astype(np.float32)
