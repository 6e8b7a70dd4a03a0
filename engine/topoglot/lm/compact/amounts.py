"""Counts as floating-point numbers with few bits, which is how layered models store them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline
from topoglot.kernels.simd import float_from_bits

# So many of a float32's 23 bits of fraction are left out. Discounted and freed counts may be 6%
# off, which costs next to nothing because their totals are taken after the rounding.
COARSE = 20
# Totals are rounded up, by at most 0.4%, so that a distribution never sums to more than one.
FINE = 15

Codes = NDArray[Any]  # uint32


def round_coarsely(amounts: NDArray[Any]) -> tuple[Codes, NDArray[np.float32]]:
    """Return the code of each amount, and the amount that the code stands for."""
    codes = (amounts.astype(np.float32).view(np.uint32) + (1 << COARSE - 1)) >> COARSE
    return codes, (codes << COARSE).view(np.float32)


def round_up_finely(amounts: NDArray[Any]) -> Codes:
    return (amounts.astype(np.float32).view(np.uint32) + ((1 << FINE) - 1)) >> FINE


@inline
def amount_of(code: int, left_out: int) -> Any:
    return float_from_bits(np.uint64(code << left_out))
