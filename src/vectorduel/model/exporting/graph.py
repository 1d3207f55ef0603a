"""Building an ONNX graph with NumPy's notation."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from itertools import count
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from vectorduel.utils.errors import InputError

OPSET = 20
LARGEST_FILE = 2_000_000_000
"""Protocol Buffers end at 2 GiB."""
_DOMAINS = {"LabelEncoder": "ai.onnx.ml", "Tokenizer": "com.microsoft", "Unique": "com.microsoft"}
_END = 2**62


def cannot_export(what: str) -> InputError:
    return InputError(f"Cannot export {what}. Serve this model with 'vectorduel serve', or export another.")


def _operator(kind: str, dtype: Any = None, reflected: bool = False) -> Callable[["Value", Any], "Value"]:
    def apply(self: "Value", other: Any) -> "Value":
        operands = [self, self.graph.value(other, self.dtype)]
        return self.graph.op(kind, *(reversed(operands) if reflected else operands), dtype=dtype)

    return apply


@dataclass(eq=False)
class Value:
    """A tensor of a graph. Operators and indexing add nodes, and a constant operand takes its type."""

    graph: "Graph"
    name: str
    dtype: np.dtype

    __array_ufunc__ = None  # So an array on the left leaves the operation to this class.
    __add__ = __radd__ = _operator("Add")
    __mul__ = __rmul__ = _operator("Mul")
    __sub__, __rsub__ = _operator("Sub"), _operator("Sub", reflected=True)
    __truediv__, __rtruediv__ = _operator("Div"), _operator("Div", reflected=True)
    __floordiv__, __mod__, __matmul__ = _operator("Div"), _operator("Mod"), _operator("MatMul")
    __and__, __or__, __xor__ = _operator("And"), _operator("Or"), _operator("Xor")
    __gt__, __ge__ = _operator("Greater", bool), _operator("GreaterOrEqual", bool)
    __lt__, __le__ = _operator("Less", bool), _operator("LessOrEqual", bool)
    equals, at_least, at_most = _operator("Equal", bool), _operator("Max"), _operator("Min")
    bit_and, bit_xor = _operator("BitwiseAnd"), _operator("BitwiseXor")

    def op(self, kind: str, *others: Any, **attributes: Any) -> "Value":
        return self.graph.op(kind, self, *others, **attributes)

    def __invert__(self) -> "Value":
        return self.op("Not")

    def __abs__(self) -> "Value":
        return self.op("Abs")

    def __getitem__(self, index: Any) -> "Value":
        """Index the first axis by positions, a mask or a slice. ``None`` adds an axis."""
        if index is None:
            return self.op("Unsqueeze", [0])
        if isinstance(index, slice):
            return self.sliced(index.start or 0, _END if index.stop is None else index.stop)
        return self.op("Compress" if getattr(index, "dtype", None) == np.bool_ else "Gather", index, axis=0)

    def sliced(self, start: Any, stop: Any = _END, axis: int = 0, step: int = 1) -> "Value":
        bounds = (bound if isinstance(bound, Value) else [bound] for bound in (start, stop))
        return self.op("Slice", *bounds, [axis], [step])

    def astype(self, dtype: Any) -> "Value":
        return self if self.dtype == dtype else self.op("Cast", to=_onnx_type(dtype), dtype=dtype)

    def reshape(self, *shape: int) -> "Value":
        return self.op("Reshape", list(shape))

    def column(self) -> "Value":
        """NumPy's ``[..., None]``."""
        return self.op("Unsqueeze", [-1])

    def sum(self, axis: int = -1, keepdims: bool = True) -> "Value":
        return self.op("ReduceSum", [axis], keepdims=int(keepdims))

    def max(self, axis: int = -1, keepdims: bool = True) -> "Value":
        return self.op("ReduceMax", [axis], keepdims=int(keepdims))

    def argmax(self, keepdims: bool = True) -> "Value":
        return self.op("ArgMax", axis=1, keepdims=int(keepdims), dtype=np.int64)

    def cumsum(self, axis: int = 0, exclusive: bool = False) -> "Value":
        return self.astype(np.int64).op("CumSum", axis, exclusive=int(exclusive))

    def where(self, chosen: Any, other: Any) -> "Value":
        """``np.where(self, chosen, other)``."""
        dtype = next(side.dtype for side in (chosen, other) if hasattr(side, "dtype"))
        sides = [self.graph.value(side, dtype) for side in (chosen, other)]
        return self.op("Where", *sides, dtype=sides[0].dtype)

    def pick(self, table: np.ndarray) -> "Value":
        """``table[self]``."""
        return self.graph.value(table)[self]

    def find(self, keys: Iterable[Any], values: Iterable[int] | None = None, default: int = -1) -> "Value":
        """For each element, the value of its key: by default the key's position."""
        keys = keys.tolist() if isinstance(keys, np.ndarray) else list(keys)
        found = list(range(len(keys)) if values is None else map(int, values))
        if not keys:
            return self * 0 + default
        result = self.op("LabelEncoder", default_int64=default, dtype=np.int64)
        add, kinds = self.graph.scope.node[-1].attribute.add, onnx.AttributeProto  # ONNX's helper is slow.
        add(name="values_int64s", type=kinds.INTS, ints=found)
        if self.dtype == object:
            add(name="keys_strings", type=kinds.STRINGS, strings=list(map(str.encode, keys)))
        else:
            add(name="keys_int64s", type=kinds.INTS, ints=keys)
        return result

    def mapped(self, mapping: Mapping[Any, int], default: int = -1) -> "Value":
        return self.find(mapping.keys(), mapping.values(), default)

    def sums(self, groups: "Value", size: "Value", width: int | None = None) -> "Value":
        """For each of ``size`` groups, the sum of its elements, or of its rows of that ``width``."""
        if width:
            size, groups = self.graph.concat(size, [width]), groups.column().op("Expand", [1, width])
        return self.graph.full(size, 0, self.dtype).op("ScatterElements", groups, self, reduction="add")

    def unique(self) -> tuple["Value", "Value", "Value"]:
        """The distinct numbers, which of them each element is, and their counts. The numbers are under 2^24.

        ONNX Runtime's own operator takes only floats, and is several times faster than the standard one.
        """
        dtypes = [np.float32, np.int64, np.int64]
        distinct, inverse, counts = self.graph.ops("Unique", [self.astype(np.float32)], dtypes)
        return distinct.astype(np.int64), inverse, counts

    def unit(self) -> "Value":
        """Scaled to length 1 along the last axis. Zeros stay as they are."""
        return self / self.op("ReduceL2", [-1]).at_least(1e-30)

    def signed_root(self) -> "Value":
        return self.op("Sign") * abs(self).op("Sqrt")

    @cached_property
    def size(self) -> "Value":
        """The length of the first axis, as a tensor of one element."""
        return self.op("Shape", end=1, dtype=np.int64)

    @cached_property
    def positions(self) -> "Value":
        return self.size.range()

    def range(self) -> "Value":
        return self.graph.op("Range", 0, self.reshape(), 1)

    def previous(self) -> "Value":
        """Each element's predecessor. That of the first is the last."""
        return self.graph.concat(self[-1:], self[:-1])

    def following(self) -> "Value":
        return self.graph.concat(self[1:], self[:1])

    def spans(self, lengths: "Value") -> tuple["Value", "Value"]:
        """Of spans with these starts and ``lengths``: all their positions, and which span each is from."""
        ends = self.graph.concat([0], lengths).cumsum()
        total, ones = ends[-1:], self.graph.full(ends.size, 1)
        span = ones.sums(ends, total + 1).cumsum()[:-1] - 1
        return total.range() + (self - ends[:-1])[span], span


class Graph:
    """An ONNX model under construction. Its constants are shared by all its branches and loops."""

    def __init__(self) -> None:
        versions = {"": OPSET, "ai.onnx.ml": 2, "com.microsoft": 1}
        opsets = [helper.make_opsetid(*version) for version in versions.items()]
        self.model = helper.make_model(onnx.GraphProto(name="model"), opset_imports=opsets, ir_version=9)
        self.scope = self.model.graph
        """The graph, branch or loop body that new nodes go to."""
        self._numbers, self._bytes = count(), 0
        self._constants: dict[Any, Value] = {}

    def input(self, name: str, dtype: Any, shape: Sequence[int | str]) -> Value:
        self.model.graph.input.append(helper.make_tensor_value_info(name, _onnx_type(dtype), shape))
        return Value(self, name, np.dtype(dtype))

    def output(self, name: str, value: Value, shape: Sequence[int | str] | None = None) -> None:
        self.scope.node.append(helper.make_node("Identity", [value.name], [name]))
        self.scope.output.append(helper.make_tensor_value_info(name, _onnx_type(value.dtype), shape))

    def value(self, given: Any, dtype: Any = None) -> Value:
        """A value as it is, or else a constant. Without a ``dtype``, a list is int64."""
        if isinstance(given, Value):
            return given
        array = np.asarray(given, np.int64 if dtype is None and isinstance(given, list) else dtype)
        content = repr(array.tolist()).encode() if array.dtype == object else np.ascontiguousarray(array).data
        if (key := (array.dtype, array.shape, blake2b(content).digest())) not in self._constants:
            self.reserve(array.nbytes)
            self._constants[key] = constant = self._new(array.dtype)
            self.model.graph.initializer.append(numpy_helper.from_array(array, constant.name))
        return self._constants[key]

    def reserve(self, size: int) -> None:
        """Count bytes of weights, before they are copied."""
        self._bytes += size
        if self._bytes > LARGEST_FILE:
            raise cannot_export(f"over {LARGEST_FILE / 1e9:g} GB of weights, the limit of an ONNX file")

    def op(self, kind: str, *inputs: Any, dtype: Any = None, **attributes: Any) -> Value:
        """Add a node with one output, which by default has the type of the first input."""
        return self.ops(kind, inputs, [dtype or self.value(inputs[0]).dtype], **attributes)[0]

    def ops(self, kind: str, inputs: Sequence[Any], dtypes: Sequence[Any], **attributes: Any) -> list[Value]:
        names = ["" if given is None else self.value(given).name for given in inputs]
        outputs = [self._new(dtype) for dtype in dtypes]
        results = [output.name for output in outputs]
        self.scope.node.append(
            helper.make_node(kind, names, results, domain=_DOMAINS.get(kind), **attributes)
        )
        return outputs

    def concat(self, *parts: Any, axis: int = 0) -> Value:
        dtype = next(part.dtype for part in parts if isinstance(part, Value))
        values = [self.value(part, dtype) for part in parts]
        return self.op("Concat", *values, axis=axis) if values[1:] else values[0]

    def full(self, shape: Value, fill: float, dtype: Any = np.int64) -> Value:
        return shape.op(
            "ConstantOfShape", value=numpy_helper.from_array(np.full(1, fill, dtype)), dtype=dtype
        )

    def choose(self, condition: Value, then: Callable[[], Value], otherwise: Callable[[], Value]) -> Value:
        """An ``If``, which runs only the branch that it needs."""
        first, (result,) = self._body([], lambda: [then()])
        second, _ = self._body([], lambda: [otherwise()])
        return condition.op("If", then_branch=first, else_branch=second, dtype=result.dtype)

    def stack(self, times: Value, body: Callable[[Value], Sequence[Value]]) -> list[Value]:
        """A ``Loop`` that stacks each result of ``body(0)``, ``body(1)`` and so on."""
        turn, going = self._new(np.int64), self._new(bool)
        graph, results = self._body([(turn, []), (going, [])], lambda: [going, *body(turn)])
        return self.ops("Loop", [times.reshape(), None], [one.dtype for one in results[1:]], body=graph)

    def join(self, times: Value, first: Value, body: Callable[[Value], Value]) -> Value:
        """A ``Loop`` that appends the rows of ``body(0)``, ``body(1)`` and so on to ``first``."""
        turn, going, rows = self._new(np.int64), self._new(bool), self._new(first.dtype)
        graph, _ = self._body(
            [(turn, []), (going, []), (rows, None)], lambda: [going, self.concat(rows, body(turn))]
        )
        return self.op("Loop", times.reshape(), None, first, body=graph, dtype=first.dtype)

    def _body(
        self, inputs: Sequence[tuple[Value, list[int] | None]], build: Callable[[], list[Value]]
    ) -> tuple[onnx.GraphProto, list[Value]]:
        outer, self.scope = self.scope, onnx.GraphProto(name=f"body{next(self._numbers)}")
        for value, shape in inputs:
            self.scope.input.append(helper.make_tensor_value_info(value.name, _onnx_type(value.dtype), shape))
        for result in (results := build()):
            self.output(self._new(result.dtype).name, result)
        body, self.scope = self.scope, outer
        return body, results

    def _new(self, dtype: Any) -> Value:
        return Value(self, f"/{next(self._numbers)}", np.dtype(dtype))


def _onnx_type(dtype: Any) -> int:
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
