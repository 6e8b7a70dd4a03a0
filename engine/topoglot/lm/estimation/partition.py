"""Step 1: divide the vocabulary into cells, and write each cell's records."""

import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.lm.disk import require_room
from topoglot.lm.estimation.balance import assign_cells, split_words
from topoglot.lm.estimation.files import Outline
from topoglot.lm.estimation.last_ngram import last_counts
from topoglot.lm.estimation.names import OUTLINE, shard_folder
from topoglot.lm.estimation.records import Records, Rows, route, with_high_halves, write_records
from topoglot.lm.marked import MarkedText
from topoglot.lm.settings import LmSettings
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import BOS, EOS

# At its peak, writing unpruned prose as ARPA takes about this much disk per token and order.
_LIKELY_DISK_BYTES = 24


def partition(corpus: Corpus, settings: LmSettings, shards: int, out: Path) -> Outline:
    """Write the outline, and a folder of records per shard."""
    if not corpus.n_sentences:
        raise InputError("there is no text to estimate a language model from", "give some text")
    positions = len(corpus.tokens) + 2 * corpus.n_sentences
    records = positions * 4 * (settings.order + 1) if settings.order > 1 else 0
    require_room(out, records, "counting", positions * (settings.order - 1) * _LIKELY_DISK_BYTES)
    size = _piece_tokens(positions, settings.order)
    cells_per_shard = math.ceil(positions / (size * shards)) if settings.order > 1 else 0
    text = MarkedText(corpus, size)
    counts = corpus.counts()
    if counts[BOS] or counts[EOS]:
        raise InputError("the corpus holds <s> or </s>", "leave them out: they are implied")
    counts[EOS] = corpus.n_sentences
    loads = counts.copy()
    loads[[BOS, EOS]] = corpus.n_sentences, 0
    pieces = split_words(loads, shards * cells_per_shard)
    is_kept = counts > settings.threshold(1) if settings.threshold(1) else counts >= 0
    is_kept[: EOS + 1] = True
    outline = Outline(
        order=settings.order,
        thresholds=[settings.threshold(order) for order in range(1, settings.order + 1)],
        last_counts=last_counts(corpus, settings.order),
        shards=shards,
        cells_per_shard=cells_per_shard,
        block_tokens=size,
        block_starts=text.first_positions,
        word_counts=counts,
        is_split=pieces > 1,
        is_kept=is_kept,
    )
    outline.save(out / OUTLINE)
    for shard in range(shards):
        (out / shard_folder(shard)).mkdir()
    if cells_per_shard:
        units_of = np.stack([np.cumsum(pieces, dtype=np.int32) - pieces, pieces], axis=1)
        cells = assign_cells(_unit_loads(text, units_of, loads), shards * cells_per_shard)
        _write_cells(text, units_of, cells.view(np.uint32), outline, out)
    return outline


def _piece_tokens(positions: int, order: int) -> int:
    """Choose the number of tokens in a cell and in a block.

    Small ones stay in the cache, but each block exchanges a slice with each cell, so they grow with
    the square root of the text as far as memory allows.
    """
    affordable = runtime.current().memory_bytes // (runtime.thread_count() * (400 + 16 * order))
    return max(min(max(int(120 * math.sqrt(positions)), 1 << 17), affordable), 1 << 14)


def _routed(
    text: NDArray[np.int32], units_of: NDArray[np.int32], groups: Rows, n_groups: int
) -> tuple[Rows, Rows]:
    routes, sizes = np.empty(len(text), np.uint32), np.zeros(n_groups, np.uint32)
    route(text, units_of, groups, routes, sizes)
    return routes, sizes


def _unit_loads(
    text: MarkedText, units_of: NDArray[np.int32], word_loads: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Return each unit's number of records. For split words that takes a pass over the text."""
    pieces = units_of[:, 1]
    loads, is_split = np.repeat(word_loads, pieces), np.repeat(pieces > 1, pieces)
    if split := int(is_split.sum()):
        groups = np.where(is_split, np.cumsum(is_split) - 1, split).astype(np.uint32)
        sizes = runtime.parallel_map(
            lambda block: _routed(text.block(block), units_of, groups, split + 1)[1],
            range(len(text)),
        )
        loads[is_split] = np.sum(sizes, axis=0)[:split]
    return loads


def _write_cells(
    text: MarkedText, units_of: NDArray[np.int32], cells: Rows, outline: Outline, out: Path
) -> None:
    paths = [
        out / shard_folder(shard) / f"{cell}.records"
        for shard in range(outline.shards)
        for cell in outline.cells(shard)
    ]

    def sort(block: int) -> list[Records]:
        runtime.checkpoint(block / len(text))
        tokens = text.block(block)
        routes, sizes = _routed(tokens, units_of, cells, len(paths))
        cursors = np.cumsum(sizes, dtype=np.uint32) - sizes
        records = np.empty((sizes.sum(), outline.order + 1), np.uint32)
        first = int(text.first_positions[block])
        write_records(tokens, first, routes, cursors, records)
        if outline.is_long:
            records = with_high_halves(records, first)
        return np.split(records, cursors[:-1])

    def append(runs: list[Records]) -> None:
        for path, records in zip(paths, runs, strict=True):
            with path.open("ab") as file:
                file.write(records.reshape(-1).data)

    runtime.parallel_stream(sort, range(len(text)), append)
