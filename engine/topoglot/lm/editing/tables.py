"""A stored model's tables as arrays, a block of slots at a time."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.kernels.intrinsics import load_u64, to_int
from topoglot.kernels.pages import populate, release
from topoglot.lm.arena import Arena, chunks, gather
from topoglot.lm.damage import require_sound
from topoglot.lm.editing.linked import Backoffs, Floats, Keys
from topoglot.lm.editing.linking import Finder, Visitor
from topoglot.lm.hashed import HashedStorage
from topoglot.lm.keys import HALF, suffix_key
from topoglot.lm.layout import EMPTY_KEY
from topoglot.lm.model import LanguageModel
from topoglot.lm.table import LAST_SLOT, Scorer, field, prefetch_key, seek_slot, slot_key

Slots = NDArray[np.uint32]

_ABSENT = np.uint32(2**32 - 1)

_AHEAD = 16


class Tables:
    """Reads a stored model's tables, and checks every value, since the file may be damaged."""

    def __init__(self, model: LanguageModel) -> None:
        assert isinstance(model.storage, HashedStorage)
        self.model, self.lm = model, model.scorer()
        self.sections, self.unseen = model.storage.sections, model.storage.unseen

    def populate(self, order: int) -> None:
        """Map an order that is about to be read all over."""
        part = self.sections[order - 1]
        if part.end - part.start < runtime.current().memory_bytes:
            populate(self.lm.data[part.start : part.end])

    def release(self, order: int) -> None:
        """Unmap an order that has been read. The file stays as it is."""
        part = self.sections[order - 1]
        if self.model.path:
            release(self.lm.data[part.start : part.end])

    def blocks(self, order: int) -> list[slice]:
        return chunks(self.sections[order - 1].slots)

    def occupied(self, order: int, block: slice) -> Slots:
        is_used = self.keys(order)[block] != EMPTY_KEY
        return (np.flatnonzero(is_used) + block.start).astype(np.uint32)

    def keys(self, order: int) -> Keys:
        return self._field(order, 0, np.uint64)

    def log10_probs(self, order: int, slots: Slots) -> Floats:
        return self._finite(self._field(order, 8, np.float32)[slots])

    def log10_backoffs(self, order: int, slots: Slots) -> Floats:
        if order == self.model.order:
            return np.zeros(len(slots), np.float32)
        return self._finite(self._field(order, 12, np.float32)[slots])

    def posting_starts(self, order: int) -> NDArray[np.uint32]:
        """Return where each slot's postings start. They end where the next slot's start."""
        return self._field(order, self.sections[order - 1].stride - 4, np.uint32)

    def split(self, order: int, slots: Slots) -> tuple[Slots, Keys]:
        """Return the first word of each n-gram of order 2 or more, and the key of its suffix."""
        part = self.sections[order - 1]
        words, keys = np.empty_like(slots), np.empty(len(slots), np.uint64)
        _split(self.lm, order, part.words_start, part.word_bytes, slots, words, keys)
        self.require(words.max(initial=0) < len(self.model.vocabulary))
        return words, keys

    def find(self, order: int, keys: Keys) -> Slots:
        """Return the slot of each key. The model is damaged if one is missing."""
        slots = np.empty(len(keys), np.uint32)
        _find(self.lm, order, keys, slots)
        self.require((slots < self.sections[order - 1].slots - 1).all())
        self.require((keys != EMPTY_KEY).all())
        return slots

    def require(self, sound: object) -> None:
        require_sound(sound, self.model.path)

    def _field(self, order: int, offset: int, dtype: type) -> NDArray[Any]:
        part = self.sections[order - 1]
        return np.ndarray(part.slots, dtype, self.lm.data, part.start + offset, part.stride)

    def _finite(self, values: Floats) -> Floats:
        self.require(np.isfinite(values).all())
        return values


class StoredOrder:
    """A `linking.Order` with a row for each occupied slot. It searches the model's own table."""

    def __init__(self, tables: Tables, order: int, arena: Arena) -> None:
        self._tables, self._order, self._arena = tables, order, arena
        count = tables.model.counts[order - 1]
        if order == 1:
            self.slots = np.arange(count, dtype=np.uint32)
            self.log10_probs = tables.log10_probs(1, self.slots)
        else:
            self.slots = arena.zeros(count, np.uint32)
            self.log10_probs = arena.zeros(count, np.float32)

    def backoffs(self) -> Backoffs:
        tables, order, slots = self._tables, self._order, self.slots
        return lambda rows: tables.log10_backoffs(order, slots[rows])

    def scan(self, visit: Visitor) -> None:
        tables, order = self._tables, self._order
        tables.populate(order)
        blocks = tables.blocks(order)
        sizes = runtime.parallel_map(lambda block: len(tables.occupied(order, block)), blocks)
        tables.require(sum(sizes) == len(self.slots))

        def read(item: tuple[slice, int]) -> None:
            block, stop = item
            slots = tables.occupied(order, block)
            rows = slice(stop - len(slots), stop)
            self.slots[rows], self.log10_probs[rows] = slots, tables.log10_probs(order, slots)
            visit(rows, *tables.split(order, slots))

        runtime.parallel_map(read, zip(blocks, np.cumsum(sizes).tolist(), strict=True))

    def finder(self) -> Finder:
        tables, order = self._tables, self._order
        row_of_slot = self._arena.zeros(tables.sections[order - 1].slots, np.uint32)

        def enter(rows: slice) -> None:
            row_of_slot[self.slots[rows]] = np.arange(rows.start, rows.stop)

        runtime.parallel_map(enter, chunks(len(self.slots)))
        return lambda keys: gather(row_of_slot, tables.find(order, keys))


@kernel
def _split(
    lm: Scorer, order: int, start: int, word_bytes: int, slots: Slots, words: Slots, keys: Keys
) -> None:
    mask = np.uint64((1 << 8 * word_bytes) - 1)
    for row in range(len(slots)):
        slot = to_int(slots[row])
        word = load_u64(lm.data, start + slot * word_bytes) & mask
        words[row], keys[row] = word, suffix_key(slot_key(lm, order, slot), word)


@kernel
def _find(lm: Scorer, order: int, keys: Keys, slots: Slots) -> None:
    for row in range(len(keys)):
        if order == 1:
            slot = min(to_int(keys[row] >> HALF), field(lm, 1, LAST_SLOT))
        else:
            prefetch_key(lm, order, keys[min(row + _AHEAD, len(keys) - 1)])
            slot = seek_slot(lm, order, keys[row])
        slots[row] = np.uint32(slot) if slot_key(lm, order, slot) == keys[row] else _ABSENT
