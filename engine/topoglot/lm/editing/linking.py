"""Finding the context and the suffix of every n-gram among those of the order below.

Only an n-gram's first word and the key of its suffix are needed, because its context is that word
followed by the suffix's context. So a stored model is linked without rebuilding its words.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.jit import kernel
from topoglot.lm.arena import Arena
from topoglot.lm.editing.linked import NO_LINKS, Backoffs, Floats, Keys, Level, Rows
from topoglot.lm.keys import HALF, extend_key, ngram_key

Finder = Callable[[Keys], Rows]  # It gives the row of each key, and raises if one is missing.
Visitor = Callable[[slice, Rows, Keys], None]  # It takes rows, first words and suffixes' keys.

_MAX_ROWS = 2**30


class Order(Protocol):
    """The n-grams of one order as the linker reads them. Values are ready after `scan`."""

    log10_probs: Floats

    def backoffs(self) -> Backoffs:
        """Give access to the backoffs, without keeping the order's other arrays alive."""

    def scan(self, visit: Visitor) -> None:
        """Show every row to `visit`, a block at a time and from any thread. Words need no scan."""

    def finder(self) -> Finder:
        """Index the rows by key. This is called at most once, and not for the highest order."""


OrderT = TypeVar("OrderT", bound=Order)


def link(
    orders: Iterable[OrderT], counts: Sequence[int], arena: Arena
) -> Iterator[tuple[Level, OrderT]]:
    """Yield the linked level of each of `orders`, from the words up, with the order itself."""
    lower, context_keys = None, np.empty(0, np.uint64)
    for done, order in enumerate(orders):
        level = Level(NO_LINKS, NO_LINKS, order.log10_probs)
        if lower:
            contexts, suffixes = (arena.zeros(counts[done], np.uint32) for _ in range(2))
            level = Level(contexts, suffixes, order.log10_probs)
            find, lower_keys = lower.finder(), context_keys
            context_keys = arena.zeros(counts[done] if done + 1 < len(counts) else 0, np.uint64)
            with runtime.stage(*(sum(counts[:n]) / sum(counts) for n in (done, done + 1))):
                order.scan(partial(_link_rows, find, lower_keys, level, context_keys))
            del find, lower_keys  # The caller can use their memory.
        lower = order
        yield level, order


def _link_rows(
    find: Finder,
    lower_context_keys: Keys,
    level: Level,
    context_keys: Keys,
    rows: slice,
    first_words: Rows,
    suffix_keys: Keys,
) -> None:
    """Fill `rows` of the level's links, and of `context_keys` unless that is empty."""
    runtime.checkpoint(rows.start / max(len(level.suffixes), 1))
    level.suffixes[rows] = find(suffix_keys)
    keys = first_words.astype(np.uint64) << HALF  # A bigram's context is its first word.
    if len(lower_context_keys):
        _extend(lower_context_keys, level.suffixes[rows], first_words, keys)
    level.contexts[rows] = find(keys)
    if len(context_keys):
        context_keys[rows] = keys


def check_rows(counts: Sequence[int], path: Path | None = None) -> None:
    """Refuse an order that has too many n-grams to index."""
    if max(counts) > _MAX_ROWS:
        raise InputError(f"one order has over {_MAX_ROWS:,} n-grams", "use a pruned model", path)


def keys_of(words: NDArray[np.int32], first: int = 0, stop: int | None = None) -> Keys:
    """Return the key of the n-gram in columns `first` to `stop` of each row."""
    keys = np.empty(len(words), np.uint64)
    _keys(words, first, slice(stop).indices(words.shape[1])[1], keys)
    return keys


@kernel
def _keys(words: NDArray[np.int32], first: int, stop: int, out: Keys) -> None:
    for row in range(len(words)):
        out[row] = ngram_key(words[row, first:stop])


@kernel
def _extend(keys: Keys, rows: Rows, words: Rows, out: Keys) -> None:
    for item in range(len(rows)):
        out[item] = extend_key(keys[rows[item]], words[item])
