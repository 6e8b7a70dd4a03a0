"""A SIMD register of floats as a value in kernels, so that sums can stay in registers.

Numba vectorises loops over memory but cannot hold a tile of a matrix product in registers. Lanes
never mix, so results do not depend on their number. Each body is the plain-Python meaning, and
every index is flat.
"""

import math
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.extending import models, register_model
from numpy.typing import NDArray

from topoglot.kernels.intrinsics import instruction

LANES = 16 if binding.get_host_cpu_features().get("avx512f") else 8
PADDING = 16  # Rows that are read by lanes have a multiple of this length.

_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INT32 = ir.IntType(32)


class _LanesType(types.Type):
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _LanesType("lanes")


def padded(length: int, multiple: int = PADDING) -> int:
    return length + -length % multiple


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """An array that starts on a cache line; loads that straddle two lines take twice as long."""
    size = math.prod(shape)
    memory = np.zeros(size + PADDING, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def _pointer(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _VECTOR.as_pointer())


def _emit_spread(builder: Any, data: Any, index: Any) -> Any:
    value = builder.load(builder.gep(data, [index]))
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, LANES)(None))


def _emit_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    function = builder.module.declare_intrinsic(f"llvm.fmuladd.v{LANES}f32", (), kind)
    return builder.call(function, [a, b, c])


@instruction(_LANES, lambda b: _VECTOR(None))
def zero() -> Any:
    return np.zeros(LANES, np.float32)


@instruction(_LANES, lambda b, data, i: b.load(_pointer(b, data, i), align=4))
def load(array: Any, index: Any) -> Any:
    return array.reshape(-1)[index : index + LANES].copy()


@instruction(_LANES, _emit_spread)
def spread(array: Any, index: Any) -> Any:
    """One element in every lane."""
    return np.full(LANES, array.reshape(-1)[index])


@instruction(types.none, lambda b, data, i, v: b.store(v, _pointer(b, data, i), align=4))
def store(array: Any, index: Any, value: Any) -> None:
    array.reshape(-1)[index : index + LANES] = value


@instruction(_LANES, _emit_multiply_add)
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


@instruction(_LANES, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
def lesser(a: Any, b: Any) -> Any:
    return np.where(a < b, a, b)
