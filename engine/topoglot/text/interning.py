"""A hash table from byte strings to dense ids, in order of first occurrence.

Every text buffer here has `PADDING` spare bytes at its end, so strings are read eight bytes at a
time. A table slot is two words: a key, and the id plus one (0 when empty). The key of a string of
up to seven bytes is the string itself with its length, so most lookups compare nothing else.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel
from topoglot.kernels.intrinsics import i64, load_u64, multiply_high, prefetch, store_u64

PADDING = 8
ABSENT = -1

_U = np.uint64
_MULTIPLIER = _U(0x9E3779B97F4A7C15)
_HASHED = _U(0xFF << 56)
KEY_BATCH = 256  # Keys are hashed and their slots prefetched this many at a time.


class Strings(NamedTuple):
    data: NDArray[np.uint8]  # the strings end to end, then at least PADDING bytes
    offsets: NDArray[np.int64]  # (capacity + 1,)
    table: NDArray[np.uint64]  # (2 * slots,)


class Spans(NamedTuple):
    text: NDArray[np.uint8]  # padded
    edges: NDArray[np.int64]  # (2 * n,), the start and end of each string

    @classmethod
    def of_lines(cls, lines: bytes) -> "Spans":
        """Each line of `lines`, all of which end in a newline."""
        text = padded(lines)
        ends = np.flatnonzero(text == ord("\n"))
        edges = np.zeros(2 * len(ends), np.int64)
        edges[1::2] = ends
        edges[2::2] = ends[:-1] + 1
        return cls(text, edges)

    @classmethod
    def of_strings(cls, data: NDArray[np.uint8], offsets: NDArray[np.int64]) -> "Spans":
        return cls(data, np.repeat(offsets, 2)[1:-1])


def padded(*pieces: bytes) -> NDArray[np.uint8]:
    """The pieces end to end, as a text buffer."""
    return np.concatenate([np.frombuffer(piece, np.uint8) for piece in (*pieces, bytes(PADDING))])


def as_lines(data: NDArray[np.uint8], offsets: NDArray[np.int64]) -> bytes:
    """The strings, each followed by a newline."""
    return np.insert(data[: offsets[-1]], offsets[1:], ord("\n")).tobytes()


@inline
def _first_bytes(text: NDArray[np.uint8], start: int, count: int) -> np.uint64:
    return load_u64(text, start) & ((_U(1) << _U(8 * count)) - _U(1))


@inline
def _key(text: NDArray[np.uint8], start: int, end: int) -> np.uint64:
    if end - start < 8:
        return _first_bytes(text, start, end - start) | _U(end - start) << _U(56)
    key = _U(end - start)
    while start < end - 8:
        key = (key ^ load_u64(text, start)) * _MULTIPLIER
        key ^= key >> _U(29)
        start += 8
    key = (key * _MULTIPLIER ^ load_u64(text, end - 8)) * _MULTIPLIER
    return key ^ key >> _U(29) | _HASHED


@inline
def _holds(strings: Strings, id_: int, text: NDArray[np.uint8], start: int, end: int) -> bool:
    """Whether string `id_` is `text[start:end]`, which has at least eight bytes."""
    shift = strings.offsets[_U(id_)] - start
    if strings.offsets[_U(id_ + 1)] != end + shift:
        return False
    while start < end - 8:
        if load_u64(text, start) != load_u64(strings.data, start + shift):
            return False
        start += 8
    return load_u64(text, end - 8) == load_u64(strings.data, end - 8 + shift)


@kernel
def look_up_spans(
    strings: Strings,
    count: int,
    insert: bool,
    spans: Spans,
    keys: NDArray[np.uint64],
    out: NDArray[np.int32],
) -> tuple[int, int]:
    """Write each span's id to `out`, adding new strings if `insert`, until `strings` is full.

    Returns the number of spans done and the new `count`. Stays in bounds for any table contents.
    """
    text, edges, table = spans.text, spans.edges, strings.table
    slots = len(table) // 2
    for first in range(0, len(out), KEY_BATCH):
        last = min(first + KEY_BATCH, len(out))
        for i in range(first, last):
            key = _key(text, edges[_U(2 * i)], edges[_U(2 * i + 1)])
            keys[_U(i - first)] = key
            prefetch(table, 2 * multiply_high(key * _MULTIPLIER, slots))
        for i in range(first, last):
            key = keys[_U(i - first)]
            start, end = edges[_U(2 * i)], edges[_U(2 * i + 1)]
            slot = multiply_high(key * _MULTIPLIER, slots)
            found = ABSENT
            for _ in range(slots):
                id_ = i64(table[_U(2 * slot + 1)]) - 1
                if id_ < 0 or id_ >= count:
                    break
                if table[_U(2 * slot)] == key and (
                    key < _HASHED or _holds(strings, id_, text, start, end)
                ):
                    found = id_
                    break
                slot = slot + 1 if slot + 1 < slots else 0
            if found == ABSENT and insert:
                used = strings.offsets[count]
                if count + 1 == len(strings.offsets) or (
                    used + end - start + PADDING > len(strings.data)
                ):
                    return i, count
                for at in range(0, end - start, 8):
                    store_u64(strings.data, used + at, load_u64(text, start + at))
                strings.offsets[count + 1] = used + end - start
                table[2 * slot], table[2 * slot + 1] = key, count + 1
                found = count
                count += 1
            out[_U(i)] = found
    return len(out), count


def look_up(strings: Strings, spans: Spans) -> NDArray[np.int32]:
    """The id of each span, or `ABSENT`."""
    out = np.empty(len(spans.edges) // 2, np.int32)
    look_up_spans(
        strings, len(strings.offsets) - 1, False, spans, np.empty(KEY_BATCH, np.uint64), out
    )
    return out


class Interner:
    """Strings that grow as new ones arrive. The table is at most half full."""

    def __init__(self, capacity: int, capacity_bytes: int) -> None:
        self._allocate(capacity, capacity_bytes)

    def _allocate(self, capacity: int, capacity_bytes: int) -> None:
        self.count = 0
        self._strings = Strings(
            np.empty(capacity_bytes + PADDING, np.uint8),
            np.zeros(capacity + 1, np.int64),
            np.zeros(4 * capacity + 2, np.uint64),
        )

    def add(self, spans: Spans) -> NDArray[np.int32]:
        """The id of each span."""
        out = np.empty(len(spans.edges) // 2, np.int32)
        keys = np.empty(KEY_BATCH, np.uint64)
        done = 0
        while True:
            rest = Spans(spans.text, spans.edges[2 * done :])
            step, self.count = look_up_spans(
                self._strings, self.count, True, rest, keys, out[done:]
            )
            done += step
            if done == len(out):
                return out
            held, offsets = self.contents()
            needed = int(spans.edges[2 * done + 1] - spans.edges[2 * done])
            self._allocate(2 * self.count + 1, 2 * len(held) + needed)
            self.add(Spans.of_strings(held, offsets))

    def contents(self) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
        """The padded bytes and the offsets of the strings so far."""
        offsets = self._strings.offsets[: self.count + 1]
        data = self._strings.data[: offsets[-1] + PADDING]
        data[offsets[-1] :] = 0
        return data, offsets


def table_of(data: NDArray[np.uint8], offsets: NDArray[np.int64]) -> NDArray[np.uint64]:
    """The table of distinct strings. It depends on nothing but them and their order."""
    interner = Interner(len(offsets) - 1, int(offsets[-1]))
    interner.add(Spans.of_strings(data, offsets))
    return interner._strings.table
