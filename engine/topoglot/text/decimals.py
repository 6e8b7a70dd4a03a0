"""Reading decimal numbers inside kernels."""

import math

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import subroutine
from topoglot.kernels.intrinsics import to_int

_PLUS, _MINUS, _POINT, _ZERO, _E = b"+-.0e"
_POWERS = 10.0 ** np.arange(-300, 301)


@subroutine
def parse_decimal(text: NDArray[np.uint8], at: int, end: int) -> float:
    """The number in `text[at:end]`, which another byte follows, or NaN."""
    sign = -1.0 if text[at] == _MINUS else 1.0
    at += (text[at] == _MINUS) | (text[at] == _PLUS)
    mantissa, exponent, digits, points = 0.0, 0, 0, 0
    while at < end and text[np.uint64(at)] | 0x20 != _E:
        digit = to_int(text[np.uint64(at)]) - _ZERO
        if 0 <= digit <= 9:
            mantissa, exponent, digits = 10 * mantissa + digit, exponent - points, digits + 1
        elif text[at] == _POINT and not points:
            points = 1
        else:
            return math.nan
        at += 1
    if at < end:
        direction = -1 if text[at + 1] == _MINUS else 1
        at += 1 + ((text[at + 1] == _MINUS) | (text[at + 1] == _PLUS))
        power = 0
        for index in range(at, end):
            digit = to_int(text[index]) - _ZERO
            digits *= 0 <= digit <= 9
            power = min(10 * power + digit, 999)
        digits *= at < end
        exponent += direction * power
    value = sign * mantissa * _POWERS[min(max(exponent, -300), 300) + 300]
    return value if digits else math.nan
