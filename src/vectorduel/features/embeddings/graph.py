"""The ONNX graph of a transformer, built from its weights.

It takes ``input_ids`` for windows of one length, so it needs no mask, and gives the upper layers' outputs.
Between attentions, the tokens of all windows are the rows of one matrix.

In int8, each token has its own scale and sums are exact integers, so a window's result does not depend on
its batch. ONNX Runtime's own dynamic quantisation has one scale for a whole batch.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from vectorduel.features.embeddings.families import Weights
from vectorduel.features.embeddings.transformer import open_session
from vectorduel.features.embeddings.windows import Splitter

VERSION = 2
"""Part of a converted folder's name. Raise it when the graph's numbers change."""

_FUSED = "com.microsoft"
_LARGEST_SINGLE_FILE = 1_800_000_000  # Protocol Buffers end at 2 GB.
_PROBE_WINDOWS = 12
_LEAST_GELU = -0.17
_GELU_ZERO = 16
"""The byte that stands for 0 after GELU, whose values are hardly ever negative."""


def upper_layers(depth: int) -> list[int]:
    """The upper half, counted from 1."""
    return list(range(depth // 2 + 1, depth + 1))


def int8_columns(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Whole numbers, and a scale for each column, whose product is close to ``matrix``.

    An x86 processor without VNNI adds the products of two neighbours in a column in 16 bits, and saturates.
    With bytes up to 255 that cannot happen while neighbours sum to at most 128, so all processors agree.
    """
    largest = np.maximum(np.abs(matrix).max(axis=0), np.abs(matrix[1:] + matrix[:-1]).max(axis=0))
    scales = np.maximum(largest / 127, 1e-12).astype(np.float32)
    return np.rint(matrix / scales).astype(np.int8), scales


def write_graph(weights: Weights, splitter: Splitter, int8: bool, target: Path) -> None:
    window, words = splitter.tokenization.window, weights.words()
    builder = _Builder(weights, _dampers(weights, words, splitter) if int8 else None)
    states = builder.encoder(words, window)
    outputs = [
        builder.op("Reshape", states[number - 1], builder.by_window, name=f"layer{number}")
        for number in upper_layers(weights.depth)
    ]
    builder.save(outputs, target)


def _dampers(weights: Weights, words: np.ndarray, splitter: Splitter) -> dict[str, np.ndarray]:
    """For each layer norm, what its columns are divided by before they are rounded to bytes.

    A few columns are many times larger than the rest, whatever the text, and would take a token's whole
    range. A float32 run on arbitrary words finds them, and the next weights are multiplied to make up for it.
    The factors are powers of two, so that the last bits of that run hardly ever count.
    """
    arbitrary = np.linspace(0, len(words) - 1, _PROBE_WINDOWS * min(14, splitter.width), dtype=np.int64)
    parts = arbitrary.reshape(-1, _PROBE_WINDOWS).T.tolist()
    ids = np.array([splitter.before + part + splitter.after for part in parts])
    builder = _Builder(weights, None)
    builder.encoder(words[ids.ravel()], ids.shape[1])
    with tempfile.TemporaryDirectory() as folder:
        builder.save(builder.norms, Path(folder, "model.onnx"))
        positions = np.arange(ids.size, dtype=np.int64).reshape(ids.shape)
        outputs = open_session(Path(folder, "model.onnx")).run(builder.norms, {"input_ids": positions})
    dampers = {}
    for name, output in zip(builder.norms, outputs, strict=True):
        largest = np.abs(output).max(axis=0)
        excess = np.maximum(1, largest / np.median(largest))
        dampers[name] = 2 ** np.rint(0.75 * np.log2(excess))
    return dampers


class _Builder:
    """With ``dampers`` it builds in int8, and without them in float32."""

    def __init__(self, weights: Weights, dampers: dict[str, np.ndarray] | None) -> None:
        self.weights, self.dampers, self.int8 = weights, dampers or {}, dampers is not None
        self.norms: list[str] = []
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        self.model = helper.make_model(onnx.GraphProto(name="encoder"), opset_imports=opsets, ir_version=8)
        self.size = 0
        self.width = len(weights.pair("embeddings.LayerNorm")[0])
        shape = self.op("Shape", "input_ids")
        self.length = self.op("Gather", shape, [1])
        self.by_window = self.op("Concat", shape, [-1], axis=0)

    def op(self, kind: str, *inputs: Any, name: str = "", **attributes: Any) -> str:
        """Add a node, and return the name of its output. An input is such a name, or a constant."""
        name = name or f"{kind}{len(self.model.graph.node)}"
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.model.graph.node.append(helper.make_node(kind, names, [name], **attributes))
        return name

    def constant(self, value: Any) -> str:
        array = np.asarray(value, np.int64 if isinstance(value, int | list) else None)
        name = f"constant{len(self.model.graph.initializer)}"
        self.model.graph.initializer.append(numpy_helper.from_array(array, name))
        self.size += array.nbytes
        return name

    def encoder(self, words: np.ndarray, window: int) -> list[str]:
        """The output of each layer."""
        states, bias = [self.embeddings(words, window)], self.distance_bias(window)
        for number in range(self.weights.depth):
            states.append(self.layer(f"{self.weights.family.layer}.{number}", states[-1], bias))
        return states[1:]

    def embeddings(self, table: np.ndarray, window: int) -> str:
        if self.int8:
            scales = np.maximum(np.abs(table).max(axis=1, keepdims=True) / 127, np.float32(1e-12))
            whole = self.op("Gather", np.rint(table / scales).astype(np.int8), "input_ids")
            words = self.op(
                "Mul", self.op("Cast", whole, to=TensorProto.FLOAT), self.op("Gather", scales, "input_ids")
            )
        else:
            words = self.op("Gather", table, "input_ids")
        positions = self.op("Slice", self.weights.positions(window), [0], self.length)
        rows = self.op("Reshape", self.op("Add", words, positions), [-1, self.width])
        return self.norm("embeddings.LayerNorm", rows)

    def distance_bias(self, window: int) -> str:
        """The name of a (1, head, query, key) addition to attention, or ONNX's "" for none."""
        table = self.weights.distance_bias(window)
        if table is None:
            return ""
        positions = self.op("Range", 0, self.op("Squeeze", self.length), 1)
        distances = self.op("Sub", positions, self.op("Unsqueeze", positions, [1]))
        return self.op("Gather", table[None], self.op("Add", distances, window - 1), axis=2)

    def layer(self, name: str, hidden: str, distance_bias: str) -> str:
        family = self.weights.family
        attended = self.attention(name, hidden, distance_bias)
        weight, bias = self.weights.pair(f"{name}.{family.attention_out}")
        added = self.op("Add", self.op("Add", self.product(attended, weight), bias), hidden)
        hidden = self.norm(f"{name}.{family.attention_norm}", added)

        weight, bias = self.weights.pair(f"{name}.{family.up}")
        # The bias has two axes, or ONNX Runtime would fuse it with the activation, which is slower.
        wide = self.op("Add", self.product(hidden, weight), bias[None])
        wide = self.op(self.weights.activation, wide, domain=_FUSED)
        weight, bias = self.weights.pair(f"{name}.{family.down}")
        added = self.op("Add", self.op("Add", self.product(wide, weight, after_gelu=True), bias), hidden)
        return self.norm(f"{name}.{family.output_norm}", added)

    def attention(self, name: str, hidden: str, distance_bias: str) -> str:
        pairs = [self.weights.pair(f"{name}.{part}") for part in self.weights.family.query_key_value]
        joined = self.product(hidden, np.vstack([weight for weight, _ in pairs]))
        joined = self.op("Reshape", joined, self.by_window)
        parts = [f"{joined}.{part}" for part in ("query", "key", "value")]
        self.model.graph.node.append(helper.make_node("Split", [joined], parts, axis=2))
        bias = np.concatenate([bias for _, bias in pairs])
        attended = self.op(
            "MultiHeadAttention", *parts, bias, "", distance_bias, num_heads=self.weights.heads, domain=_FUSED
        )
        return self.op("Reshape", attended, [-1, self.width])

    def norm(self, name: str, rows: str) -> str:
        self.norms.append(name)
        pair = self.weights.pair(name)
        return self.op("LayerNormalization", rows, *pair, name=name, epsilon=self.weights.epsilon)

    def product(self, rows: str, weight: np.ndarray, after_gelu: bool = False) -> str:
        """``rows @ weight.T``."""
        if not self.int8:
            return self.op("MatMul", rows, weight.T)
        if rows in self.dampers:
            rows, weight = self.op("Mul", rows, 1 / self.dampers[rows]), weight * self.dampers[rows]
        if after_gelu:
            zero, steps, least = _GELU_ZERO, 255 - _GELU_ZERO, -_LEAST_GELU / _GELU_ZERO
            largest = self.op("ReduceMax", rows, axes=[1])
        else:
            zero, steps, least = 128, 127, 1e-12
            largest = self.op("ReduceMax", self.op("Abs", rows), axes=[1])
        scales = self.op("Max", self.op("Mul", largest, np.float32(1 / steps)), np.float32(least))
        listed, one = self.op("Reshape", scales, [-1]), np.float32(1)
        zeros = self.op("Expand", np.uint8(zero), self.op("Shape", listed))
        whole = self.op("QuantizeLinear", rows, listed, zeros, axis=0)
        columns, column_scales = int8_columns(weight.T)
        sums = self.op(
            "MatMulIntegerToFloat", whole, columns, one, column_scales, np.uint8(zero), domain=_FUSED
        )
        return self.op("Mul", sums, scales)

    def save(self, outputs: list[str], target: Path) -> None:
        graph, axes = self.model.graph, ["window", "token"]
        graph.input.append(helper.make_tensor_value_info("input_ids", TensorProto.INT64, axes))
        for name in outputs:
            graph.output.append(helper.make_tensor_value_info(name, TensorProto.FLOAT, None))
        apart = self.size > _LARGEST_SINGLE_FILE
        onnx.save(self.model, target, save_as_external_data=apart, location=f"{target.name}_data")
