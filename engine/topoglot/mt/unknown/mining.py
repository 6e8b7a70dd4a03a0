"""Offers the decoder guesses at the words that it could otherwise only copy.

Guesses come from spelling and from a word's pieces. The language models choose among them and the
copy, as in compositional term translation (Baldwin and Tanaka 2004).
"""

import threading
from collections.abc import Container

import numpy as np
from numpy.typing import NDArray

from topoglot.mt.decoder import Options
from topoglot.mt.decoder.options import PASSED_THROUGH
from topoglot.mt.features import LOG_FLOOR, UNKNOWN_PENALTY
from topoglot.mt.system import System
from topoglot.mt.unknown.guesses import Guesser, Guesses
from topoglot.mt.words import in_target_language, table_scale
from topoglot.text.vocabulary import UNK, Vocabulary

TERMS = "Terms0"  # A guess scores its merit, and a constant with which tuning makes guesses bolder.

# Scales the values of `TERMS` up, so that small weights, which tuning prefers, suffice.
_GAIN = 4.0
_COSTS = (0.17, 0.4)  # Tuning finds about these weights, per nat of translation probability.
# Names recur, so a guess loses this much per log of the word's count in the text.
_REPEAT_NATS = 1.3
# Short words are often names, so a guess loses this much per letter short of `_LONG_WORD`.
_SHORT_NATS = 2.0
_LONG_WORD = 10
# A dictionary supplies words that the language models lack, and so reject. Against that, a guess
# then gains this much per letter beyond `_LONG_WORD`.
_UNLISTED_NATS = 2.0
_ORIGIN = -2  # This marks a guess in `Options.table`.
_LETTERS = range(6, 41)


def guess_weights(system: System) -> tuple[float, ...]:
    """Return the system's weights for `TERMS`, or those to start from."""
    return system.guess_weights or tuple(table_scale(system) * cost for cost in _COSTS)


class TermMiner:
    """Guesses in the words of the system, of its dictionary and of `more_words`."""

    def __init__(self, system: System, more_words: Vocabulary | None = None) -> None:
        self._system = system
        self._vocabularies = [model.vocabulary for model in system.language_models]
        self._vocabularies += [] if more_words is None else [more_words]
        self._guesser: Guesser | None = None
        self._lock = threading.Lock()

    def extend(self, options: Options, names: Container[str]) -> Options:
        """Add guesses at the unknown words, but for `names`, and the feature `TERMS`."""
        options = options.with_scores({TERMS: np.zeros((len(options), 2))})
        copied = options.table[options.phrase_offsets[options.spans[:, 2]]] == PASSED_THROUGH
        single = options.spans[:, 1] == 1
        positions = np.setdiff1d(options.spans[copied, 0], options.spans[single & ~copied, 0])
        ids, word_at, counts = np.unique(
            options.source.tokens[positions], return_inverse=True, return_counts=True
        )
        words = [options.source.vocabulary[id_] for id_ in ids.tolist()]
        # A word that the target language also uses, such as a name, is its own translation.
        foreign = ~in_target_language(self._system, words)
        foreign &= self._vocabularies[-1].ids(words) == UNK
        wanted = [
            index
            for index, word in enumerate(words)
            if foreign[index] and word.isalpha() and len(word) in _LETTERS and word not in names
        ]
        if not wanted:
            return options
        guesses = self.guesser().guess([words[index] for index in wanted])
        word = np.array(wanted)[guesses.word]
        missing = np.array([max(0, _LONG_WORD - len(w)) for w in words])
        merit = guesses.merit - (_REPEAT_NATS * np.log(counts) + _SHORT_NATS * missing)[word]
        if self._system.dictionary is not None:
            beyond = np.array([max(0, len(w) - _LONG_WORD) for w in words])
            merit += _UNLISTED_NATS * beyond[word]
        values = _GAIN * np.column_stack([merit, np.ones_like(merit)])
        sizes = np.bincount(word, minlength=len(words))
        return _with_phrases(options, guesses, values, sizes, positions, word_at)

    def guesser(self) -> Guesser:
        """Return the guesser, which takes a while to make the first time."""
        with self._lock:
            self._guesser = self._guesser or Guesser(self._system, self._target_words())
            return self._guesser

    def _target_words(self) -> Vocabulary:
        dictionary = self._system.dictionary
        listed = [] if dictionary is None else [dictionary.target.single_words()]
        return Vocabulary.merge([*self._vocabularies, *listed])[0]


def _with_phrases(
    options: Options,
    guesses: Guesses,
    values: NDArray[np.float64],
    sizes: NDArray[np.int64],
    positions: NDArray[np.int64],
    word_at: NDArray[np.int64],
) -> Options:
    """Add a phrase per unknown word, with `sizes` guesses each, at the word's `positions`."""
    count = len(guesses.word)
    phrases = len(options.phrase_offsets) - 1 + word_at
    spans = np.column_stack([positions, np.ones_like(positions), phrases])[sizes[word_at] > 0]
    return options.with_phrases(
        np.concatenate([options.spans, spans]),
        sizes,
        [guesses.text],
        links=np.ones(len(guesses.text.tokens), np.uint32),
        # The penalty is that of the copy, so neither gains by it.
        scores={UNKNOWN_PENALTY: np.full((count, 1), LOG_FLOOR), TERMS: values},
        table=np.full(count, _ORIGIN, np.int32),
        pair=np.zeros(count, np.int64),
    )
