"""Arranging source phrases as a breadth-first trie."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import offsets_of


class Trie(NamedTuple):
    """Node 0 is the empty phrase. The others are ordered by length, then by their word ids."""

    node_words: NDArray[np.int32]  # (n_nodes,)
    child_offsets: NDArray[np.int64]  # (n_nodes + 1,)
    nodes: NDArray[np.int64]  # (n_phrases,), the node of each phrase given


def build_trie(
    words: NDArray[np.int32], starts: NDArray[np.integer], lengths: NDArray[np.integer]
) -> Trie:
    """Index the phrases `words[start : start + length]`, which may repeat."""
    nodes = np.zeros(len(starts), np.int64)
    unfinished = np.flatnonzero(lengths)
    levels, n_nodes = [np.zeros(0, np.int64)], 1
    while len(unfinished):
        depth = len(levels) - 1
        keys = nodes[unfinished] << 31 | words[starts[unfinished] + depth]
        level, ranks = np.unique(keys, return_inverse=True)
        nodes[unfinished] = ranks + n_nodes
        levels.append(level)
        n_nodes += len(level)
        unfinished = unfinished[lengths[unfinished] > depth + 1]
    keys = np.concatenate(levels)
    node_words = np.concatenate([[0], keys & (2**31 - 1)]).astype(np.int32)
    return Trie(node_words, offsets_of(np.bincount(keys >> 31, minlength=n_nodes)) + 1, nodes)
