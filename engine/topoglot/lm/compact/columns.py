"""Columns of integers that take only the bits that they need.

Several columns share an array of bytes, a row after another. A value is stored as its distance
above a straight line, which is level unless the column holds ascending offsets.
"""

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from llvmlite import ir
from numba import types
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.jit import inline, kernel
from topoglot.kernels.intrinsics import instruction, load_u64, store_u64, to_int
from topoglot.lm.arena import Arena, chunks

# Kernels find a column through this many numbers. `ADDRESS` and `STRIDE` count bits.
ADDRESS, STRIDE, MASK, BASE, SLOPE = range(5)
COLUMN_FIELDS = 5
SPARE_ROWS = 16  # This many rows may be read past the last.

_SLOPE_BITS = 20  # A slope is a multiple of 2**-20.
_MAX_WIDTH = 33
_INT64 = ir.IntType(64)


class Coding(NamedTuple):
    """How a column is stored: its bits, and the line that its values are measured from."""

    width: int
    base: int
    slope: int


def pack(
    columns: Sequence[NDArray[np.integer]], arena: Arena, offsets: int | None = None
) -> tuple[NDArray[np.uint8], list[Coding]]:
    """Pack columns side by side. The one at position `offsets` ascends from 0.

    There are as many rows as the longest column has.
    """
    codings = [_coding(values, index == offsets) for index, values in enumerate(columns)]
    widths = np.array([coding.width for coding in codings])
    rows, stride = max(map(len, columns)), int(widths.sum())
    out = arena.zeros(_size(rows, stride), np.uint8)

    def pack_chunk(chunk: slice) -> None:
        stored = np.zeros((len(columns), chunk.stop - chunk.start), np.int64)
        for row, values, coding in zip(stored, columns, codings, strict=True):
            distances = _above_line(values, chunk, coding.slope)
            np.subtract(distances, coding.base, out=row[: len(distances)], dtype=np.int64)
        start, stop = chunk.start * stride // 8, -(-chunk.stop * stride // 8)
        packed = np.empty(stop - start + 8, np.uint8)  # The kernel writes past the last row.
        _pack(stored, widths, packed)
        out[start:stop] = packed[:-8]

    runtime.parallel_map(pack_chunk, chunks(rows))
    return out, codings


def describe(packed: NDArray[np.uint8], rows: int, codings: Sequence[Coding]) -> list[int]:
    """Return the numbers through which kernels find each column. They hold `packed`'s address."""
    stride = sum(coding.width for coding in codings)
    arrayfile.require(rows >= 0 and all(0 <= coding.width <= _MAX_WIDTH for coding in codings))
    arrayfile.require_array(packed, np.uint8, (_size(rows, stride),))
    fields, address = [], 8 * packed.ctypes.data
    for width, base, slope in codings:
        fields += [address, stride, (1 << width) - 1, base, slope]
        address += width
    return fields


def _size(rows: int, stride: int) -> int:
    return (rows + SPARE_ROWS) * stride // 8 + 16


def _above_line(values: NDArray[Any], chunk: slice, slope: int) -> NDArray[Any]:
    own = values[chunk]
    return own - ((np.arange(len(own)) + chunk.start) * slope >> _SLOPE_BITS) if slope else own


def _coding(values: NDArray[Any], ascending: bool) -> Coding:
    if not len(values):
        return Coding(0, 0, 0)
    slope = (int(values[-1]) << _SLOPE_BITS) // len(values) if ascending else 0
    pieces = (_above_line(values, chunk, slope) for chunk in chunks(len(values)))
    lows, highs = zip(*((int(piece.min()), int(piece.max())) for piece in pieces), strict=True)
    return Coding((max(highs) - min(lows)).bit_length(), min(lows), slope)


@kernel
def _pack(values: NDArray[np.int64], widths: NDArray[np.int64], out: NDArray[np.uint8]) -> None:
    waiting = filled = at = 0
    for row in range(values.shape[1]):
        for column in range(len(widths)):
            waiting |= values[column, row] << filled
            filled += widths[column]
            store_u64(out, at, waiting)
            at, waiting, filled = at + (filled >> 3), waiting >> (filled & -8), filled & 7


@instruction(types.int64, lambda b, at: b.load(b.inttoptr(at, _INT64.as_pointer()), align=1))
def read_at(address: Any) -> int:
    """Read the eight bytes at an address, which may be in any of a model's mapped files."""
    return int.from_bytes(ctypes.string_at(int(address), 8), "little", signed=True)


@inline
def number_at(index: NDArray[np.uint8], position: int) -> int:
    """Read one of the 64-bit numbers of a compact model's index."""
    return to_int(load_u64(index, 8 * position))


@inline
def bit_address(index: NDArray[np.uint8], column: int, row: int) -> int:
    return number_at(index, column + ADDRESS) + row * number_at(index, column + STRIDE)


@inline
def value_at(index: NDArray[np.uint8], column: int, row: int) -> int:
    """Read a level column, whose numbers start at position `column` of `index`."""
    bit = bit_address(index, column, row)
    stored = read_at(bit >> 3) >> (bit & 7) & number_at(index, column + MASK)
    return stored + number_at(index, column + BASE)


@inline
def run_at(index: NDArray[np.uint8], column: int, row: int, limit: int) -> tuple[int, int]:
    """Read two neighbours in a column of offsets. Even in a damaged one they stay in `limit`."""
    slope = number_at(index, column + SLOPE)
    start = value_at(index, column, row) + (row * slope >> _SLOPE_BITS)
    stop = value_at(index, column, row + 1) + ((row + 1) * slope >> _SLOPE_BITS)
    return min(max(start, 0), limit), min(max(stop, 0), limit)
