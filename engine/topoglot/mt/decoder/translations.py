"""What the decoder returns."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import offsets_of, positions_of
from topoglot.mt.decoder.models import Mixture
from topoglot.mt.decoder.options import PASSED_THROUGH, Options
from topoglot.mt.decoder.ranking import DISCONTINUOUS, MONOTONE, SWAP
from topoglot.mt.features import DISTORTION, PHRASE_PENALTY, REORDERING, WORD_PENALTY, Weights
from topoglot.text.corpus import Corpus


@dataclass(frozen=True, kw_only=True, eq=False)
class Translations:
    """One or more *hypotheses* per sentence, best first. Properties are computed when first read.

    Source and target positions count from the start of their sentence.
    """

    offsets: NDArray[np.int64]  # (n_sentences + 1,), into the hypotheses
    scores: NDArray[np.float64]  # Per hypothesis
    segment_offsets: NDArray[np.int64]  # (n_hypotheses + 1,), into segments
    segments: NDArray[np.int32]  # (n, 3), in target order: option, source position, source length
    options: Options
    lms: Mapping[str, Mixture]
    weights: Weights

    @cached_property
    def text(self) -> Corpus:
        """A sentence per hypothesis, as one document."""
        phrases = self._phrases
        offsets = phrases.sentence_offsets[self.segment_offsets]
        return Corpus(phrases.vocabulary, phrases.tokens, offsets, offsets_of([len(self.scores)]))

    @property
    def target_lengths(self) -> NDArray[np.int64]:
        """The number of target words of each segment."""
        return np.diff(self._phrases.sentence_offsets)

    @cached_property
    def copied_from(self) -> NDArray[np.int32]:
        """For each token of `text`, the source position that it was passed through from, or -1."""
        passed = self.options.table[self.segments[:, 0]] == PASSED_THROUGH
        return np.repeat(np.where(passed, self.segments[:, 1], np.int32(-1)), self.target_lengths)

    @property
    def links(self) -> NDArray[np.int32]:
        """The word alignments: rows of (source position, target position), in target order."""
        return self._alignment[0]

    @property
    def link_offsets(self) -> NDArray[np.int64]:
        """Where each hypothesis starts in `links`."""
        return self._alignment[1]

    @cached_property
    def features(self) -> NDArray[np.float64]:
        """A row of unweighted values per hypothesis, laid out like `weights.vector`."""
        option, start, length = self.segments.T
        counts = np.diff(self.segment_offsets)
        firsts = self.segment_offsets[:-1][counts > 0]

        def summed(values: NDArray[np.number]) -> NDArray[np.float64]:
            sums = np.zeros((len(counts), *values.shape[1:]))
            sums[counts > 0] = np.add.reduceat(values, firsts, dtype=np.float64)
            return sums

        previous_start, previous_end = np.roll(start, 1), np.roll(start + length, 1)
        previous_start[firsts] = previous_end[firsts] = 0
        values = {
            DISTORTION: summed(-np.abs(start - previous_end)),
            WORD_PENALTY: -np.diff(self.text.sentence_offsets),
            PHRASE_PENALTY: counts,
        }
        for name, scores in self.options.scores.items():
            rows = scores.take(option, axis=0)
            if name == REORDERING:
                side = np.where(start + length == previous_start, SWAP, DISCONTINUOUS)
                side[start == previous_end] = MONOTONE
                backward = side[:, None] == np.arange(3)
                forward = backward.copy()
                forward[firsts] = False
                rows *= np.hstack([backward, np.roll(forward, -1, axis=0)])
            values[name] = summed(rows)
        for name, lm in self.lms.items():  # As in Moses, an empty input scores 0.
            values[name] = np.where(counts > 0, lm.log_probs(self.text), 0)

        features = np.zeros((len(counts), len(self.weights.vector)))
        for name in values.keys() & self.weights.keys():
            features[:, self.weights.columns(name)] = np.column_stack([values[name]])
        return features

    @cached_property
    def _phrases(self) -> Corpus:
        return self.options.targets.take_sentences(self.segments[:, 0])

    @cached_property
    def _alignment(self) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
        lengths, sentence_offsets = self.target_lengths, self.text.sentence_offsets
        starts = self.options.targets.sentence_offsets[self.segments[:, 0]]
        masks = self.options.links[positions_of(starts, lengths)]
        widths = np.repeat(self.segments[:, 2], lengths).astype(np.int64)
        masks = masks & (1 << widths) - 1  # A damaged table may link beyond its phrase.
        bits = np.arange(int(masks.max(initial=0)).bit_length(), dtype=np.uint32)
        tokens, within_span = np.nonzero(masks[:, None] >> bits & 1)
        link_offsets = np.searchsorted(tokens, sentence_offsets)
        sources = np.repeat(self.segments[:, 1], lengths)[tokens] + within_span
        targets = tokens - np.repeat(sentence_offsets[:-1], np.diff(link_offsets))
        return np.column_stack([sources, targets]).astype(np.int32), link_offsets
