"""Any model's n-grams in linked form, whole or an order at a time."""

from collections.abc import Iterator
from functools import partial

from topoglot.lm.arena import Arena
from topoglot.lm.editing.linked import Backoffs, Level, LinkedNgrams
from topoglot.lm.editing.linking import Order, check_rows, link
from topoglot.lm.editing.listed import StreamedOrder
from topoglot.lm.editing.stored import StoredNgrams
from topoglot.lm.ngrams import NgramSource


def linked(source: NgramSource, arena: Arena) -> LinkedNgrams:
    """Link a whole model, unless it is linked already. Its backoffs are worked out anew."""
    if isinstance(source, LinkedNgrams):
        return source
    return LinkedNgrams(source.vocabulary, [level for level, _ in levels_of(source, arena)], arena)


def levels_of(source: NgramSource, arena: Arena) -> Iterator[tuple[Level, Backoffs]]:
    """Yield each order's level and the source's own backoffs for it, from the words up."""
    if isinstance(source, LinkedNgrams):
        for order, level in enumerate(source.levels, 1):
            yield level, partial(source.log10_backoffs, order)
        return
    if isinstance(source, StoredNgrams):
        orders: Iterator[Order] = source.orders(arena)
    else:
        check_rows(source.counts)
        orders = (StreamedOrder(source, n, arena) for n in range(1, len(source.counts) + 1))
    for level, read in link(orders, source.counts, arena):
        yield level, read.backoffs()
