"""A hash table that numbers integer keys in order of first occurrence."""

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.kernels.intrinsics import multiply_high, prefetch

ABSENT = -1
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
_LOOKAHEAD = 16


class KeyTable:
    """Holds the distinct non-negative `keys`; `ids` is the number of each key given, or ABSENT."""

    def __init__(self, keys: NDArray[np.int64]) -> None:
        capacity = np.count_nonzero(keys >= 0)
        self._slots = np.zeros((capacity * 3 // 2 + 1, 2), np.int64)
        distinct = np.empty(capacity, np.int64)
        self.ids = np.empty(len(keys), np.int32)
        self.keys = distinct[: _look_up(self._slots, keys, distinct, self.ids)]

    def find(self, keys: NDArray[np.int64]) -> NDArray[np.int32]:
        ids = np.empty(len(keys), np.int32)
        _look_up(self._slots, keys, np.empty(0, np.int64), ids)
        return ids


@kernel
def _look_up(
    slots: NDArray[np.int64],
    keys: NDArray[np.int64],
    added: NDArray[np.int64],
    ids: NDArray[np.int32],
) -> int:
    """Write `ids`, adding keys while `added` has room. A slot is a key and its id plus one."""
    count = 0
    for i in range(len(keys)):
        ahead = keys[min(i + _LOOKAHEAD, len(keys) - 1)]
        prefetch(slots, 2 * multiply_high(np.uint64(ahead) * _MULTIPLIER, len(slots)))
        ids[i], key = ABSENT, keys[i]
        if key < 0:
            continue
        slot = multiply_high(np.uint64(key) * _MULTIPLIER, len(slots))
        while slots[slot, 1] and slots[slot, 0] != key:
            slot = slot + 1 if slot + 1 < len(slots) else 0
        if not slots[slot, 1] and count < len(added):
            slots[slot, 0], slots[slot, 1], added[count] = key, count + 1, key
            count += 1
        ids[i] = slots[slot, 1] - 1
    return count
