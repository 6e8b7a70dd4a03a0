"""Vector instructions on runs of sixteen float32, for mixing many components at once.

Indices count elements of the array they follow, whatever its type. Bodies give the plain meaning.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils

from topoglot.kernels.intrinsics import instruction
from topoglot.lm.layout import LANES, MAX_COMPONENTS

LN_10 = np.float32(np.log(10))

_FLOAT = ir.FloatType()
_VECTOR = ir.VectorType(_FLOAT, LANES)


def _pointer(builder: Any, data: Any, index: Any, kind: Any = _VECTOR) -> Any:
    return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())


def _load(builder: Any, data: Any, index: Any, kind: Any = _VECTOR) -> Any:
    return builder.load(_pointer(builder, data, index, kind), align=1)


def _emit_buffer(builder: Any) -> Any:
    vectors = cgutils.alloca_once(builder, _VECTOR, size=MAX_COMPONENTS // LANES)
    return builder.bitcast(vectors, _FLOAT.as_pointer())


def _emit_copy(builder: Any, target: Any, at: Any, source: Any, index: Any) -> None:
    builder.store(_load(builder, source, index), _pointer(builder, target, at), align=1)


def _emit_scale(builder: Any, target: Any, at: Any, source: Any, index: Any) -> None:
    product = builder.fmul(_load(builder, target, at), _load(builder, source, index))
    builder.store(product, _pointer(builder, target, at), align=1)


def _emit_override(builder: Any, target: Any, at: Any, source: Any, index: Any) -> None:
    new = _load(builder, source, index)
    given = builder.fcmp_ordered(">", new, _VECTOR([0.0] * LANES))
    chosen = builder.select(given, new, _load(builder, target, at))
    builder.store(chosen, _pointer(builder, target, at), align=1)


def _emit_dot(builder: Any, left: Any, at: Any, right: Any, index: Any) -> Any:
    sums = builder.fmul(_load(builder, left, at), _load(builder, right, index))
    for distance in (8, 4, 2, 1):
        partners = ir.VectorType(ir.IntType(32), LANES)([i ^ distance for i in range(LANES)])
        sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
    return builder.extract_element(sums, ir.IntType(32)(0))


def _floats(array: Any, index: Any, count: int = LANES) -> Any:
    return array.reshape(-1)[index:].view(np.uint8)[: 4 * count].view(np.float32)


@instruction(types.CPointer(types.float32), _emit_buffer)
def component_buffer() -> Any:
    """Room on the stack for one float32 per component."""
    return np.empty(MAX_COMPONENTS, np.float32)


@instruction(types.float32, lambda b, data, i: _load(b, data, i, _FLOAT))
def load_f32(array: Any, index: Any) -> Any:
    """Read the float32 that starts at element `index`."""
    return _floats(array, index, 1)[0]


@instruction(types.float32, lambda b, x: b.bitcast(b.trunc(x, ir.IntType(32)), _FLOAT))
def float_from_bits(value: Any) -> Any:
    """The float32 whose bits are the low half of `value`."""
    return np.uint32(int(value) & 0xFFFFFFFF).view(np.float32)


@instruction(types.none, _emit_copy)
def copy_lanes(target: Any, at: Any, source: Any, index: Any) -> None:
    _floats(target, at)[:] = _floats(source, index)


@instruction(types.none, _emit_scale)
def scale_lanes(target: Any, at: Any, source: Any, index: Any) -> None:
    _floats(target, at)[:] *= _floats(source, index)


@instruction(types.none, _emit_override)
def override_lanes(target: Any, at: Any, source: Any, index: Any) -> None:
    """Copy the positive values only."""
    new = _floats(source, index)
    np.copyto(_floats(target, at), new, where=new > 0)


@instruction(types.float32, _emit_dot)
def dot_lanes(left: Any, at: Any, right: Any, index: Any) -> Any:
    return _floats(left, at) @ _floats(right, index)
