"""Sending each token to the cell that counts it, as a record of about ten bytes.

A record holds the next token, the token itself as the anchor, the words before it from the newest
to the oldest, and the components of its document. Sentences are taken to be surrounded by `<s>`
without end. Each number takes one to four bytes, of which the first two bits give the count.
"""

from collections.abc import Iterable, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.jit import inline, kernel
from topoglot.kernels.intrinsics import SPREAD, load_u64, multiply_high, store_u64, to_int
from topoglot.kernels.ragged import offsets_of
from topoglot.lm.estimation import files
from topoglot.lm.layers.description import records_file
from topoglot.lm.layers.outline import Outline
from topoglot.lm.marked import MarkedText
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import BOS, EOS

NEXT, ANCHOR = range(2)  # These are the first columns of decoded records.

Bytes = NDArray[np.uint8]

_BLOCK_TOKENS = 1 << 20
_SPARE = 8  # So many bytes are written or read at a time.

# The end of a sentence is an anchor only for the sake of the different words before it, and of
# tallies that stop at this count. Without a limit, one cell would get every full stop of the text.
_EQUAL_ENDS = 5
_END_SLOTS = 1 << 13


def scatter(
    texts: Iterable[tuple[Corpus, NDArray[np.int32]]],
    outline: Outline,
    order: int,
    out: Path,
    shards: range | None = None,
) -> NDArray[np.int64]:
    """Write a file of records for each shard, and return the number of records in each cell.

    Each text comes with the components of its documents: a row for each, with -1 for none.
    If only some `shards` are wanted, the records of the others are not made.
    """
    shards = shards or range(len(outline.first_cells) - 1)
    is_sent = (outline.shards >= shards[0]) & (outline.shards <= shards[-1])
    n_cells = int(outline.first_cells[-1])

    def encode(item: tuple[Corpus, NDArray[np.int32]]) -> list[tuple[Bytes, NDArray[np.int64]]]:
        corpus, memberships = item
        marked = MarkedText(corpus.recoded(outline.vocabulary), _BLOCK_TOKENS)
        by_sentence = np.repeat(memberships + 1, np.diff(corpus.document_offsets), axis=0)
        blocks = []
        for block in range(len(marked)):
            text, own = marked.block(block), by_sentence[marked.first_sentences[block] :]
            sent = np.empty((len(text) + 1, 3), np.int32)
            seen, sizes = np.zeros((_END_SLOTS, 3), np.int64), np.zeros((2, n_cells), np.int64)
            sent = sent[: _choose(text, own, is_sent, _EQUAL_ENDS, seen, sent)]
            cells = np.empty(len(sent), np.uint32)
            _route(text, sent, own, order, *outline[1:], cells, sizes)
            starts = offsets_of(sizes[0] + _SPARE)
            data = np.empty(starts[-1], np.uint8)
            _write(text, sent, own, order, cells, starts[:-1].copy(), data)
            blocks.append((data, np.stack([starts[:-1], *sizes])))
        return blocks

    blocks = [block for own in runtime.parallel_map(encode, texts) for block in own]
    totals = sum((at[1:] for _, at in blocks), np.zeros((2, n_cells), np.int64))
    for shard in shards:
        cells = slice(*outline.first_cells[shard : shard + 2])
        sizes = totals[:, cells]
        arrays = {"offsets": offsets_of(sizes[0]), "counts": sizes[1]}
        data, cursors = np.zeros(sizes[0].sum() + _SPARE, np.uint8), arrays["offsets"].copy()
        for own, at in blocks:
            _append(own, at[0, cells], at[1, cells], cursors, data)
        files.save(out / records_file(shard), arrays | {"data": data})
    return totals[1]


class ShardRecords:
    """The records of one shard, from the files of all the batches."""

    def __init__(self, paths: Sequence[Path], width: int) -> None:
        self._files, self._width = [files.load(path).arrays for path in paths], width
        self.n_cells = len(self._files[0]["counts"])

    def cell(self, cell: int) -> NDArray[np.uint32]:
        """Return a cell's records with a row for each of their `width` numbers."""
        starts = offsets_of([arrays["counts"][cell] for arrays in self._files])
        columns = np.empty((self._width, starts[-1]), np.uint32)
        for arrays, start, stop in zip(self._files, starts, starts[1:], strict=False):
            _read(arrays["data"][arrays["offsets"][cell] :], start, stop, columns)
        return columns


@inline
def _size(number: int) -> int:
    return 1 + (number >= 1 << 6) + (number >= 1 << 14) + (number >= 1 << 22)


@inline
def _word(text: NDArray[np.int32], at: int, start: int) -> int:
    """Return the token at a position, for a sentence that begins at `start`."""
    return to_int(text[np.uint64(max(at, start) if at < len(text) else start)])


@kernel
def _choose(
    text: NDArray[np.int32],
    components: NDArray[np.int32],
    is_sent: NDArray[np.bool_],
    limit: int,
    seen: NDArray[np.int64],
    sent: NDArray[np.int32],
) -> int:
    """List the anchors that get a record, with their sentence and its start; return their number.

    An end gets none if it follows `limit` others with the same last word and components. A row of
    `seen` has such a word, a sentence with those components, and a count. A row that is
    overwritten only lets more ends through.
    """
    count, sentence, start = 0, 0, 0
    for at in range(len(text)):
        anchor, listed = np.uint32(text[at]), sent[np.uint64(count)]
        listed[0], listed[1], listed[2] = at, sentence, start
        count += is_sent[anchor]
        if anchor != EOS:
            continue
        mixed = to_int(text[at - 1]) * SPREAD
        for kind in range(components.shape[1]):
            mixed = (mixed + to_int(components[sentence, kind])) * SPREAD
        row = seen[multiply_high(mixed, len(seen))]
        is_equal = row[0] == text[at - 1]
        for kind in range(components.shape[1]):
            is_equal &= components[row[1], kind] == components[sentence, kind]
        row[0], row[1], row[2] = text[at - 1], sentence, row[2] * is_equal + 1
        count -= is_sent[anchor] & (row[2] > limit)
        sentence, start = sentence + 1, at + 1
    return count


@kernel
def _route(
    text: NDArray[np.int32],
    sent: NDArray[np.int32],
    components: NDArray[np.int32],
    order: int,
    shards: Bytes,
    is_frequent: NDArray[np.bool_],
    first_cells: NDArray[np.int64],
    cells: NDArray[np.uint32],
    sizes: NDArray[np.int64],
) -> None:
    """Write each record's cell, and add up the bytes and the records of each cell in `sizes`."""
    for record in range(len(sent)):
        at, sentence, start = sent[record, 0], sent[record, 1], sent[record, 2]
        anchor = np.uint32(text[at])
        # A frequent anchor's cell depends on the word before it, which keeps longer contexts whole.
        other = _word(text, at + 1 if anchor == BOS else at - 1, start) * is_frequent[anchor]
        first, stop = first_cells[shards[anchor]], first_cells[np.uint32(shards[anchor] + 1)]
        mixed = (other << 32 | to_int(anchor)) * SPREAD
        cells[record] = first + multiply_high((mixed ^ mixed >> 32) * SPREAD, stop - first)
        size = 0
        for back in range(-1, order - 1):
            size += _size(_word(text, at - back, start))
        for kind in range(components.shape[1]):
            size += _size(components[sentence, kind])
        sizes[0, cells[record]] += size
        sizes[1, cells[record]] += 1


@inline
def _put(data: Bytes, at: int, number: int) -> int:
    store_u64(data, at, to_int(number) << 2 | _size(number) - 1)
    return at + _size(number)


@kernel
def _write(
    text: NDArray[np.int32],
    sent: NDArray[np.int32],
    components: NDArray[np.int32],
    order: int,
    cells: NDArray[np.uint32],
    cursors: NDArray[np.int64],
    data: Bytes,
) -> None:
    for record in range(len(sent)):
        at, sentence, start = sent[record, 0], sent[record, 1], sent[record, 2]
        cursor = cursors[cells[record]]
        for back in range(-1, order - 1):
            cursor = _put(data, cursor, _word(text, at - back, start))
        for kind in range(components.shape[1]):
            cursor = _put(data, cursor, components[sentence, kind])
        cursors[cells[record]] = cursor


@kernel
def _append(
    source: Bytes,
    starts: NDArray[np.int64],
    sizes: NDArray[np.int64],
    cursors: NDArray[np.int64],
    data: Bytes,
) -> None:
    """Copy a run of `source` for each cell to that cell's cursor in `data`, and move the cursor."""
    for cell in range(len(starts)):
        run, target = source[starts[cell] :], data[cursors[cell] :]
        for at in range(sizes[cell]):
            target[at] = run[at]
        cursors[cell] += sizes[cell]


@kernel
def _read(data: Bytes, start: int, stop: int, columns: NDArray[np.uint32]) -> None:
    at = 0
    for record in range(np.uint64(start), np.uint64(stop)):
        for column in range(len(columns)):
            bits = to_int(load_u64(data, at))
            size = (bits & 3) + 1
            columns[column, record] = (bits & (1 << 8 * size) - 1) >> 2
            at += size
