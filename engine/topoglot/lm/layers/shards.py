"""From a shard's records to its file of the finished model."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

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


def write_shard(
    path: Path,
    records: Sequence[Path],
    thresholds: Sequence[int],
    kind_orders: Sequence[int],
    n_components: int,
    arena: Arena,
) -> dict[str, Any]:
    """Estimate a shard from the files of its records. See `count_cell` for the settings.

    Returns the `counts` of n-grams that it holds, with a row for each component and then one for
    the total model, and the number of `distinct` n-grams in its text.
    """
    source = ShardRecords(records, len(thresholds) + len(kind_orders))
    n_owners = FIRST_COMPONENT + n_components

    def count(cell: int) -> Counted:
        runtime.checkpoint(0.7 * cell / source.n_cells)
        return count_cell(source.cell(cell), thresholds, kind_orders, n_owners)

    cells = runtime.parallel_map(count, range(source.n_cells))
    sizes = _entries_by_cell([cell.levels[0] for cell in cells])
    unigrams, level, numbers, distinct = _merge_bigrams(cells, thresholds[1])
    owners = [*range(FIRST_COMPONENT, n_owners), TOTAL]
    codes, freed, totals = _smooth(
        unigrams, unigrams.owners, tally(unigrams, n_owners), np.zeros(n_owners, np.uint32)
    )
    tables = [_table(unigrams, codes, NO_ROWS, arena)[0]]
    roots, counts = np.stack([freed, totals])[:, owners], [unigrams.owners]
    for order in range(2, len(thresholds) + 1):
        codes, freed, totals = _smooth(
            level.ngrams, level.links, level.tallies, level.contexts.counts
        )
        freed_codes, rounded = round_coarsely(freed)
        total_codes = round_up_finely(totals - freed + rounded)
        contexts, context_slots = _table(level.contexts, freed_codes, total_codes, arena)
        ngrams, slots = _table(level.ngrams, codes, NO_ROWS, arena)
        tables += [contexts, ngrams]
        counts.append(level.ngrams.owners)
        if order < len(thresholds):
            if order == 2:
                slots, context_slots = (
                    _follow(slots, numbers[0]),
                    _follow(context_slots, numbers[1]),
                )
            by_cell = np.split(slots, sizes[0][1:-1]), np.split(context_slots, sizes[1][1:-1])
            parts = [
                cell.levels.pop(0).with_parents(*own)
                for cell, *own in zip(cells, *by_cell, strict=True)
            ]
            level, sizes = Level.concatenate(parts), _entries_by_cell(parts)
    arrays, meta = table_arrays(tables)
    arrayfile.save(path, SHARD_FORMAT, arrays | {"roots": roots}, meta)
    held = np.stack([np.bincount(own, minlength=n_owners)[owners] for own in counts], axis=1)
    return {"counts": held.tolist(), "distinct": distinct}


def _entries_by_cell(levels: Sequence[Level]) -> list[NDArray[np.int64]]:
    """Return where each cell's entries start in a concatenation, for n-grams and for contexts."""
    sizes = [(len(level.ngrams.words), len(level.contexts.words)) for level in levels]
    return [offsets_of(own) for own in zip(*sizes, strict=True)]


def _follow(slots: Rows, numbers: Rows) -> Rows:
    return slots.take(numbers) if len(slots) else numbers


def _merge_bigrams(
    cells: Sequence[Counted], threshold: int
) -> tuple[Items, Level, tuple[Rows, Rows], int]:
    """Take the bigrams out of the cells, and sum and prune them.

    Returns the unigrams, the bigrams, the new number of each cell's entries of bigrams and of their
    contexts, and the number of distinct n-grams from bigrams up.
    """
    ngrams, contexts, old_links, tallies = Level.concatenate([cell.levels.pop(0) for cell in cells])
    ngrams, entry_ids, item_ids = ngrams.merged()
    contexts, context_ids, link_ids = contexts.merged()
    links = np.empty(len(ngrams.owners), np.uint32)
    links[item_ids] = link_ids.take(old_links)
    raw = sums(entry_ids, np.concatenate([cell.bigram_counts for cell in cells]), len(ngrams.words))
    is_real = ngrams.parents != BOS  # The end of a sentence is an anchor only to be counted itself.
    level, numbers, context_numbers = Level(ngrams, contexts, links, tallies).pruned(
        is_real & (raw > threshold)
    )
    unigrams = contexts.take((contexts.counts > 0) & (contexts.owners != NOBODY))[0]
    distinct = int(is_real.sum()) + sum(cell.distinct for cell in cells)
    return unigrams, level, (numbers.take(entry_ids), context_numbers.take(context_ids)), distinct


def _smooth(
    ngrams: Items, links: Rows, tallies: NDArray[np.int64], pruned: Rows
) -> tuple[Rows, NDArray[np.float64], NDArray[np.float64]]:
    """Return the code of each n-gram's discounted count, and each context's freed count and total.

    `pruned` has the count that each context has lost to pruning.
    """
    pooled = tallies[FIRST_COMPONENT:].sum(axis=0)
    smoothed = tallies + pooled * (_PRIOR_NGRAMS / max(pooled.sum(), _PRIOR_NGRAMS))
    smoothed[TOTAL] = tallies[TOTAL]
    # A discount leaves something of every count, since no code stands for zero.
    amounts = np.minimum([discounts(row) for row in smoothed], np.arange(4) * 0.98)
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
    return pack_table(placed, values(own), starts, (components, *values(posted))), slots
