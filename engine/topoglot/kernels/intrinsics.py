"""Single machine instructions that Numba does not expose. Each body is the plain-Python meaning."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin as lower
from numba.extending import type_callable

F = TypeVar("F", bound=Callable[..., Any])

# A cast that type checkers see as giving an `int`, which is what it means inside a kernel.
i64: Callable[[Any], int] = np.int64  # type: ignore[assignment]

# 2^64 over the golden ratio, signed. A product with it spreads a key over the high bits.
SPREAD = i64(-0x61C8864680B583EB)

_BYTE_POINTER = ir.IntType(8).as_pointer()
_INT32 = ir.IntType(32)
_INT64 = ir.IntType(64)


def instruction(result: Any, emit: Callable[..., Any]) -> Callable[[F], F]:
    """In kernels, replace calls of the decorated function by `emit(builder, *arguments)`.

    Arrays arrive as pointers to their data, integers as 64 bits and floats as they are.
    """

    def register(function: F) -> F:
        count = function.__code__.co_argcount
        type_callable(function)(lambda context: wraps(function)(lambda *arguments: result))

        @lower(function, *[types.Any] * count)
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            arguments = []
            for kind, value in zip(signature.args, values, strict=True):
                if isinstance(kind, types.Array):
                    value = context.make_array(kind)(context, builder, value).data
                elif isinstance(kind, types.Integer):
                    value = context.cast(builder, value, kind, types.int64)
                arguments.append(value)
            emitted = emit(builder, *arguments)
            return context.get_dummy_value() if result is types.none else emitted

        return function

    return register


def _emit_prefetch(builder: Any, data: Any, index: Any) -> None:
    kind = ir.FunctionType(ir.VoidType(), [_BYTE_POINTER, _INT32, _INT32, _INT32])
    function = builder.module.declare_intrinsic("llvm.prefetch", [_BYTE_POINTER], kind)
    address = builder.bitcast(builder.gep(data, [index]), _BYTE_POINTER)
    builder.call(function, [address, _INT32(0), _INT32(3), _INT32(1)])


def _word_pointer(builder: Any, data: Any, index: Any) -> Any:
    return builder.bitcast(builder.gep(data, [index]), _INT64.as_pointer())


def _emit_multiply_high(builder: Any, a: Any, b: Any) -> Any:
    wide = ir.IntType(128)
    product = builder.mul(builder.zext(a, wide), builder.zext(b, wide))
    return builder.trunc(builder.lshr(product, wide(64)), _INT64)


def _bits(value: Any) -> int:
    return int(value) & (2**64 - 1)


@instruction(types.none, _emit_prefetch)
def prefetch(array: Any, index: Any) -> None:
    """Start loading flat element `index` into the cache. Any index is safe."""


@instruction(types.uint64, lambda b, data, i: b.load(_word_pointer(b, data, i), align=1))
def load_u64(array: Any, index: Any) -> Any:
    """Read the eight bytes that start at flat element `index`. The caller leaves room for them."""
    return array.reshape(-1)[index:].view(np.uint8)[:8].view(np.uint64)[0]


@instruction(types.none, lambda b, data, i, v: b.store(v, _word_pointer(b, data, i), align=1))
def store_u64(array: Any, index: Any, value: Any) -> None:
    """Write eight bytes from flat element `index` on. The caller leaves room for them."""
    array.reshape(-1)[index:].view(np.uint8)[:8].view(np.uint64)[0] = _bits(value)


@instruction(types.int64, lambda b, x: b.cttz(x, ir.IntType(1)(0)))
def trailing_zeros(value: Any) -> int:
    """The position of the lowest set bit of 64, or 64."""
    return (_bits(value) & -_bits(value)).bit_length() - 1 if value else 64


@instruction(types.int64, lambda b, x: b.ctlz(x, ir.IntType(1)(0)))
def leading_zeros(value: Any) -> int:
    """The number of clear bits above the highest set bit of 64."""
    return 64 - _bits(value).bit_length()


@instruction(types.int64, _emit_multiply_high)
def multiply_high(a: Any, b: Any) -> int:
    """The top half of the unsigned 128-bit product: maps a hash `a` onto `range(b)`."""
    return _bits(a) * _bits(b) >> 64


@instruction(types.int64, lambda b, x: x)
def to_int(value: Any) -> int:
    """Any integer as a signed 64-bit one. Numba's `int` leaves an unsigned one unsigned."""
    return i64((_bits(value) ^ 2**63) - 2**63)
