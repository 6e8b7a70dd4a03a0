"""Step 2: find a cell's n-grams and their adjusted counts.

`CELL.counts` holds the n-grams, for the estimate. `CELL.summary` holds what the reduce needs.
"""

from pathlib import Path

import numpy as np

from topoglot.arrayfile import Arrays
from topoglot.errors import InputError
from topoglot.lm.estimation import files
from topoglot.lm.estimation.files import Outline
from topoglot.lm.estimation.grouping import group, group_ids, number_groups, shared_rows
from topoglot.lm.estimation.names import SUMMARIES
from topoglot.lm.estimation.records import (
    ANCHOR,
    BUCKETS_PER_WORD,
    WORD,
    Rows,
    sort_into_buckets,
    whole_positions,
)
from topoglot.lm.estimation.smoothing import adjust_counts, counts_of_counts

_MAX_CELL_RECORDS = 2**31 - 1  # Within a cell, rows and counts have 32 bits.


def count_cell(outline: Outline, cell: int, records_folder: Path, out: Path) -> None:
    columns, ends = _read_columns(records_folder / f"{cell}.records", outline)
    arrays, raw_bigrams, anchors = _count(columns, ends, outline)

    # A split word's bigrams are only parts of counts. The reduce sums and estimates them.
    is_split = outline.is_split[anchors[arrays["2.contexts"]]]
    summary = {
        "split.positions": arrays["2.positions"][is_split],
        "split.words": arrays["2.suffixes"][is_split],
        "split.anchors": anchors[arrays["2.contexts"][is_split]],
        "split.adjusted": np.abs(arrays["2.counts"][is_split]),
        "split.raw": raw_bigrams[is_split],
        "continued": arrays["2.suffixes"][~is_split],
    }
    arrays["2.counts"][is_split] = 0
    orders = range(2, outline.order + 1)
    summary["counts_of_counts"] = np.stack(
        [counts_of_counts(arrays[f"{n}.counts"]) for n in orders]
    )
    files.save(out / f"{cell}.counts", {**arrays, "anchors": anchors})
    files.save(out / SUMMARIES / f"{cell}.summary", summary)


def _read_columns(path: Path, outline: Outline) -> tuple[Rows, Rows]:
    width = outline.order + 1 + outline.is_long
    if path.stat().st_size > 4 * width * _MAX_CELL_RECORDS:
        cause = f"one pair of tokens occurs about {_MAX_CELL_RECORDS:,} times or more"
        raise InputError(cause, "build models of parts of the text, and mix them")
    records = np.fromfile(path, np.uint32).reshape(-1, width)
    columns, ends = (
        np.empty(records.shape[::-1], np.uint32),
        np.zeros(BUCKETS_PER_WORD * BUCKETS_PER_WORD, np.uint32),
    )
    sort_into_buckets(records, outline.order, np.empty((2, len(records)), np.uint32), ends, columns)
    return columns, ends


def _count(columns: Rows, ends: Rows, outline: Outline) -> tuple[Arrays, Rows, Rows]:
    """Return each order's arrays, the bigrams' raw counts, and each one-word context's word."""
    everything = np.arange(columns.shape[1], dtype=np.uint32)
    anchor_ends = ends[BUCKETS_PER_WORD - 1 :: BUCKETS_PER_WORD]
    contexts = group(columns[ANCHOR], np.zeros_like(everything), everything, anchor_ends)
    ngrams = group(columns[WORD], contexts.leaders, everything, anchor_ends)
    arrays: Arrays = {}
    positions, raw_counts = whole_positions(columns, outline.order), []
    suffixes, suffix_ids = ngrams, everything
    for order in range(2, outline.order + 1):
        words = columns[order]
        if order > 2:
            # A record whose context or suffix is unique has a unique n-gram.
            contexts = group(
                words, contexts.leaders, shared_rows(words, contexts, contexts.rows), ends
            )
            rows = shared_rows(words, contexts, shared_rows(words, ngrams, ngrams.rows))
            ngrams = group(words, ngrams.leaders, rows, ends)
        leaders, ids = number_groups(words, ngrams)
        context_leaders, context_ids = number_groups(words, contexts)
        arrays[f"{order}.contexts"] = group_ids(contexts, context_ids, leaders)
        if order > 2:
            arrays[f"{order}.positions"] = positions.take(leaders)
            arrays[f"{order}.suffixes"] = group_ids(suffixes, suffix_ids, leaders)
        else:
            # Records are in text order only within a bucket, and those of a bigram fill several.
            earliest = positions.copy()
            np.minimum.at(earliest, ngrams.leaders, positions)
            arrays["2.positions"], arrays["2.suffixes"] = earliest[leaders], columns[WORD][leaders]
            anchors = words[context_leaders]
        suffixes, suffix_ids = ngrams, ids
        raw_counts.append(ngrams.sizes.take(leaders))
    for order, raw in enumerate(raw_counts, 2):
        arrays[f"{order}.counts"] = counts = np.zeros(len(raw), np.int32)
        longer = arrays.get(f"{order + 1}.suffixes", everything[:0])
        adjust_counts(longer, raw, outline.thresholds[order - 1], counts)
    return arrays, raw_counts[0], anchors
