"""A hash table that numbers 64-bit keys in order of first occurrence."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.kernels.intrinsics import SPREAD, multiply_high, prefetch

ABSENT = -1  # As a key (all bits set) it is never entered. As a number it means "not found".

_CHUNK = 1 << 21  # This many keys are handled between checks for cancellation.
_AHEAD = 16  # The memory of this many later look-ups is requested while one is made.


class KeyTable:
    """Gives each distinct key a number, counting from 0. It takes 12 bytes for each key given.

    Args:
        keys: Contiguous signed or unsigned 64-bit integers, fewer than 2**31. The table takes this
            array over and moves the distinct keys to its front, so pass a copy to keep the order.
        zeros: Allocates the table's arrays, given a length and a type.

    Attributes:
        keys: The distinct keys, each at the position of its number.
        ids: The number of each key that was given.
    """

    def __init__(
        self, keys: NDArray[Any], zeros: Callable[[int, type], NDArray[Any]] = np.zeros
    ) -> None:
        self._slots, self.ids = zeros(2 * len(keys) + 1, np.int32), zeros(len(keys), np.int32)
        signed, count = keys.view(np.int64), 0
        for rows in _chunks(len(keys)):
            runtime.checkpoint()
            count = _look_up(self._slots, signed, count, True, signed[rows], self.ids[rows])
        self.keys = keys[:count]

    def find(self, keys: NDArray[Any]) -> NDArray[np.int32]:
        """Return the number of each key, or `ABSENT`. Several threads may call this at once."""
        held, wanted = self.keys.view(np.int64), keys.view(np.int64)
        ids = np.empty(len(keys), np.int32)
        runtime.parallel_map(
            lambda rows: _look_up(self._slots, held, len(held), False, wanted[rows], ids[rows]),
            _chunks(len(keys)),
        )
        return ids


def _chunks(count: int) -> list[slice]:
    return [slice(start, start + _CHUNK) for start in range(0, count, _CHUNK)]


@kernel
def _look_up(
    slots: NDArray[np.int32],
    held: NDArray[np.int64],
    count: int,
    adding: bool,
    wanted: NDArray[np.int64],
    ids: NDArray[np.int32],
) -> int:
    """Write the numbers of `wanted` to `ids`, and return how many keys the table then holds.

    The first `count` of `held` are the keys so far; new ones are appended if `adding`. A slot has
    a key's number plus one, or 0 if it is free.
    """
    size, last = len(slots), len(wanted) - 1
    for item in range(len(wanted)):
        prefetch(slots, multiply_high(wanted[min(item + 2 * _AHEAD, last)] * SPREAD, size))
        soon = np.uint64(multiply_high(wanted[min(item + _AHEAD, last)] * SPREAD, size))
        prefetch(held, slots[soon] - 1)
        key = wanted[item]
        if key == ABSENT:
            ids[item] = ABSENT
            continue
        slot = np.uint32(multiply_high(key * SPREAD, size))
        while slots[slot] and held[np.uint32(slots[slot] - 1)] != key:
            slot = np.uint32(slot + 1 if slot + 1 < size else 0)
        if adding and not slots[slot]:
            held[count], slots[slot] = key, count + 1
            count += 1
        ids[item] = slots[slot] - 1
    return count
