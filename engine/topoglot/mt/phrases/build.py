"""Building a phrase table from word-aligned text, in shards that fit the memory limit.

Pairs are counted in shards of target phrases, then regrouped on disk by their first source word,
scored in pieces and joined. The file is the same for any number of shards.
"""

import math
import threading
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.kernels.ragged import offsets_of, stable_order
from topoglot.mt.alignment.links import Alignment
from topoglot.mt.phrases.counting import GROUP_COUNT, Counted, count_shard, find_occurrences
from topoglot.mt.phrases.extraction import PAIR, AlignedText
from topoglot.mt.phrases.lexical import lexical_factors
from topoglot.mt.phrases.pieces import Piece, build_piece, join_pieces
from topoglot.mt.phrases.scoring import Scorer, Statistics
from topoglot.mt.phrases.settings import PhraseSettings
from topoglot.mt.phrases.spill import Spill, Spilled
from topoglot.mt.phrases.table import PhraseTable, save_arrays
from topoglot.text.corpus import Corpus

_BYTES_PER_OCCURRENCE = 150  # This is the peak while a shard is counted.
_BYTES_PER_PAIR = 400  # This is the peak while a piece is built.
_PIECE_PAIRS = 150_000  # Pieces of this size stay in the processor's cache.
_SHARD_OCCURRENCES = 2_000_000
_MAX_SHARDS_FOR_SPEED = 16  # Each shard reads the whole text, so only memory asks for more.
_SAMPLE_SHARDS = 61


class _Shard(NamedTuple):
    """Counted pairs on disk, ordered by their first source word."""

    pairs: Spilled
    groups: Spilled
    pair_offsets: NDArray[np.int64]  # Per piece
    group_offsets: NDArray[np.int64]


def build_table(
    source: Corpus,
    target: Corpus,
    alignment: Alignment,
    path: Path,
    settings: PhraseSettings | None = None,
    groups: NDArray[np.integer] | None = None,
) -> PhraseTable:
    """Write the table to `path`, and return it mapped.

    With `groups`, a label below 65,536 per sentence, it also keeps each pair's counts by group.
    """
    settings = settings or PhraseSettings()
    alignment.check(source, target)
    source_factors, target_factors = lexical_factors(source, target, alignment)
    text = AlignedText(
        source.tokens, source.sentence_offsets, source_factors,
        target.tokens, target.sentence_offsets, target_factors,
        alignment.links, alignment.offsets,
    )  # fmt: skip
    n_shards, piece_of_word = _partition(text, source.counts(), settings.max_phrase_length)
    n_pieces = int(piece_of_word[-1]) + 1
    statistics = Statistics.empty((len(source.vocabulary), len(target.vocabulary)))
    statistics_lock = threading.Lock()

    def count(shard: int) -> _Shard:
        runtime.checkpoint(0.05 + 0.35 * shard / n_shards)
        counted = count_shard(text, groups, settings.max_phrase_length, shard, n_shards)
        with statistics_lock:
            statistics.add(text, counted.pairs)
        starts = text.source_offsets.take(counted.pairs["sentence"]) + counted.pairs["source_start"]
        pieces = piece_of_word.take(text.sources.take(starts))
        pairs, by_group = counted.take(stable_order(pieces))
        pair_offsets = offsets_of(np.bincount(pieces, minlength=n_pieces))
        group_offsets = offsets_of(pairs["n_groups"])[pair_offsets]
        return _Shard(counts.put(pairs), counts.put(by_group), pair_offsets, group_offsets)

    def score(piece: int) -> Piece:
        runtime.checkpoint(0.4 + 0.5 * piece / n_pieces)
        pairs = _gather([(s.pairs, s.pair_offsets) for s in shards], piece, PAIR)
        by_group = _gather([(s.groups, s.group_offsets) for s in shards], piece, GROUP_COUNT)
        return build_piece(text, Counted(pairs, by_group), scorer, settings, scored)

    with closing(Spill(path.parent)) as scored:
        with closing(Spill(path.parent)) as counts:
            shards = runtime.parallel_map(count, range(n_shards))
            scorer = Scorer(text, statistics, settings.smoothing)
            arrays = join_pieces(runtime.parallel_map(score, range(n_pieces)))
        if groups is None:
            del arrays["group_offsets"], arrays["group_counts"]
        save_arrays(path, arrays, source.vocabulary, target.vocabulary)
    return PhraseTable.load(path)


def _partition(
    text: AlignedText, word_counts: NDArray[np.int64], max_length: int
) -> tuple[int, NDArray[np.int64]]:
    """The number of shards to count in, and the piece of each first source word."""
    n_occurrences = _estimate_occurrences(text, max_length)
    spare = runtime.current().memory_bytes - sum(array.nbytes for array in text)
    per_thread = max(spare, runtime.current().memory_bytes // 4) / (2 * runtime.thread_count())
    n_shards = max(
        min(math.ceil(n_occurrences / _SHARD_OCCURRENCES), _MAX_SHARDS_FOR_SPEED),
        math.ceil(n_occurrences * _BYTES_PER_OCCURRENCE / per_thread),
        1,
    )
    n_pieces = max(1, n_occurrences / min(_PIECE_PAIRS, per_thread / _BYTES_PER_PAIR))
    shares = (word_counts.cumsum() - word_counts) / max(word_counts.sum(), 1)
    return n_shards, np.unique(np.floor(shares * n_pieces), return_inverse=True)[1]


def _estimate_occurrences(text: AlignedText, max_length: int) -> int:
    """Scale up one of many shards. Short phrases vary too much between shards to be sampled."""
    occurrences, _ = find_occurrences(text, max_length, 0, _SAMPLE_SHARDS)
    return int((occurrences["target_length"] > 1).sum()) * _SAMPLE_SHARDS + 2 * len(text.targets)


def _gather(
    parts: list[tuple[Spilled, NDArray[np.int64]]], piece: int, dtype: np.dtype
) -> NDArray[np.void]:
    """Read one piece's rows from every shard."""
    ends = offsets_of([offsets[piece + 1] - offsets[piece] for _, offsets in parts])
    rows = np.empty(ends[-1], dtype)
    for index, (spilled, offsets) in enumerate(parts):
        spilled.rows(offsets[piece], offsets[piece + 1], rows[ends[index] : ends[index + 1]])
    return rows
