"""A phrase table as Moses's text tables, with source phrases in the order of `LC_ALL=C sort`."""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.kernels.ragged import offsets_of, owners_of, positions_of
from topoglot.mt.moses.formatting import NUMBER_BYTES, Phrases, format_rows
from topoglot.mt.phrases.settings import MAX_SOURCE_WORDS
from topoglot.mt.phrases.table import PhraseTable
from topoglot.text.vocabulary import Vocabulary

_CHUNK_PAIRS = 1 << 16


class Run(NamedTuple):
    """Some source phrases."""

    nodes: NDArray[np.int64]
    words: NDArray[np.int32]  # A row each, padded with -1


class TableWriter:
    """The vocabularies have the ids of the table's own, and the spellings to write."""

    def __init__(self, table: PhraseTable, source: Vocabulary, target: Vocabulary) -> None:
        table.check_offsets()
        self._table, self._source, self._target = table, source, target

    def runs(self, nodes: NDArray[np.int64] | None = None) -> Iterator[Run]:
        """The given source phrases, or all, sorted and in runs of moderate size."""
        sizes = np.diff(self._table.arrays.pair_offsets)
        nodes = np.flatnonzero(sizes) if nodes is None else nodes
        if not len(nodes):
            return
        words = self._spell(nodes)
        spellings = [f"{word} ".encode() for word in [*self._source.words(), "|||"]]
        ranks = np.argsort(sorted(range(len(spellings)), key=spellings.__getitem__))
        order = np.lexsort(ranks.astype(np.int32)[words.T[::-1]])
        ends = offsets_of(sizes[nodes[order]])
        cuts = np.searchsorted(ends, np.arange(0, ends[-1], _CHUNK_PAIRS))
        for start, stop in pairwise(np.union1d(cuts, [len(nodes)]).tolist()):
            yield Run(nodes[order[start:stop]], words[order[start:stop]])

    def text(self, run: Run, reordering: bool) -> bytes:
        """The run's lines of the phrase table, or of the reordering table."""
        arrays, counts = self._table.arrays, self._table.counts
        sizes = arrays.pair_offsets[run.nodes + 1] - arrays.pair_offsets[run.nodes]
        pairs = positions_of(arrays.pair_offsets[run.nodes], sizes)
        lengths = arrays.target_offsets[pairs + 1] - arrays.target_offsets[pairs]
        positions = positions_of(arrays.target_offsets[pairs], lengths)
        padded = run.words.repeat(sizes, axis=0)
        source, source_bytes = _phrases(
            self._source, padded[padded >= 0], (padded >= 0).sum(axis=1)
        )
        target, target_bytes = _phrases(self._target, arrays.target_words[positions], lengths)
        scores = (arrays.reordering if reordering else arrays.scores)[pairs]
        links = arrays.target_links[positions]
        counts = counts[pairs] if len(counts) else np.zeros((len(pairs), 0), np.float32)
        whole = np.nan_to_num(counts).clip(0, 1e14).round().astype(np.int64)
        n_numbers = scores.size + whole.size + int(np.bitwise_count(links).sum()) + len(pairs)
        out = np.empty(source_bytes + target_bytes + NUMBER_BYTES * n_numbers, np.uint8)
        return out[: format_rows(out, source, target, scores, links, whole, reordering)].tobytes()

    def _spell(self, nodes: NDArray[np.int64]) -> NDArray[np.int32]:
        arrays = self._table.arrays
        parents = owners_of(np.diff(arrays.child_offsets))
        parents = np.append(0, parents)
        backwards = []
        while nodes.any():
            backwards.append(np.where(nodes > 0, arrays.node_words[nodes], np.int32(-1)))
            nodes = parents[nodes]
            arrayfile.require(len(backwards) <= MAX_SOURCE_WORDS)
        reversed_rows = np.column_stack(backwards[::-1])
        held = reversed_rows >= 0
        words = np.full_like(reversed_rows, -1)
        words[held[:, ::-1]] = reversed_rows[held]
        return words


def _phrases(
    vocabulary: Vocabulary, words: NDArray[np.int32], lengths: NDArray[np.int64]
) -> tuple[Phrases, int]:
    """The phrases, and the bytes that their words take with spaces."""
    arrayfile.require(words.min(initial=0) >= 0)
    size = int((vocabulary.offsets[words + 1] - vocabulary.offsets[words] + 1).sum())
    return Phrases(vocabulary.data, vocabulary.offsets, words, offsets_of(lengths)), size
