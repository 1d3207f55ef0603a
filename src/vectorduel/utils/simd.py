"""Raw pointers and vectors of eight float32 for Numba, which has neither. LLVM maps them to any CPU."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.extending import models, register_model

intrinsic: Any = extending.intrinsic  # Its type hints do not describe a call from compiled code.

LANES = 8
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    pass


_lanes = _Lanes("float32x8")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def aligned_zeros(*shape: int) -> np.ndarray:
    """Float32 zeros, placed so that no vector straddles two cache lines."""
    size = int(np.prod(shape))
    buffer = np.zeros(size + LANES, np.float32)
    skip = -buffer.ctypes.data // 4 % LANES
    return buffer[skip : skip + size].reshape(shape)


def _pointer_to(item: Any) -> Any:
    @intrinsic
    def pointer(_: Any, address: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            return builder.inttoptr(args[0], context.get_value_type(signature.return_type))

        return types.CPointer(item)(types.uintp), emit

    return pointer


float32_at = _pointer_to(types.float32)
float64_at = _pointer_to(types.float64)
int32_at = _pointer_to(types.int32)
int64_at = _pointer_to(types.int64)


def _vector_at(builder: Any, pointer: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(pointer, [index]), _VECTOR.as_pointer())


@intrinsic
def load(_: Any, pointer: Any, index: Any) -> Any:
    """``pointer[index : index + LANES]``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_vector_at(builder, *args), align=4)

    return _lanes(pointer, types.intp), emit


@intrinsic
def store(_: Any, pointer: Any, index: Any, vector: Any) -> Any:
    """``pointer[index : index + LANES] = vector``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _vector_at(builder, *args[:2]), align=4)

    return types.void(pointer, types.intp, _lanes), emit


@intrinsic
def add_scaled(_: Any, total: Any, factor: Any, vector: Any) -> Any:
    """``total + factor * vector``, for a scalar ``factor``."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        first = builder.insert_element(_VECTOR(ir.Undefined), args[1], ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        return builder.fadd(args[0], builder.fmul(spread, args[2], flags=["contract"]), flags=["contract"])

    return _lanes(_lanes, types.float32, _lanes), emit


@intrinsic
def add_product(_: Any, total: Any, left: Any, right: Any) -> Any:
    """``total + left * right``, lane by lane."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.fadd(args[0], builder.fmul(*args[1:], flags=["contract"]), flags=["contract"])

    return _lanes(_lanes, _lanes, _lanes), emit


@intrinsic
def zeros(_: Any) -> Any:
    return _lanes(), lambda *arguments: _VECTOR(None)


@intrinsic
def sum_of(_: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        total = args[0]
        for step in (4, 2, 1):
            partners = ir.VectorType(ir.IntType(32), LANES)([lane ^ step for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(total, total, partners))
        return builder.extract_element(total, ir.IntType(32)(0))

    return types.float32(_lanes), emit
