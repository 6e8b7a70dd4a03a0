"""Finding each stored n-gram's context and suffix, with two searches and no spelling."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from topoglot import runtime
from topoglot.jit import kernel
from topoglot.lm.arena import Arena, gather
from topoglot.lm.keys import HALF, extend_key
from topoglot.lm.listing.tables import Keys, Slots, Tables


class TableLinks(NamedTuple):
    """One order, with a *row* for each n-gram in the order of the table."""

    contexts: Slots  # Rows of the order below; none for words
    suffixes: Slots  # Likewise
    slots: Slots


class _Index(NamedTuple):
    """What an order leaves for the next: an n-gram's context is a word and its suffix's context."""

    rows: Slots  # Per slot
    context_keys: Keys  # Per row


def link_tables(tables: Tables, arena: Arena) -> Iterator[TableLinks]:
    """From the words up."""
    counts = tables.model.counts
    ids = np.arange(counts[0], dtype=np.uint32)
    index = _Index(ids, np.empty(0, np.uint64))
    yield TableLinks(ids[:0], ids[:0], ids)
    for order, count in enumerate(counts[1:], 2):
        links = TableLinks(*(arena.zeros(count, np.uint32) for _ in TableLinks._fields))
        with runtime.stage(*(sum(counts[:n]) / sum(counts) for n in (order - 1, order))):
            index = _link(tables, order, index, links, arena)
        yield links


def _link(tables: Tables, order: int, lower: _Index, links: TableLinks, arena: Arena) -> _Index:
    blocks, is_top = tables.blocks(order), order == tables.model.order
    tables.populate(order)
    sizes = runtime.parallel_map(lambda block: len(tables.occupied(order, block)), blocks)
    tables.require(sum(sizes) == len(links.slots))
    index = _Index(
        arena.zeros(0 if is_top else blocks[-1].stop, np.uint32),
        arena.zeros(0 if is_top else sum(sizes), np.uint64),
    )

    def link(item: tuple[slice, int]) -> None:
        block, stop = item
        runtime.checkpoint(block.start / blocks[-1].stop)
        slots = tables.occupied(order, block)
        rows = slice(stop - len(slots), stop)
        words, suffixes = tables.split(order, slots)
        links.slots[rows], links.suffixes[rows] = slots, gather(lower.rows, suffixes)
        keys = words.astype(np.uint64) << HALF
        if order > 2:
            _extend(lower.context_keys, links.suffixes[rows], words, keys)
        links.contexts[rows] = gather(lower.rows, tables.find_all(order - 1, keys))
        if not is_top:
            index.rows[slots], index.context_keys[rows] = np.arange(rows.start, stop), keys

    runtime.parallel_map(link, zip(blocks, np.cumsum(sizes).tolist(), strict=True))
    return index


@kernel
def _extend(keys: Keys, rows: Slots, words: Slots, out: Keys) -> None:
    for item in range(len(rows)):
        out[item] = extend_key(keys[rows[item]], words[item])
