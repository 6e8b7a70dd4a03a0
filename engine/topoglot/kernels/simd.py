"""Vector instructions on float32, for use inside kernels.

Numba vectorises simple loops, but it cannot keep a tile of a matrix product in registers or read
floats out of an array of bytes. Some functions here work on a *register*, whose size depends on the
processor; its elements never mix, so results do not depend on that size. The others work on a
*line* of sixteen floats in memory on every processor, so that `dot_line` adds in one fixed order.

An index is flat and counts elements of the array before it, whatever their type. Each function's
body gives its meaning in plain Python, and runs when compilation is turned off.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.extending import models, register_model
from numpy.typing import NDArray

from topoglot.kernels.intrinsics import instruction

REGISTER_FLOATS = 16 if binding.get_host_cpu_features().get("avx512f") else 8
LINE_FLOATS = 16  # This fills a cache line. Rows that are read as vectors are padded to a multiple.

_FLOAT, _INT32 = ir.FloatType(), ir.IntType(32)
_VECTOR, _LINE = ir.VectorType(_FLOAT, REGISTER_FLOATS), ir.VectorType(_FLOAT, LINE_FLOATS)


class _RegisterType(types.Type):
    pass


@register_model(_RegisterType)
class _RegisterModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_REGISTER = _RegisterType("register")


def padded(length: int, multiple: int = LINE_FLOATS) -> int:
    """Round `length` up to a multiple."""
    return length + -length % multiple


def aligned_zeros(*shape: int) -> NDArray[np.float32]:
    """Make an array that starts on a cache line. Loads that straddle two take twice as long."""
    size = math.prod(shape)
    memory = np.zeros(size + LINE_FLOATS, np.float32)
    start = -memory.ctypes.data % 64 // 4
    return memory[start : start + size].reshape(shape)


def stack_buffer(size: int) -> Callable[[], Any]:
    """Make a function that gives a kernel room for `size` floats (whole lines) on its stack."""

    def emit(builder: Any) -> Any:
        lines = cgutils.alloca_once(builder, _LINE, size=size // LINE_FLOATS)
        return builder.bitcast(lines, _FLOAT.as_pointer())

    return instruction(types.CPointer(types.float32), emit)(lambda: np.empty(size, np.float32))


def _floats(array: Any, index: Any, count: int = LINE_FLOATS) -> Any:
    return array.reshape(-1)[index:].view(np.uint8)[: 4 * count].view(np.float32)


def _emit_load(builder: Any, data: Any, index: Any, kind: Any = _VECTOR) -> Any:
    return builder.load(builder.bitcast(builder.gep(data, [index]), kind.as_pointer()), align=1)


def _emit_store(builder: Any, data: Any, index: Any, value: Any) -> None:
    pointer = builder.bitcast(builder.gep(data, [index]), value.type.as_pointer())
    builder.store(value, pointer, align=1)


def _emit_spread(builder: Any, data: Any, index: Any) -> Any:
    value = builder.load(builder.gep(data, [index]))
    first = builder.insert_element(_VECTOR(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(first, first, ir.VectorType(_INT32, REGISTER_FLOATS)(None))


def _emit_multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
    function = builder.module.declare_intrinsic(f"llvm.fmuladd.v{REGISTER_FLOATS}f32", (), kind)
    return builder.call(function, [a, b, c])


def _emit_dot(builder: Any, left: Any, at: Any, right: Any, index: Any) -> Any:
    lines = _emit_load(builder, left, at, _LINE), _emit_load(builder, right, index, _LINE)
    sums = builder.fmul(*lines)
    for distance in (8, 4, 2, 1):
        partners = ir.VectorType(_INT32, LINE_FLOATS)([i ^ distance for i in range(LINE_FLOATS)])
        sums = builder.fadd(sums, builder.shuffle_vector(sums, sums, partners))
    return builder.extract_element(sums, _INT32(0))


def _line_update(combine: Callable[[Any, Any, Any], Any]) -> Any:
    """Define an instruction that replaces a line by `combine(builder, that line, another)`."""

    def emit(builder: Any, target: Any, at: Any, source: Any, index: Any) -> None:
        lines = _emit_load(builder, target, at, _LINE), _emit_load(builder, source, index, _LINE)
        _emit_store(builder, target, at, combine(builder, *lines))

    return instruction(types.none, emit)


@instruction(types.float32, lambda b, data, i: _emit_load(b, data, i, _FLOAT))
def load_f32(array: Any, index: Any) -> Any:
    """Read the one float that starts at element `index`."""
    return _floats(array, index, 1)[0]


@instruction(types.float32, lambda b, x: b.bitcast(b.trunc(x, _INT32), _FLOAT))
def float_from_bits(value: Any) -> Any:
    """Return the float whose bits are the low half of `value`."""
    return np.uint32(int(value) & 0xFFFFFFFF).view(np.float32)


@instruction(_REGISTER, lambda b: _VECTOR(None))
def zero() -> Any:
    return np.zeros(REGISTER_FLOATS, np.float32)


@instruction(_REGISTER, _emit_load)
def load(array: Any, index: Any) -> Any:
    return _floats(array, index, REGISTER_FLOATS).copy()


@instruction(_REGISTER, _emit_spread)
def spread(array: Any, index: Any) -> Any:
    """Fill a register with copies of one element."""
    return np.full(REGISTER_FLOATS, array.reshape(-1)[index])


@instruction(types.none, _emit_store)
def store(array: Any, index: Any, value: Any) -> None:
    _floats(array, index, REGISTER_FLOATS)[:] = value


@instruction(_REGISTER, _emit_multiply_add)
def multiply_add(a: Any, b: Any, c: Any) -> Any:
    return a * b + c


@instruction(_REGISTER, lambda b, x, y: b.select(b.fcmp_ordered("<", x, y), x, y))
def lesser(a: Any, b: Any) -> Any:
    return np.where(a < b, a, b)


@_line_update(lambda b, old, new: new)
def copy_line(target: Any, at: Any, source: Any, index: Any) -> None:
    _floats(target, at)[:] = _floats(source, index)


@_line_update(lambda b, old, new: b.fmul(old, new))
def scale_line(target: Any, at: Any, source: Any, index: Any) -> None:
    _floats(target, at)[:] *= _floats(source, index)


@_line_update(lambda b, old, new: b.select(b.fcmp_ordered(">", new, _LINE(None)), new, old))
def override_line(target: Any, at: Any, source: Any, index: Any) -> None:
    """Copy only the positive values of the source's line."""
    new = _floats(source, index)
    np.copyto(_floats(target, at), new, where=new > 0)


@instruction(types.float32, _emit_dot)
def dot_line(left: Any, at: Any, right: Any, index: Any) -> Any:
    return _floats(left, at) @ _floats(right, index)
