"""Kernels that parse and print the lines of one section."""

import math

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel, subroutine
from topoglot.kernels.intrinsics import load_u64, store_u64
from topoglot.text.decimals import parse_decimal

Bytes = NDArray[np.uint8]

NUMBER_BYTES = 11  # The most that a printed number takes: -999.123456
LEAST_LOG10 = -999.0

_TAB, _LF, _CR, _SPACE, _MINUS, _POINT, _ZERO = b"\t\n\r -.0"
_MINUS_INF = np.uint64(int.from_bytes(b"-inf", "little"))
_THREE_DIGITS = np.array([int.from_bytes(b"%03d" % n, "little") for n in range(1000)], np.uint64)


@inline
def _is_blank(byte: int) -> bool:
    return (byte == _SPACE) | (byte == _TAB) | (byte == _CR)


@inline
def _skip_blanks(text: Bytes, at: int) -> int:
    while _is_blank(text[np.uint64(at)]):
        at += 1
    return at


@inline
def _field_end(text: Bytes, at: int) -> int:
    while text[np.uint64(at)] > _SPACE or not (text[at] == _LF or _is_blank(text[at])):
        at += 1
    return at


@subroutine
def _parse_number(text: Bytes, at: int, end: int) -> float:
    """Return the decimal number in `text[at:end]`, or NaN."""
    if (
        end - at == 4
        and (load_u64(text, at) | np.uint64(0x20202000)) & np.uint64(2**32 - 1) == _MINUS_INF
    ):
        return LEAST_LOG10
    value = parse_decimal(text, at, end)
    return max(value, LEAST_LOG10) if value < -LEAST_LOG10 else math.nan


@kernel
def parse_lines(
    text: Bytes, size: int, order: int, values: NDArray[np.float32], edges: NDArray[np.int64]
) -> tuple[int, int]:
    """Write each line's probability and backoff to a column of `values`, and its words' spans.

    `text[:size]` ends in a newline. Returns the number of n-grams and where the first bad line
    starts, or -1.
    """
    rows = at = 0
    while at < size:
        line = at = _skip_blanks(text, at)
        if text[at] != _LF:
            values[1, rows] = 0
            for field in range(order + 2):
                end = _field_end(text, at)
                if end == at:
                    if field <= order:
                        return rows, line
                elif 1 <= field <= order:
                    edge = np.uint64(2 * (rows * order + field - 1))
                    edges[edge], edges[edge + np.uint64(1)] = at, end
                else:
                    values[min(field, 1), rows] = _parse_number(text, at, end)
                at = _skip_blanks(text, end)
            if text[at] != _LF or math.isnan(values[0, rows] + values[1, rows]):
                return rows, line
            rows += 1
        at += 1
    return rows, -1


@inline
def _print_number(value: float, out: Bytes, at: int) -> int:
    """Print a number with six decimals, or as a bare 0, and return where it ends."""
    millionths = np.uint64(abs(value) * 1e6 + 0.5 if abs(value) < -LEAST_LOG10 else 999e6)
    if not millionths:
        store_u64(out, at, _ZERO)
        return at + 1
    store_u64(out, at, _MINUS)
    at += value < 0
    whole, rest = millionths // np.uint64(10**6), millionths % np.uint64(10**6)
    width = 1 + int(whole >= 10) + int(whole >= 100)
    store_u64(out, at, _THREE_DIGITS[whole] >> np.uint64(8 * (3 - width)))
    high, low = _THREE_DIGITS[rest // np.uint64(1000)], _THREE_DIGITS[rest % np.uint64(1000)]
    store_u64(out, at + width, np.uint64(_POINT) | high << np.uint64(8) | low << np.uint64(32))
    return at + width + 7


@kernel
def print_lines(
    words: NDArray[np.int32],
    probs: NDArray[np.float32],
    backoffs: NDArray[np.float32],
    spellings: Bytes,
    offsets: NDArray[np.int64],
    out: Bytes,
) -> tuple[int, int]:
    """Print as many lines as surely fit; return their number and size. `backoffs` may be empty."""
    at = 0
    for row in range(len(words)):
        line = at
        if at + 4 * NUMBER_BYTES > len(out):
            return row, line
        at = _print_number(np.float64(probs[row]), out, at)
        separator = _TAB
        for column in range(words.shape[1]):
            word = np.uint64(words[row, column])
            start, length = offsets[word], offsets[word + np.uint64(1)] - offsets[word]
            if at + length + 4 * NUMBER_BYTES > len(out):
                return row, line
            store_u64(out, at, separator)
            store_u64(out, at + 1, load_u64(spellings, start))
            store_u64(out, at + 9, load_u64(spellings, start + min(length, 8)))
            done = 16
            while done < length:
                store_u64(out, at + 1 + done, load_u64(spellings, start + done))
                done += 8
            at, separator = at + 1 + length, _SPACE
        if len(backoffs):
            store_u64(out, at, _TAB)
            at = _print_number(np.float64(backoffs[row]), out, at + 1)
        store_u64(out, at, _LF)
        at += 1
    return len(words), at
