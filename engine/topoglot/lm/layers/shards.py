"""From a shard's records to its file of the finished model."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.kernels.ragged import offsets_of, stable_order
from topoglot.lm.arena import Arena
from topoglot.lm.compact.amounts import round_coarsely, round_up_finely
from topoglot.lm.compact.storage import SHARD_FORMAT, table_arrays
from topoglot.lm.compact.tables import NO_ROWS, Table, pack_table, place
from topoglot.lm.estimation.smoothing import discounts
from topoglot.lm.layers.counting import Counted, Level, count_cell, tally
from topoglot.lm.layers.items import FIRST_COMPONENT, NOBODY, TOTAL, Items, Rows, sums
from topoglot.lm.layers.records import ShardRecords
from topoglot.text.vocabulary import BOS

# A component's counts of counts are smoothed with so many n-grams that behave like all components'.
_PRIOR_NGRAMS = 1000
# A frequent anchor's cells repeat its bigrams, so these are summed after every so many cells.
_MERGED_CELLS = 24


def write_cells(
    path: Path,
    records: Sequence[Path],
    cells: range,
    thresholds: Sequence[int],
    kind_orders: Sequence[int],
    n_components: int,
) -> None:
    """Count a run of a shard's cells ahead of `write_shard`, and write them as one."""
    source = ShardRecords(records, len(thresholds) + len(kind_orders))
    n_owners = FIRST_COMPONENT + n_components
    bigrams, longer, distinct = _count_all(
        lambda cell: count_cell(source.cell(cell), thresholds, kind_orders, n_owners), cells
    )
    levels = [bigrams.level]
    while longer[0]:
        levels.append(Level.concatenate([own.pop(0) for own in longer], longer))
    Counted(levels, bigrams.counts, distinct).save(path)


def write_shard(
    path: Path,
    records: Sequence[Path],
    thresholds: Sequence[int],
    kind_orders: Sequence[int],
    n_components: int,
    arena: Arena,
    counted: Sequence[Path] = (),
    discounting: float = 1.0,
) -> dict[str, Any]:
    """Estimate a shard from the files of its records. See `count_cell` for the settings.

    In place of records, `counted` may have the files that `write_cells` has made of them all.
    Kneser-Ney's discounts are multiplied by `discounting`.

    Returns the `counts` of n-grams that it holds, with a row for each component and then one for
    the total model, and the number of `distinct` n-grams in its text.
    """
    n_owners = FIRST_COMPONENT + n_components
    if counted:
        found = _count_all(lambda run: Counted.load(counted[run]), range(len(counted)))
    else:
        source = ShardRecords(records, len(thresholds) + len(kind_orders))
        found = _count_all(
            lambda cell: count_cell(source.cell(cell), thresholds, kind_orders, n_owners),
            range(source.n_cells),
        )
    bigrams, longer, distinct = found
    anchors, is_real = bigrams.level.contexts, bigrams.level.ngrams.parents != BOS
    unigrams = anchors.take((anchors.counts > 0) & (anchors.owners != NOBODY))[0]
    # The end of a sentence is an anchor only to be counted as a unigram.
    is_kept = is_real & (bigrams.counts > thresholds[1])
    level, *numbers = bigrams.level.pruned(is_kept[bigrams.level.ngrams.entries])
    del found, bigrams, anchors
    for levels in longer:
        levels[0] = levels[0].with_parents(*numbers)

    owners, nothing = [*range(FIRST_COMPONENT, n_owners), TOTAL], np.zeros(n_owners, np.uint32)
    tallies = tally(unigrams, n_owners)
    codes, freed, totals = _smooth(unigrams, unigrams.owners, tallies, nothing, discounting)
    tables, roots = [_table(unigrams, codes, NO_ROWS, arena)[0]], np.stack([freed, totals])
    counts = [np.bincount(unigrams.owners, minlength=n_owners)]
    for order in range(2, len(thresholds) + 1):
        counts.append(np.bincount(level.ngrams.owners, minlength=n_owners))
        slots = _add_tables(level, tables, arena, discounting)
        if order < len(thresholds):
            level = Level.concatenate([levels.pop(0) for levels in longer], longer)
            level = level.with_parents(*slots)
    arrays, meta = table_arrays(tables)
    arrayfile.save(path, SHARD_FORMAT, arrays | {"roots": roots[:, owners]}, meta)
    distinct += int(is_real.sum())
    return {"counts": np.transpose(counts)[owners].tolist(), "distinct": distinct}


class _Bigrams(NamedTuple):
    level: Level
    counts: Rows  # How often each entry occurs


def _count_all(
    count: Callable[[int], Counted], cells: range
) -> tuple[_Bigrams, list[list[Level]], int]:
    """Return the sum of the cells' bigrams, each cell's longer levels, and the `distinct` ones."""
    longer: list[list[Level]] = []
    bigrams, distinct = None, 0

    def reported(cell: int) -> Counted:
        runtime.checkpoint(0.7 * cells.index(cell) / len(cells))
        return count(cell)

    for first in range(0, len(cells), _MERGED_CELLS):
        counted = runtime.parallel_map(reported, cells[first : first + _MERGED_CELLS])
        bigrams = _add_bigrams(bigrams, counted)
        longer += [cell.levels for cell in counted]
        distinct += sum(cell.distinct for cell in counted)
    assert bigrams is not None
    return bigrams, longer, distinct


def _add_bigrams(before: _Bigrams | None, cells: Sequence[Counted]) -> _Bigrams:
    """Take the bigrams out of some cells, and add them to those `before`, which keep their numbers.

    The cells' trigrams are left with parents that refer to the result.
    """
    parts = [
        *([before] if before else []),
        *(_Bigrams(c.levels.pop(0), c.bigram_counts) for c in cells),
    ]
    raw_counts, longer = np.concatenate([part.counts for part in parts]), [c.levels for c in cells]
    ngrams, contexts, old_links, tallies = Level.concatenate([part.level for part in parts], longer)
    del parts
    ngrams, entry_ids, item_ids = ngrams.merged()
    contexts, context_ids, link_ids = contexts.merged()
    links = np.empty(len(ngrams.owners), np.uint32)
    links[item_ids] = link_ids[old_links]
    for levels in longer:
        levels[0] = levels[0].with_parents(entry_ids, context_ids)
    counts = sums(entry_ids, raw_counts, len(ngrams.words))
    return _Bigrams(Level(ngrams, contexts, links, tallies), counts)


def _add_tables(
    level: Level, tables: list[Table], arena: Arena, discounting: float
) -> tuple[Rows, Rows]:
    """Append an order's contexts and n-grams. Returns the slots of the n-grams and the contexts."""
    codes, freed, totals = _smooth(
        level.ngrams, level.links, level.tallies, level.contexts.counts, discounting
    )
    freed_codes, rounded = round_coarsely(freed)
    total_codes = round_up_finely(totals - freed + rounded)
    del freed, rounded, totals
    contexts, context_slots = _table(level.contexts, freed_codes, total_codes, arena)
    ngrams, slots = _table(level.ngrams, codes, NO_ROWS, arena)
    tables += [contexts, ngrams]
    return slots, context_slots


def _smooth(
    ngrams: Items, links: Rows, tallies: NDArray[np.int64], pruned: Rows, discounting: float
) -> tuple[Rows, NDArray[np.float64], NDArray[np.float64]]:
    """Return the code of each n-gram's discounted count, and each context's freed count and total.

    `pruned` has the count that each context has lost to pruning.
    """
    pooled = tallies[FIRST_COMPONENT:].sum(axis=0)
    smoothed = tallies + pooled * (_PRIOR_NGRAMS / max(pooled.sum(), _PRIOR_NGRAMS))
    smoothed[TOTAL] = tallies[TOTAL]
    # A discount leaves something of every count, since no code stands for zero.
    amounts = np.minimum([discounts(row) for row in smoothed], np.arange(4) * 0.98)
    amounts *= discounting
    taken = amounts.take(ngrams.owners * np.uint32(4) + np.minimum(ngrams.counts, 3))
    codes, rounded = round_coarsely(ngrams.counts - taken)
    freed = sums(links, taken, len(pruned)) + pruned
    return codes, freed, freed + sums(links, rounded.astype(np.float64), len(pruned))


def _table(items: Items, first: Rows, second: Rows, arena: Arena) -> tuple[Table, Rows]:
    """Pack items with their values, of which `second` may be empty. Also returns the slots."""
    placed = place(items.parents, items.words, arena)
    slots = placed.slots()
    item_slots, is_total = slots.take(items.entries), items.owners == TOTAL
    own, posted = np.empty(len(slots), np.intp), np.flatnonzero(~is_total)
    own[item_slots[is_total]] = np.flatnonzero(is_total)
    starts = offsets_of(np.bincount(item_slots.take(posted), minlength=len(slots)))
    posted = posted.take(stable_order(item_slots.take(posted)))

    def values(rows: NDArray[np.intp]) -> tuple[Rows, Rows]:
        return first.take(rows), second.take(rows) if len(second) else NO_ROWS

    components = items.owners.take(posted) - np.uint32(FIRST_COMPONENT)
    return pack_table(placed, values(own), arena, starts, (components, *values(posted))), slots
