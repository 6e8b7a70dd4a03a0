"""From the counts of phrase pairs to their scores."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot.mt.features import LOG_FLOOR
from topoglot.mt.phrases.extraction import AlignedText
from topoglot.mt.phrases.settings import Smoothing

# After Moses's four: minus the inverse of the pair's count (Chen, Kuhn, Foster and Johnson 2011),
# and minus the numbers of unaligned source and target words.
STARTING_WEIGHTS = (0.3, 0.15, 0.3, 0.12, 0.3, -0.1, -0.1)

_GOOD_TURING_COUNTS = 10  # Higher counts are taken as they are.
_EDGE_PRIOR = 10.0  # A word's orientations are smoothed with this many pairs of all words.
_PAIR_PRIOR = 2.0  # A pair's orientations are smoothed with this many from its edge words.


@dataclass
class Statistics:
    """Sums over all distinct pairs, which smoothing needs."""

    counts_of_counts: NDArray[np.int64]  # The last entry takes all higher counts
    # Per side, (previous or next, orientation, word): pairs that have the word at that edge.
    edges: list[NDArray[np.int64]]

    @classmethod
    def empty(cls, vocabulary_sizes: tuple[int, int]) -> "Statistics":
        edges = [np.zeros((2, 3, size), np.int64) for size in vocabulary_sizes]
        return cls(np.zeros(_GOOD_TURING_COUNTS + 2, np.int64), edges)

    def add(self, text: AlignedText, pairs: NDArray[Any]) -> None:
        size = len(self.counts_of_counts)
        self.counts_of_counts += np.bincount(np.minimum(pairs["count"], size - 1), minlength=size)
        for direction in range(2):
            commonest = _orientation_counts(pairs, direction).argmax(axis=0)
            for edges, words in zip(self.edges, _edge_words(text, pairs, direction), strict=True):
                cells = np.bincount(commonest * edges.shape[2] + words, minlength=edges[0].size)
                edges[direction] += cells.reshape(3, -1)


class Scorer:
    def __init__(self, text: AlignedText, statistics: Statistics, smoothing: Smoothing) -> None:
        self._text = text
        self._discounts = _discounts(statistics.counts_of_counts, smoothing).astype(np.float32)
        self._backs_off = smoothing == "kneser-ney"
        self._n_pairs = int(statistics.counts_of_counts.sum())
        overall = statistics.edges[0].sum(axis=2, keepdims=True) + 1.0
        overall /= overall.sum(axis=1, keepdims=True)
        # The two edge words count as independent evidence: p(o | f) p(o | e) / p(o).
        self._evidence = [
            ((edges + _EDGE_PRIOR * overall) / np.sqrt(overall)).astype(np.float32)
            for edges in statistics.edges
        ]

    def scores(
        self,
        pairs: NDArray[Any],
        source_counts: NDArray[np.float32],
        source_types: NDArray[np.float32],
        unaligned: NDArray[np.int32],
    ) -> NDArray[np.float32]:
        """The (n, 7) scores. Kneser-Ney follows Foster, Kuhn and Johnson (2006)."""
        counts = pairs["count"].astype(np.float32)
        discounts = self._discounts.take(pairs["count"], mode="clip")
        kept = counts - discounts
        if self._backs_off:
            kept += (
                discounts * source_types * pairs["target_types"].astype(np.float32) / self._n_pairs
            )
        columns = [
            np.log(kept / pairs["target_count"].astype(np.float32)),
            pairs["source_lexical"],
            np.log(kept / source_counts),
            pairs["target_lexical"],
            -1 / counts,
            *-unaligned.T,
        ]
        return np.stack(columns, axis=1, dtype=np.float32).clip(LOG_FLOOR, 0)

    def reordering(self, pairs: NDArray[Any]) -> NDArray[np.float32]:
        """The (n, 6) orientation scores, smoothed towards the words at that edge of the pair."""
        scores = np.empty((len(pairs), 2, 3), np.float32)
        for direction in range(2):
            sources, targets = _edge_words(self._text, pairs, direction)
            prior = self._evidence[0][direction].take(sources, axis=1)
            prior *= self._evidence[1][direction].take(targets, axis=1)
            prior *= _PAIR_PRIOR / prior.sum(axis=0)
            prior += _orientation_counts(pairs, direction)
            scores[:, direction] = np.log(prior / prior.sum(axis=0)).T
        return scores.reshape(-1, 6)


def _discounts(counts_of_counts: NDArray[np.int64], smoothing: Smoothing) -> NDArray[np.float64]:
    """What to take off each count; the last entry serves all higher ones."""
    counts = np.arange(len(counts_of_counts) - 1)
    seen, seen_once_more = counts_of_counts[:-1] + 1.0, counts_of_counts[1:] + 1.0
    if smoothing == "good-turing":
        ratios = ((counts + 1) * seen_once_more / seen / np.maximum(counts, 1)).clip(0.05, 1)
        return np.append((counts * (1 - np.maximum.accumulate(ratios[1:])[counts - 1]))[:-1], 0)
    if smoothing == "kneser-ney":
        y = seen[1] / (seen[1] + 2 * seen[2])
        modified = counts - (counts + 1) * y * seen_once_more / seen
        return modified[:4].clip(0.25 * counts[:4], 0.97 * counts[:4])
    return np.zeros(1)


def _orientation_counts(pairs: NDArray[Any], direction: int) -> NDArray[np.float32]:
    monotone, swap = pairs["orientations"][:, direction].T
    return np.stack([monotone, swap, pairs["count"] - monotone - swap], dtype=np.float32)


def _edge_words(
    text: AlignedText, pairs: NDArray[Any], direction: int
) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """The first words of both sides, for the previous phrase, or the last, for the next one."""
    sources = text.source_offsets.take(pairs["sentence"]) + pairs["source_start"]
    targets = text.target_offsets.take(pairs["sentence"]) + pairs["target_start"]
    if direction:
        sources += pairs["source_length"] - 1
        targets += pairs["target_length"] - 1
    return text.sources.take(sources), text.targets.take(targets)
