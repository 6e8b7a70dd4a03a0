"""The second step of building a table: a piece per range of first source words, and their join."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.arrayfile import Chunked
from topoglot.kernels.ragged import offsets_of, stable_order
from topoglot.mt.phrases.counting import Counted
from topoglot.mt.phrases.extraction import AlignedText, spell_targets
from topoglot.mt.phrases.scoring import Scorer
from topoglot.mt.phrases.settings import PhraseSettings
from topoglot.mt.phrases.spill import Spill, Spilled
from topoglot.mt.phrases.trie import Trie, build_trie


class Column(NamedTuple):
    rows: Spilled
    levels: NDArray[np.int64]  # Where the rows of source phrases of 1, 2, ... words start and end


Piece = dict[str, Column]


def build_piece(
    text: AlignedText, counted: Counted, scorer: Scorer, settings: PhraseSettings, spill: Spill
) -> Piece:
    """Rank, prune and score all pairs of some source phrases. Offsets are kept as row sizes."""
    # In the order of the text, ties below do not depend on the shards, and reads are local.
    places = counted.pairs.view(np.uint32).reshape(-1, counted.pairs.itemsize // 4)
    counted = counted.take(np.argsort(places[:, 0].astype(np.int64) << 32 | places[:, 1]))
    pairs = counted.pairs
    trie = _trie_of(text, pairs)
    source_counts = np.bincount(trie.nodes, pairs["count"]).astype(np.float32)
    source_types = np.bincount(trie.nodes)

    lexical = np.exp(0.1 * (pairs["source_lexical"] + pairs["target_lexical"]))
    merit = ((pairs["count"].astype(np.float32) - 0.5) * lexical).view(np.int32)
    order = stable_order(2**31 - 1 - merit)
    order = order[stable_order(trie.nodes[order])]
    ranks = np.arange(len(order)) - offsets_of(source_types)[trie.nodes[order]]
    common = (pairs["count"] >= settings.min_count) | (pairs["source_length"] == 1)
    order = order[(ranks < settings.max_translations) & common[order]]
    pairs, groups = counted.take(order)
    nodes = trie.nodes[order]
    source_counts, source_types = source_counts[nodes], source_types[nodes]
    if settings.min_count > 1:
        trie = _trie_of(text, pairs)
        nodes = trie.nodes

    target_offsets = offsets_of(pairs["target_length"])
    words, links = np.empty(target_offsets[-1], np.int32), np.empty(target_offsets[-1], np.uint32)
    unaligned = np.empty((len(pairs), 2), np.int32)
    spell_targets(text, pairs, words, links, unaligned)
    scores = scorer.scores(pairs, source_counts, source_types.astype(np.float32), unaligned)
    counts = np.stack([pairs["target_count"], source_counts, pairs["count"]], 1, dtype=np.float32)

    pairs_per_node = np.bincount(nodes, minlength=len(trie.node_words))
    node_levels = np.ones(settings.max_phrase_length + 1, np.int64)
    for length in range(settings.max_phrase_length):
        node_levels[length + 1] = trie.child_offsets[node_levels[length]]
    pair_levels = offsets_of(pairs_per_node)[node_levels]
    columns = {
        "node_words": (trie.node_words, node_levels),
        "child_offsets": (np.diff(trie.child_offsets).astype(np.int32), node_levels),
        "pair_offsets": (pairs_per_node.astype(np.int32), node_levels),
        "target_offsets": (pairs["target_length"], pair_levels),
        "target_words": (words, target_offsets[pair_levels]),
        "target_links": (links, target_offsets[pair_levels]),
        "scores": (scores, pair_levels),
        "reordering": (scorer.reordering(pairs), pair_levels),
        "counts": (counts, pair_levels),
        "group_offsets": (pairs["n_groups"], pair_levels),
        "group_counts": (
            groups.view(np.int32).reshape(-1, 3),
            offsets_of(pairs["n_groups"])[pair_levels],
        ),
    }
    return {name: Column(spill.put(rows), levels) for name, (rows, levels) in columns.items()}


def _trie_of(text: AlignedText, pairs: NDArray[Any]) -> Trie:
    starts = text.source_offsets.take(pairs["sentence"]) + pairs["source_start"]
    return build_trie(text.sources, starts, np.ascontiguousarray(pairs["source_length"]))


def join_pieces(pieces: list[Piece]) -> dict[str, Chunked]:
    """The arrays of the whole table: the root, then each length of phrase from each piece."""
    n_first_words = sum(int(np.diff(piece["node_words"].levels)[0]) for piece in pieces)
    roots = {"node_words": [0], "child_offsets": [1, 1 + n_first_words], "pair_offsets": [0, 0]}
    joined = {}
    for name in pieces[0]:
        columns = [piece[name] for piece in pieces]
        is_offsets = name.endswith("_offsets")
        dtype = np.dtype(np.int64) if is_offsets else columns[0].rows.dtype
        head = np.array(roots.get(name, [0] * is_offsets), dtype)
        n_rows = len(head) + sum(int(column.levels[-1] - column.levels[0]) for column in columns)
        shape = (n_rows, *columns[0].rows.shape[1:])
        joined[name] = Chunked(dtype, shape, _chunks(head, columns, is_offsets))
    return joined


def _chunks(head: NDArray[Any], columns: list[Column], is_offsets: bool) -> Iterator[NDArray[Any]]:
    yield head
    total = head[-1] if is_offsets else 0
    for level in range(len(columns[0].levels) - 1):
        for column in columns:
            runtime.checkpoint()
            rows = column.rows.rows(*column.levels[level : level + 2])
            if is_offsets and len(rows):
                rows = rows.cumsum(dtype=np.int64) + total
                total = rows[-1]
            yield rows
