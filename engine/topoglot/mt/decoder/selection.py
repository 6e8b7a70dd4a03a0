"""Finding the best few of some hundred scores without sorting them."""

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, subroutine


@inline
def count_above(values: NDArray[np.float32], threshold: np.float32) -> int:
    count = np.int32(0)
    for index in range(len(values)):
        count = np.int32(count + (values[index] > threshold))
    return count  # type: ignore[return-value]


@subroutine
def cutoff(values: NDArray[np.float32], keep: int) -> tuple[np.float32, int]:
    """Return (threshold, ties): the `keep` best are those above it and `ties` equal to it.

    Bisects on the value. Each step is a vectorised count, which beats a branching quickselect.
    """
    if len(values) <= keep:
        return np.float32(-np.inf), 0
    low = high = values[0]
    for value in values:
        low, high = min(low, value), max(high, value)
    above = count_above(values, low)
    if above <= keep:
        return low, keep - above
    while True:  # More than `keep` values are above `low`, and fewer above `high`.
        middle = np.float32(0.5) * low + np.float32(0.5) * high
        if not low < middle < high:
            return high, keep - count_above(values, high)
        above = count_above(values, middle)
        if above == keep:
            return middle, 0
        if above > keep:
            low = middle
        else:
            high = middle
