"""Finding n-grams in a list by their keys."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError
from topoglot.jit import kernel
from topoglot.kernels.intrinsics import multiply_high, prefetch
from topoglot.lm.keys import ngram_key
from topoglot.runtime import checkpoint, parallel_map

_CHUNK = 1 << 21
_AHEAD = 16
_MAX_ROWS = 2**30
_SPREAD = np.uint64(0x9E3779B97F4A7C15)  # The keys of single words are not random.


def check_rows(counts: Sequence[int], path: Path | None = None) -> None:
    """Refuse orders too large to index."""
    if max(counts) > _MAX_ROWS:
        raise InputError(f"one order has over {_MAX_ROWS:,} n-grams", "use a pruned model", path)


def keys_of(
    words: NDArray[np.int32], first: int = 0, stop: int | None = None
) -> NDArray[np.uint64]:
    """The key of columns `first` to `stop` of each row."""
    keys, last = np.empty(len(words), np.uint64), slice(first, stop).indices(words.shape[1])[1]
    parallel_map(lambda rows: _keys(words[rows], first, last, keys[rows]), _chunks(len(words)))
    return keys


class KeyIndex:
    """`first_rows[i]` is the first row with the key of row `i`."""

    def __init__(
        self, keys: NDArray[np.uint64], zeros: Callable[[int, type], NDArray[Any]] = np.zeros
    ) -> None:
        self._keys, self._table = keys, zeros(2 * len(keys) + 1, np.int32)
        self._table.fill(-1)
        self.first_rows = zeros(len(keys), np.int32)
        for rows in _chunks(len(keys)):
            checkpoint()
            _probe(keys, self._table, keys[rows], rows.start, self.first_rows[rows])

    def is_first(self) -> NDArray[np.bool_]:
        return self.first_rows == np.arange(len(self._keys), dtype=np.int32)

    def find(self, wanted: NDArray[np.uint64]) -> NDArray[np.int32]:
        """The first row with each key, or -1."""
        out = np.empty(len(wanted), np.int32)
        parallel_map(
            lambda rows: _probe(self._keys, self._table, wanted[rows], -1, out[rows]),
            _chunks(len(wanted)),
        )
        return out


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]


@kernel
def _keys(words: NDArray[np.int32], first: int, stop: int, out: NDArray[np.uint64]) -> None:
    for row in range(len(words)):
        out[row] = ngram_key(words[row, first:stop])


@kernel
def _probe(
    keys: NDArray[np.uint64],
    table: NDArray[np.int32],
    wanted: NDArray[np.uint64],
    first_row: int,
    out: NDArray[np.int32],
) -> None:
    """Unless `first_row` is -1, `wanted` is `keys` from there on, and new keys are entered."""
    last = len(wanted) - 1
    for item in range(len(wanted)):
        prefetch(table, multiply_high(wanted[min(item + 2 * _AHEAD, last)] * _SPREAD, len(table)))
        prefetch(keys, table[multiply_high(wanted[min(item + _AHEAD, last)] * _SPREAD, len(table))])
        slot = multiply_high(wanted[item] * _SPREAD, len(table))
        while table[slot] >= 0 and keys[table[slot]] != wanted[item]:
            slot = slot + 1 if slot + 1 < len(table) else 0
        if table[slot] < 0 <= first_row:
            table[slot] = first_row + item
        out[item] = table[slot]
