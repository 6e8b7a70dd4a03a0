"""Finds the known words that differ from a string in their endings only: `Kredits`, `Kredite`."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import best_of_each, equal_pairs, offsets_of, stable_order
from topoglot.mt.system import System
from topoglot.mt.unknown.lexicon import source_words
from topoglot.text.interning import Spans
from topoglot.text.vocabulary import MARKERS, Vocabulary, spans_of_words

_MAX_ENDING = 2  # An ending has at most this many letters.
_MIN_STEM = 4  # This many letters must be left when an ending is taken off.
# A word's weight is multiplied by this for each letter that is dropped or added.
_PER_LETTER = 0.25
# In a large vocabulary, this many of the commonest words are not taken for stems.
_FUNCTION_WORDS = 60


class Relatives(NamedTuple):
    string: NDArray[np.int64]  # Its position among those asked for, ascending
    word: NDArray[np.int64]  # An id in `Stems.vocabulary`
    weight: NDArray[np.float64]  # The root of the word's count, less for each differing letter


class Stems:
    """An index of the source words that a system knows, by each of their possible stems."""

    def __init__(self, system: System) -> None:
        self.vocabulary, counts = source_words(system)
        counts[np.argsort(-counts, kind="stable")[: min(_FUNCTION_WORDS, len(counts) // 50)]] = 0
        spans = Spans.of_strings(self.vocabulary.data, self.vocabulary.offsets)
        words, dropped, stems = _stems_of(spans)
        self._stems, (ids,) = Vocabulary.from_spans([stems])
        usable = np.flatnonzero((counts[words] > 0) & (ids >= len(MARKERS)))
        order = usable[stable_order(ids[usable])]
        self._stem_ids, self._words = ids[order], words[order]
        self._weights = np.sqrt(counts[self._words]) * _PER_LETTER ** dropped[order]

    def find(self, strings: Sequence[str]) -> Relatives:
        string, dropped, stems = _stems_of(spans_of_words(strings))
        ids = self._stems.ids_of_spans(stems)
        known = np.flatnonzero(ids)
        stem, rows = equal_pairs(ids[known], self._stem_ids)
        string, word = string[known[stem]], self._words[rows]
        weight = self._weights[rows] * _PER_LETTER ** dropped[known[stem]]
        closest = best_of_each(string << 32 | word, weight, 1)
        return Relatives(string[closest], word[closest], weight[closest])


def _stems_of(strings: Spans) -> tuple[NDArray[np.int64], NDArray[np.int64], Spans]:
    """Each string, whole and without its last letters: its position, the letters lost, the rest."""
    starts_letter = strings.text & 0xC0 != 0x80
    first, stop = offsets_of(starts_letter)[strings.edges.reshape(-1, 2).T]
    endings = np.arange(_MAX_ENDING + 1)
    string, dropped = np.nonzero((endings == 0) | ((stop - first)[:, None] - endings >= _MIN_STEM))
    ends = np.append(np.flatnonzero(starts_letter), len(strings.text))[stop[string] - dropped]
    ends = np.minimum(ends, strings.edges[2 * string + 1])
    edges = np.column_stack([strings.edges[2 * string], ends])
    return string, dropped, Spans(strings.text, edges.ravel())
