"""Writing a backoff model as one compact file."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.jit import kernel
from topoglot.lm import layout
from topoglot.lm.arena import Arena
from topoglot.lm.compact.index import LAYER_FIELDS, ORDER_STEP
from topoglot.lm.compact.quantising import Quantiser, quantise
from topoglot.lm.compact.sorting import ENTRY_FIELDS, OrderSorter
from topoglot.lm.compact.storage import backoff_index, table_arrays, vocabulary_arrays
from topoglot.lm.compact.tables import NO_ROWS, Placement, Rows, Table, find_ngrams, pack_table
from topoglot.lm.damage import require_sound
from topoglot.lm.ngrams import NgramSource, TextOrdered
from topoglot.text.tokenizer import Tokenizer

# These are the bits of a probability and of a backoff, by order. The last also serve higher orders.
_BITS = (12, 12), (8, 6), (7, 5), (6, 4)

_UNKNOWN = np.uint32(2**32 - 1)


class _Located(NamedTuple):
    """Where the n-grams of one order of a `TextOrdered` source end, and the slots that they got."""

    blocks: list[slice]  # Each block's rows in the two arrays
    ends: Rows
    slots: Rows


def write_compact_model(
    path: Path, source: NgramSource, tokenizer: Tokenizer | None, scratch: Path | None = None
) -> None:
    """Write all the n-grams of `source`, with quantised probabilities and backoffs."""
    arena, counts = Arena(scratch or path.parent), source.counts
    values = source.block(1, 0)[1:]
    quantisers = _quantisers(values, 1)
    codes = [quantiser.codes(own) for quantiser, own in zip(quantisers, values, strict=True)]
    unplaced = Placement(1, 0, np.zeros(2, np.uint32), NO_ROWS, NO_ROWS)
    tables, below = [_table(unplaced, codes, quantisers, arena)], None
    entries = arena.zeros((max(counts[1:], default=0), ENTRY_FIELDS), np.uint32)
    for order, count in enumerate(counts[1:], 2):
        n_blocks = source.n_blocks(order)
        sorter = OrderSorter(entries[:count], n_blocks, counts[order - 2], counts[0], arena)
        is_located = isinstance(source, TextOrdered) and order < len(counts)
        ends = arena.zeros(count * is_located, np.uint32)
        blocks, below = _read_order(source, tables, below, sorter, ends), None
        quantisers = _quantisers(sorter.values(), order)
        tables.append(_table(*sorter.sort(quantisers), quantisers, arena))
        if is_located:
            below = _Located(blocks, ends, sorter.slots())
        runtime.checkpoint(sum(counts[:order]) / sum(counts))
    del entries
    arrays, meta = table_arrays(tables)
    meta |= {"tokenizer": tokenizer and tokenizer.to_json(), "counts": counts}
    meta |= {"component_counts": [], "layers": []}
    arrayfile.save(path, layout.FORMAT, vocabulary_arrays(source.vocabulary) | arrays, meta)


def _read_order(
    source: NgramSource,
    tables: list[Table],
    below: _Located | None,
    sorter: OrderSorter,
    ends: Rows,
) -> list[slice]:
    """Give `sorter` the n-grams of the order after `tables`, and return each block's rows.

    Most n-grams first occur together with their suffix, so `below` spares most of the searches for
    parents. `ends` is filled for the next order unless it is empty.
    """
    order, index = len(tables) + 1, backoff_index(tables, source.counts[0])

    def search(words: NDArray[np.int32]) -> Rows:
        bigrams = np.full(len(words), LAYER_FIELDS + ORDER_STEP)
        parents = find_ngrams(index, bigrams, ORDER_STEP, words, 1)
        require_sound(parents.min(initial=0) == 0)
        return parents.astype(np.uint32)

    def read(block: int) -> slice:
        if isinstance(source, TextOrdered):
            ngrams, own_ends = source.block_with_ends(order, block)
        else:
            ngrams, own_ends = source.block(order, block), NO_ROWS
        if below is None:
            parents = search(ngrams.words)
        else:
            shorter = below.blocks[block]
            parents = _slots_at(own_ends, below.ends[shorter], below.slots[shorter])
            unknown = np.flatnonzero(parents == _UNKNOWN)
            parents[unknown] = search(ngrams.words.take(unknown, axis=0))
        rows = sorter.add(block, parents, ngrams)
        if len(ends):
            ends[rows] = own_ends
        return rows

    return runtime.parallel_map(read, range(source.n_blocks(order)))


def _slots_at(wanted: Rows, ends: Rows, slots: Rows) -> Rows:
    """Return the slot whose n-gram ends at each wanted position, or `_UNKNOWN`."""
    size = int(max(wanted.max(initial=0), ends.max(initial=0))) + 1
    out = np.empty_like(wanted)
    _look_up(wanted, ends, slots, np.full(size, _UNKNOWN), out)
    return out


@kernel
def _look_up(wanted: Rows, ends: Rows, slots: Rows, by_position: Rows, out: Rows) -> None:
    for row in range(len(ends)):
        by_position[ends[row]] = slots[row]
    for row in range(len(wanted)):
        out[row] = by_position[wanted[row]]


def _quantisers(values: Sequence[NDArray[np.float32]], order: int) -> list[Quantiser]:
    bits = _BITS[min(order, len(_BITS)) - 1]
    return runtime.parallel_map(lambda column: quantise(values[column], bits[column]), range(2))


def _table(
    placed: Placement,
    codes: Sequence[NDArray[np.uint16]],
    quantisers: Sequence[Quantiser],
    arena: Arena,
) -> Table:
    values = [quantiser.codebook for quantiser in quantisers]
    # Any code that a column's bits can spell has a row, so that a damaged file is safe to read.
    codebook = np.zeros((3 * max(map(len, values)), 2), np.float32)
    for column, own in zip(codebook.T, values, strict=True):
        column[: len(own)] = own
    arrays, meta = pack_table(placed, codes, arena)
    return Table(arrays | {"codebook": codebook}, meta)
