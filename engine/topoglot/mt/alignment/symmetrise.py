"""Combining the alignments of the two directions (Koehn, Och and Marcu 2003)."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.kernels.ragged import offsets_of
from topoglot.mt.alignment.links import Alignment
from topoglot.mt.alignment.settings import Symmetrisation

_FORWARD, _REVERSE, _BOTH, _CHOSEN = 1, 2, 3, 4
_BATCH_PAIRS = 100_000
_signed: Any = np.int64  # In Numba, even `int` leaves a byte unsigned.

# Per method: bit v is set if cells of value v are links from the start; whether to grow; and how
# many of its two words must still be unaligned for a remaining link to join (3: none joins).
_RULES: dict[Symmetrisation, tuple[int, bool, int]] = {
    "forward": (1 << _FORWARD | 1 << _BOTH, False, 3),
    "reverse": (1 << _REVERSE | 1 << _BOTH, False, 3),
    "intersect": (1 << _BOTH, False, 3),
    "union": (1 << _FORWARD | 1 << _REVERSE | 1 << _BOTH, False, 3),
    "grow-diag": (1 << _BOTH, True, 3),
    "grow-diag-final": (1 << _BOTH, True, 1),
    "grow-diag-final-and": (1 << _BOTH, True, 2),
}


@kernel
def _combine(
    source_partners: NDArray[np.int16],
    source_offsets: NDArray[np.int64],
    target_partners: NDArray[np.int16],
    target_offsets: NDArray[np.int64],
    rule: tuple[int, bool, int],
    grid: NDArray[np.uint8],
    unaligned: NDArray[np.uint8],
    links: NDArray[np.uint8],
    counts: NDArray[np.int64],
) -> int:
    """Write `links` and their `counts` per pair. `grid` is all zero, with a border of one cell."""
    seeds, grows, final = rule
    n_links = 0
    for pair in range(len(counts)):
        reverse = source_partners[source_offsets[pair] : source_offsets[pair + 1]]
        onward = target_partners[target_offsets[pair] : target_offsets[pair + 1]]
        for j in range(len(onward)):
            unaligned[1, j] = 1
            if onward[j] >= 0:
                grid[onward[j] + 1, j + 1] |= _FORWARD
        for i in range(len(reverse)):
            unaligned[0, i] = 1
            if reverse[i] >= 0:
                grid[i + 1, reverse[i] + 1] |= _REVERSE
        # The union, in order, goes where the chosen links will end up.
        first = last = n_links
        for i in range(len(reverse)):
            for j in range(len(onward)):
                if grid[i + 1, j + 1]:
                    links[last, 0], links[last, 1] = i, j
                    last += 1
                    if seeds >> grid[i + 1, j + 1] & 1:
                        grid[i + 1, j + 1] |= _CHOSEN
                        unaligned[0, i] = unaligned[1, j] = 0
        growing = grows
        while growing:
            growing = False
            for index in range(first, last):
                i, j = _signed(links[index, 0]), _signed(links[index, 1])
                if unaligned[0, i] or unaligned[1, j]:
                    around = 0
                    for cell in range(9):
                        around |= grid[i + cell // 3, j + cell % 3]
                    if around & _CHOSEN:
                        grid[i + 1, j + 1] |= _CHOSEN
                        unaligned[0, i] = unaligned[1, j] = 0
                        growing = True
        for direction in range(_FORWARD, _REVERSE + 1):
            for index in range(first, last):
                i, j = _signed(links[index, 0]), _signed(links[index, 1])
                if grid[i + 1, j + 1] == direction and unaligned[0, i] + unaligned[1, j] >= final:
                    grid[i + 1, j + 1] |= _CHOSEN
                    unaligned[0, i] = unaligned[1, j] = 0
        for index in range(first, last):
            i, j = _signed(links[index, 0]), _signed(links[index, 1])
            if grid[i + 1, j + 1] & _CHOSEN:
                links[n_links, 0], links[n_links, 1] = i, j
                n_links += 1
            grid[i + 1, j + 1] = 0
        counts[pair] = n_links - first
    return n_links


def symmetrise(
    source_partners: NDArray[np.int16],
    source_offsets: NDArray[np.int64],
    target_partners: NDArray[np.int16],
    target_offsets: NDArray[np.int64],
    method: Symmetrisation,
) -> Alignment:
    """Combine each token's one partner (a position in the other sentence, or -1) into links."""
    counts = np.zeros(len(source_offsets) - 1, np.int64)

    def combine(start: int) -> NDArray[np.uint8]:
        span = slice(start, start + _BATCH_PAIRS + 1)
        sources, targets = source_offsets[span], target_offsets[span]
        links = np.empty((sources[-1] - sources[0] + targets[-1] - targets[0], 2), np.uint8)
        grid, unaligned = np.zeros((258, 258), np.uint8), np.zeros((2, 256), np.uint8)
        n_links = _combine(
            source_partners, sources, target_partners, targets, _RULES[method],
            grid, unaligned, links, counts[start : start + _BATCH_PAIRS],
        )  # fmt: skip
        return links[:n_links]

    parts = runtime.parallel_map(combine, range(0, max(len(counts), 1), _BATCH_PAIRS))
    return Alignment(np.concatenate(parts), offsets_of(counts))
