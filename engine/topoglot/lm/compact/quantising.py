"""Replacing log10 probabilities or backoffs by a few typical values."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel

# Values are first tallied in fine bins. A value's bin is its float32 without so many low bits.
_LEFT_OUT = 14
_BINS = 1 << 32 - _LEFT_OUT


class Quantiser(NamedTuple):
    by_bin: NDArray[np.uint16]  # The code of each fine bin
    codebook: NDArray[np.float32]  # The value of each code

    def codes(self, values: NDArray[np.float32]) -> NDArray[np.uint16]:
        return self.by_bin.take(values.view(np.uint32) >> _LEFT_OUT)


def quantise(values: NDArray[np.float32], bits: int) -> Quantiser:
    """Choose at most 2**`bits` codes, each of which stands for the mean of its values.

    Codes are as dense as the cube root of the values' density, which minimises the squared error
    (Panter and Dite 1951). Code 0 is kept for +0.0, the backoff of an n-gram that is no context.
    The values of a fine bin share an exponent, so their sum is the same in any order.
    """
    counts, sums = np.zeros((2, _BINS))
    _tally(values, values.view(np.uint32), counts, sums)
    used = np.flatnonzero(counts[1:]) + 1
    used = used[np.argsort(sums[used] / counts[used], kind="stable")]
    groups = np.arange(len(used))
    if len(used) >= 1 << bits:
        # A bin's width is in proportion to its values.
        means = sums[used] / counts[used]
        shares = np.cbrt(counts[used] * means**2)
        middles = (np.cumsum(shares) - shares / 2) / shares.sum()
        groups = np.minimum(middles * ((1 << bits) - 1), (1 << bits) - 2).astype(np.intp)
        groups = np.unique(groups, return_inverse=True)[1]
    by_bin = np.zeros(_BINS, np.uint16)
    by_bin[used] = groups + 1
    means = np.bincount(groups, sums[used]) / np.bincount(groups, counts[used])
    return Quantiser(by_bin, np.append(0, np.where(means == 0, -0.0, means)).astype(np.float32))


@kernel
def _tally(
    values: NDArray[np.float32],
    bits: NDArray[np.uint32],
    counts: NDArray[np.float64],
    sums: NDArray[np.float64],
) -> None:
    for row in range(len(values)):
        bin_ = np.uint32(bits[row] >> _LEFT_OUT)
        counts[bin_] += 1
        sums[bin_] += values[row]
