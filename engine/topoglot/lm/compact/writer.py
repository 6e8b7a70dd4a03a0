"""Writing a backoff model as one compact file."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.errors import InputError
from topoglot.lm import layout
from topoglot.lm.arena import Arena, chunks, gather
from topoglot.lm.compact.index import LAYER_FIELDS, ORDER_STEP
from topoglot.lm.compact.quantising import quantise
from topoglot.lm.compact.storage import backoff_index, table_arrays, vocabulary_arrays
from topoglot.lm.compact.tables import NO_ROWS, Placement, Table, find_ngrams, pack_table, place
from topoglot.lm.ngrams import Ngrams, NgramSource
from topoglot.text.tokenizer import Tokenizer

# These are the bits of a probability and of a backoff, by order. The last also serve higher orders.
_BITS = (12, 12), (8, 6), (7, 5), (6, 4)


def write_compact_model(
    path: Path, source: NgramSource, tokenizer: Tokenizer | None, scratch: Path | None = None
) -> None:
    """Write all the n-grams of `source`, with quantised probabilities and backoffs."""
    arena, unplaced = (
        Arena(scratch or path.parent),
        Placement(1, 0, np.zeros(2, np.uint32), NO_ROWS, NO_ROWS),
    )
    _, probs, backoffs = source.block(1, 0)
    tables = [_table(unplaced, 1, probs, backoffs, arena)]
    for order in range(2, len(source.counts) + 1):
        parents, words, probs, backoffs = _read_order(source, order, tables, arena)
        placed = place(parents, words, arena)
        del parents, words
        tables.append(_table(placed, order, probs, backoffs, arena))
        runtime.checkpoint(sum(source.counts[:order]) / sum(source.counts))
    arrays, meta = table_arrays(tables)
    meta |= {"tokenizer": tokenizer and tokenizer.to_json(), "counts": source.counts}
    meta |= {"component_counts": [], "layers": []}
    arrayfile.save(path, layout.FORMAT, vocabulary_arrays(source.vocabulary) | arrays, meta)


def _read_order(
    source: NgramSource, order: int, tables: list[Table], arena: Arena
) -> list[NDArray[Any]]:
    """Return each n-gram's parent in the `tables` so far, its first word, and its values."""
    index, count, filled = backoff_index(tables, source.counts[0]), source.counts[order - 1], 0
    columns = [arena.zeros(count, kind) for kind in (np.uint32, np.uint32, np.float32, np.float32)]

    def find(block: int) -> tuple[NDArray[np.int64], Ngrams]:
        ngrams = source.block(order, block)
        bigrams = np.full(len(ngrams.words), LAYER_FIELDS + ORDER_STEP)
        return find_ngrams(index, bigrams, ORDER_STEP, ngrams.words, 1), ngrams

    def append(found: tuple[NDArray[np.int64], Ngrams]) -> None:
        nonlocal filled
        parents, (words, probs, backoffs) = found
        _require(parents.min(initial=0) == 0 and filled + len(words) <= count)
        for column, values in zip(columns, (parents, words[:, 0], probs, backoffs), strict=True):
            column[filled : filled + len(words)] = values
        filled += len(words)

    runtime.parallel_stream(find, range(source.n_blocks(order)), append)
    _require(filled == count)
    return columns


def _table(
    placed: Placement,
    order: int,
    probs: NDArray[np.float32],
    backoffs: NDArray[np.float32],
    arena: Arena,
) -> Table:
    bits = _BITS[min(order, len(_BITS)) - 1]

    def encode(column: int) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
        values = (probs, backoffs)[column]
        quantiser, codes = quantise(values, bits[column]), arena.zeros(len(values), np.uint32)
        for rows in chunks(len(codes)):
            codes[rows] = quantiser.codes(
                gather(values, placed.rows[rows]) if order > 1 else values[rows]
            )
        return codes, quantiser.codebook

    codes, values = zip(*runtime.parallel_map(encode, range(2)), strict=True)
    # Any code that a column's bits can spell has a row, so that a damaged file is safe to read.
    codebook = np.zeros((3 * max(map(len, values)), 2), np.float32)
    for column, own in zip(codebook.T, values, strict=True):
        column[: len(own)] = own
    arrays, meta = pack_table(placed, codes, arena)
    return Table(arrays | {"codebook": codebook}, meta)


def _require(sound: object) -> None:
    if not sound:
        cause = "the language model is damaged: n-grams are missing or miscounted"
        raise InputError(cause, "copy it again")
