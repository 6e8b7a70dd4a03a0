"""A cell's finished log10 values, each beside the position that names its n-gram.

`NAME.ORDER` is rows of (position, value), in two runs: that order's probabilities and its backoffs.
Each run is grouped by block of text, and `NAME.index` says where the groups start. Only a
position's low 32 bits are stored, which is enough within a block.
"""

import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot.arrayfile import Arrays
from topoglot.jit import kernel
from topoglot.lm.buckets import counts_to_starts
from topoglot.lm.disk import read_into
from topoglot.lm.estimation import files
from topoglot.lm.estimation.files import Outline
from topoglot.lm.estimation.records import Positions, Rows
from topoglot.lm.estimation.smoothing import Interpolated

PROBS, BACKOFFS = range(2)

_COARSE = np.uint32(14)  # A table gives the block of every 2**14th position.


def log10_backoffs(backoffs: NDArray[np.float32]) -> NDArray[np.float32]:
    """Take logarithms without giving +0.0, which would say that nothing continues the context."""
    return -np.abs(np.log10(backoffs))


class ValueWriter:
    """Writes the values of one cell."""

    def __init__(self, path: Path, outline: Outline) -> None:
        self.path, self.block_starts = path, outline.block_starts
        self.cuts = np.zeros((outline.order + 1, 2, len(self.block_starts)), np.int64)
        coarse = np.arange(0, self.block_starts[-1], 1 << _COARSE)
        self.blocks = np.searchsorted(self.block_starts[1:], coarse, "right").astype(np.uint32)
        self.rows = [0] * (outline.order + 1)
        self.index: Arrays = {"cuts": self.cuts}

    def add(
        self,
        order: int,
        positions: Positions,
        counts: NDArray[np.signedinteger],
        estimated: Interpolated,
        anchors: NDArray[np.uint32],
    ) -> None:
        """Store an order's probabilities and the backoffs of its contexts.

        The contexts of bigrams are the words `anchors`, so their backoffs are stored by word.
        """
        kept = slice(None) if counts.min(initial=1) > 0 else counts > 0
        self._append(order, PROBS, positions[kept], np.log10(estimated.probs[kept]))
        continued = slice(None) if estimated.backoffs.all() else estimated.backoffs > 0
        backoffs = log10_backoffs(estimated.backoffs[continued])
        if order == 2:
            self.index |= {"words": anchors[continued], "backoffs": backoffs}
        else:
            ends = positions.take(estimated.first_ngrams[continued]) - np.uint32(1)
            self._append(order - 1, BACKOFFS, ends, backoffs)

    def close(self) -> None:
        files.save(self.path.with_suffix(".index"), self.index)

    def _append(
        self, order: int, kind: int, positions: Positions, values: NDArray[np.float32]
    ) -> None:
        cuts, rows = self.cuts[order, kind], np.empty((len(positions), 2), np.uint32)
        blocks = self.blocks, self.block_starts, np.empty(len(positions), np.uint32)
        _by_block(positions, values.view(np.uint32), *blocks, cuts[1:], rows)
        cuts += self.rows[order]
        self.rows[order] += len(rows)
        with self.path.with_suffix(f".{order}").open("ab") as file:
            file.write(rows.reshape(-1).data)


@kernel
def _by_block(
    positions: Positions,
    values: Rows,
    coarse_blocks: Rows,
    block_starts: NDArray[np.int64],
    blocks: Rows,
    ends: NDArray[np.int64],
    rows: Rows,
) -> None:
    for item in range(len(positions)):
        block = np.uint64(coarse_blocks[positions[item] >> _COARSE])
        while positions[item] >= block_starts[block + np.uint64(1)]:
            block += np.uint64(1)
        blocks[item] = block
        ends[block] += 1
    counts_to_starts(ends)
    for item in range(len(positions)):
        row = np.uint64(ends[blocks[item]])
        ends[blocks[item]] += 1
        rows[row, 0], rows[row, 1] = positions[item], values[item]


class ValueReader:
    """Reads the values of all cells, for one block of text at a time."""

    def __init__(self, indexes: list[Path], words: int) -> None:
        self.paths = [str(path.with_suffix("")) for path in indexes]
        self.unigram_backoffs = np.zeros(words, np.float32)
        cuts = []
        for path in indexes:
            index = files.load(path).arrays
            self.unigram_backoffs[index["words"]] = index["backoffs"]
            cuts.append(index["cuts"].copy())
        self.cuts = np.stack(cuts, axis=-1) if cuts else np.empty(0, np.int64)

    def read(self, order: int, kind: int, block: int) -> NDArray[np.uint32]:
        firsts, stops = self.cuts[order, kind, block : block + 2].tolist()
        rows = np.empty((sum(stops) - sum(firsts), 2), np.uint32)
        filled = 0
        for path, first, stop in zip(self.paths, firsts, stops, strict=True):
            if stop > first:
                descriptor = os.open(f"{path}.{order}", os.O_RDONLY)
                try:
                    read_into(descriptor, 8 * first, rows[filled : filled + stop - first])
                finally:
                    os.close(descriptor)
                filled += stop - first
        return rows

    def delete(self, order: int) -> None:
        for path in self.paths:
            Path(f"{path}.{order}").unlink(missing_ok=True)
