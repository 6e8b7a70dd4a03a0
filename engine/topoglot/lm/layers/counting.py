"""Counting a cell's n-grams for the total model and all the components at once.

From trigrams up, a context that occurs only once is left out with its one n-gram. That changes no
other probability, and spares most of the work on long n-grams.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.lm.estimation import files
from topoglot.lm.layers.items import (
    NOBODY,
    TOTAL,
    Items,
    Pairs,
    Rows,
    number_pairs,
    renumbered,
    shifted,
    sums,
)
from topoglot.lm.layers.records import ANCHOR, NEXT
from topoglot.text.vocabulary import BOS, EOS

_TALLIES = 6  # Counts are tallied as 0 to 4, or as more.


class Level(NamedTuple):
    """The n-grams of one order with their contexts.

    Attributes:
        ngrams: They have Kneser-Ney's adjusted counts.
        contexts: Each has the sum of the counts of its n-grams that were pruned.
        links: The item of `contexts` that each item of `ngrams` follows.
        tallies: For each owner, how many n-grams had each small count before they were pruned.
    """

    ngrams: Items
    contexts: Items
    links: Rows
    tallies: NDArray[np.int64]

    @classmethod
    def concatenate(cls, parts: Sequence["Level"], longer: Sequence[list["Level"]]) -> "Level":
        """Join parts whose parents already refer to the same entries.

        Each of the last parts has a list of `longer` levels. The first of those, if there is one,
        is replaced by one whose parents refer to the result.
        """
        ngrams, contexts, links, tallies = zip(*parts, strict=True)
        starts = np.cumsum(
            [(0, 0), *((len(p.ngrams.words), len(p.contexts.words)) for p in parts)], 0
        )
        for levels, own in zip(longer, starts[-1 - len(longer) : -1].tolist(), strict=True):
            if levels:
                above, before = levels[0].ngrams, levels[0].contexts
                levels[0] = levels[0]._replace(
                    ngrams=above._replace(parents=above.parents + own[0]),
                    contexts=before._replace(parents=before.parents + own[1]),
                )
        joined = np.concatenate(shifted(links, [len(own.owners) for own in contexts]))
        summed = np.sum(tallies, axis=0)
        return cls(Items.concatenate(ngrams), Items.concatenate(contexts), joined, summed)

    def with_parents(self, ngram_numbers: Rows, context_numbers: Rows) -> "Level":
        """Follow a renumbering of the entries of the order below."""
        ngrams, contexts = self.ngrams, self.contexts
        return self._replace(
            ngrams=ngrams._replace(parents=ngram_numbers.take(ngrams.parents)),
            contexts=contexts._replace(parents=context_numbers.take(contexts.parents)),
        )

    def pruned(self, is_kept: NDArray[np.bool_]) -> tuple["Level", Rows, Rows]:
        """Tally the n-grams, then keep the marked items and their contexts.

        Also returns the new numbers of the entries of the n-grams and of the contexts.
        """
        ngrams, contexts, links, tallies = self
        kept = is_kept & (ngrams.owners != NOBODY)
        dropped = sums(links, ngrams.counts * ~kept, len(contexts.owners))
        tallies = tally(ngrams, len(tallies))
        ngrams, ngram_numbers, rows = ngrams.take(kept)
        links, is_followed = links.take(rows), np.zeros(len(dropped), np.bool_)
        is_followed[links] = True
        contexts, context_numbers, rows = contexts._replace(counts=dropped).take(is_followed)
        level = Level(ngrams, contexts, renumbered(rows, len(dropped)).take(links), tallies)
        return level, ngram_numbers, context_numbers


class Counted(NamedTuple):
    """What a cell holds. A frequent anchor's bigrams are in several cells, so they are unpruned.

    Attributes:
        levels: They start with the bigrams, whose parents are words. The counts of those bigrams'
            contexts are the adjusted counts of the anchors as unigrams.
        bigram_counts: How often each bigram's entry occurs.
        distinct: The number of n-grams from trigrams up, before any were left out.
    """

    levels: list[Level]
    bigram_counts: Rows
    distinct: int

    def save(self, path: Path) -> None:
        arrays: list[NDArray[np.integer]] = [self.bigram_counts]
        for ngrams, contexts, links, tallies in self.levels:
            arrays += [*ngrams, *contexts, links, tallies]
        files.save(path, {str(i): a for i, a in enumerate(arrays)}, {"distinct": self.distinct})

    @classmethod
    def load(cls, path: Path) -> "Counted":
        stored, n = files.load(path), len(Items._fields)
        bigram_counts, *arrays = stored.arrays.values()
        by_level = (arrays[at : at + 2 * n + 2] for at in range(0, len(arrays), 2 * n + 2))
        levels = [Level(Items(*own[:n]), Items(*own[n:-2]), *own[-2:]) for own in by_level]
        return cls(levels, bigram_counts, stored.meta["distinct"])


def tally(items: Items, n_owners: int) -> NDArray[np.int64]:
    """Return how many items of each owner have the counts 0 to 4, and how many have more."""
    bins = items.owners * np.uint32(_TALLIES) + np.minimum(items.counts, _TALLIES - 1)
    return np.bincount(bins, minlength=n_owners * _TALLIES).reshape(n_owners, _TALLIES)


def count_cell(
    records: Rows, thresholds: Sequence[int], kind_orders: Sequence[int], n_owners: int
) -> Counted:
    """Count decoded records.

    `thresholds` has the pruning threshold of each order. `kind_orders` has the order of each kind
    of component, which is at least 3 and never rises from one kind to the next.
    """
    top = len(thresholds)
    words = records[:top]
    owners = np.concatenate([np.full_like(records[:1], TOTAL), records[top:] + np.uint32(NOBODY)])
    no_tallies = np.zeros((n_owners, _TALLIES), np.int64)
    context_ids, pairs = number_pairs(owners, words[ANCHOR])
    contexts = _items(pairs, owners)
    ngram_ids, pairs = number_pairs(context_ids, words[NEXT])
    ngrams = _items(pairs, owners)
    ngrams = ngrams._replace(parents=ngrams.words, words=contexts.words.take(ngrams.parents))
    levels = [Level(ngrams, contexts, pairs.parents, no_tallies)]
    bigram_counts, are_kept, distinct = pairs.counts[: pairs.n_entries].copy(), [], 0
    rows = np.arange(records.shape[1])  # These records still count.
    for order in range(3, top + 1):
        kinds = 1 + sum(own >= order for own in kind_orders)
        is_long = words[order - 2] != BOS
        kept = np.flatnonzero(is_long.take(rows))
        rows, parents = rows.take(kept), context_ids[:kinds].take(kept, axis=1)
        context_ids, pairs = number_pairs(parents, words[order - 1].take(rows))
        contexts = _items(pairs, owners[:kinds].take(rows, axis=1))
        if order == 3:
            anchors = levels[0].contexts.counts
            anchors[:] = np.bincount(pairs.parents, minlength=len(anchors))
        is_long &= words[ANCHOR] != EOS
        shared = np.flatnonzero((pairs.counts.take(context_ids[0]) > 1) & is_long.take(rows))
        rows, context_ids = rows.take(shared), context_ids.take(shared, axis=1)
        parents = ngram_ids[:kinds].take(kept.take(shared), axis=1)
        ngram_ids, pairs = number_pairs(parents, words[order - 1].take(rows))
        # A suffix's adjusted count has one for each different word before it.
        lower = levels[-1].ngrams.counts
        lower -= sums(pairs.parents, pairs.counts - np.uint32(1), len(lower))
        ngrams = _items(pairs, owners[:kinds].take(rows, axis=1))
        levels.append(Level(ngrams, contexts, context_ids.take(pairs.firsts), no_tallies))
        are_kept.append(pairs.counts.take(pairs.entries) > thresholds[order - 1])
        if order < top:  # Where a kind of component ends early, its own counts decide.
            is_last = pairs.firsts >= len(rows) * (1 + sum(own > order for own in kind_orders))
            are_kept[-1] &= ~is_last | (pairs.counts > thresholds[order - 1])
        distinct += pairs.n_entries + int(np.count_nonzero(is_long)) - len(rows)
    for order in range(3, top + 1):
        levels[order - 2], *numbers = levels[order - 2].pruned(are_kept[order - 3])
        if order < top:
            levels[order - 1] = levels[order - 1].with_parents(*numbers)
    ngrams, contexts, links, _ = levels[0]
    # Copies let go of the larger arrays that these are views of.
    ngrams, contexts = (Items(*map(np.copy, items)) for items in (ngrams, contexts))
    levels[0] = Level(ngrams, contexts, links.copy(), no_tallies)
    return Counted(levels, bigram_counts, distinct)


def _items(pairs: Pairs, owners: Rows) -> Items:
    entries = slice(pairs.n_entries)
    own = pairs.entries, owners.take(pairs.firsts), pairs.counts
    return Items(pairs.parents[entries], pairs.words[entries], *own)
