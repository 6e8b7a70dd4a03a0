"""Matrix products and searches on padded rows.

Unlike BLAS, these add in one fixed order, so a sample's result does not depend on which others
share its block, thread or rank.
"""

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import subroutine
from topoglot.kernels.simd import REGISTER_FLOATS, lesser, load, multiply_add, spread, store, zero

TILE = 8  # Registers that accumulate at once: enough to hide the latency of a multiply-add.

Floats = NDArray[np.float32]


@subroutine
def multiply(
    a: Floats, b: Floats, out: Floats, m: int, k: int, n: int, a_band: int, b_band: int
) -> None:
    """Write `a` (m, k) times `b` (k, n) to `out`. All are flat.

    m is a multiple of TILE, and n of REGISTER_FLOATS. Entries of `a` or `b` that are further
    from the diagonal than its band must be zero.
    """
    for j in range(0, n, REGISTER_FLOATS):
        for i in range(0, m, TILE):
            s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero()
            first = max(0, i - a_band, j - b_band)
            for p in range(first, min(k, i + TILE + a_band, j + REGISTER_FLOATS + b_band)):
                row, at = load(b, p * n + j), i * k + p
                s0 = multiply_add(spread(a, at), row, s0)
                s1 = multiply_add(spread(a, at + k), row, s1)
                s2 = multiply_add(spread(a, at + 2 * k), row, s2)
                s3 = multiply_add(spread(a, at + 3 * k), row, s3)
                s4 = multiply_add(spread(a, at + 4 * k), row, s4)
                s5 = multiply_add(spread(a, at + 5 * k), row, s5)
                s6 = multiply_add(spread(a, at + 6 * k), row, s6)
                s7 = multiply_add(spread(a, at + 7 * k), row, s7)
            _store_tile(out, i * n + j, n, (s0, s1, s2, s3, s4, s5, s6, s7))


@subroutine
def combine_rows(table: Floats, starts: NDArray[np.int64], weights: Floats, out: Floats) -> None:
    """Write the weighted sum of the runs of `table` that begin at `starts` to `out`.

    The length of `out` is a multiple of REGISTER_FLOATS.
    """
    tiled = len(out) - len(out) % (TILE * REGISTER_FLOATS)
    for j in range(tiled, len(out), REGISTER_FLOATS):
        total = zero()
        for p in range(len(starts)):
            total = multiply_add(spread(weights, p), load(table, starts[p] + j), total)
        store(out, j, total)
    for j in range(0, tiled, TILE * REGISTER_FLOATS):
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero()
        for p in range(len(starts)):
            weight, at = spread(weights, p), starts[p] + j
            s0 = multiply_add(weight, load(table, at), s0)
            s1 = multiply_add(weight, load(table, at + REGISTER_FLOATS), s1)
            s2 = multiply_add(weight, load(table, at + 2 * REGISTER_FLOATS), s2)
            s3 = multiply_add(weight, load(table, at + 3 * REGISTER_FLOATS), s3)
            s4 = multiply_add(weight, load(table, at + 4 * REGISTER_FLOATS), s4)
            s5 = multiply_add(weight, load(table, at + 5 * REGISTER_FLOATS), s5)
            s6 = multiply_add(weight, load(table, at + 6 * REGISTER_FLOATS), s6)
            s7 = multiply_add(weight, load(table, at + 7 * REGISTER_FLOATS), s7)
        _store_tile(out, j, REGISTER_FLOATS, (s0, s1, s2, s3, s4, s5, s6, s7))


@subroutine
def add_to_rows(table: Floats, starts: NDArray[np.int64], weights: Floats, added: Floats) -> None:
    """Add a multiple of `added` to each run of `table` that begins at one of `starts`."""
    for p in range(len(starts)):
        weight, at = spread(weights, p), starts[p]
        for j in range(0, len(added), REGISTER_FLOATS):
            store(table, at + j, multiply_add(weight, load(added, j), load(table, at + j)))


@subroutine
def _store_tile(out: Floats, at: int, stride: int, sums: tuple[Floats, ...]) -> None:
    for i in range(TILE):
        store(out, at + i * stride, sums[i])


@subroutine
def cheapest(dots: Floats, scale: Floats, bias: Floats, costs: Floats, lows: Floats) -> int:
    """Write `dots * scale + bias` to `costs` and return the position of the first minimum.

    `lows` is scratch space for one register.
    """
    low = multiply_add(load(dots, 0), load(scale, 0), load(bias, 0))
    for j in range(0, len(bias), REGISTER_FLOATS):
        cost = multiply_add(load(dots, j), load(scale, j), load(bias, j))
        store(costs, j, cost)
        low = lesser(cost, low)
    store(lows, 0, low)
    least = lows[0]
    for element in range(REGISTER_FLOATS):
        least = min(least, lows[element])
    best = len(bias) - 1
    for element in range(REGISTER_FLOATS):
        if lows[element] == least:
            at = element
            while at < best and costs[np.uint64(at)] != least:
                at += REGISTER_FLOATS
            best = min(best, at)
    return best
