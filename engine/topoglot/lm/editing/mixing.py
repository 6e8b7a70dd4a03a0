"""One backoff model from a linear mixture of several.

Each n-gram that some model lists gets the mixture's exact probability, and backoffs make up the
rest. A model shares its unknown word's probability equally with the words that only others know.
"""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.lm.arena import Arena, chunks, gather
from topoglot.lm.editing.levels import levels_of
from topoglot.lm.editing.linked import NO_LINKS, Backoffs, Floats, Level, LinkedNgrams, Rows
from topoglot.lm.editing.linking import check_rows
from topoglot.lm.editing.union import unite
from topoglot.lm.mixture_weights import fit_weights
from topoglot.lm.model import LanguageModel, normalised_weights
from topoglot.lm.ngrams import NgramSource, linear
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import BOS, UNK, Vocabulary

_LEAST_PROB = 1e-100
_NO_LEVEL = Level(NO_LINKS, NO_LINKS, np.empty(0, np.float32))


def tune_weights(models: Sequence[LanguageModel], text: Corpus) -> NDArray[np.float64]:
    """Find the mixture weights under which a text is likeliest.

    Args:
        models: The models to mix.
        text: Tokenised held-out text. Words that no model knows do not count.

    Returns:
        A weight for each model. They sum to one.
    """
    size = len(Vocabulary.merge([model.vocabulary for model in models])[0])
    known = np.stack([model.token_ids(text) != UNK for model in models], axis=1)
    probs = np.stack([linear(model.token_log10_probs(text)) for model in models], axis=1)
    probs /= np.where(known, 1, [size - len(model.vocabulary) + 1 for model in models])
    if not len(text.tokens) or known.any(axis=1).sum() == text.n_sentences:
        raise InputError("no model knows a word of the tuning text", "give text in their language")
    return fit_weights(probs[known.any(axis=1)])


def mix(
    sources: Sequence[NgramSource], weights: ArrayLike, scratch: Path | None = None
) -> LinkedNgrams:
    """Make one backoff model from a linear mixture of several.

    Args:
        sources: The n-grams of each model. Their orders and vocabularies may differ.
        weights: One for each model. They are scaled to sum to one.
        scratch: The folder for what exceeds the memory limit; by default the temporary folder.

    Returns:
        Every n-gram that some model lists, with the mixture's probability.
    """
    shares, arena = normalised_weights(weights, len(sources)), Arena(scratch)
    top = max(len(source.counts) for source in sources)
    listed = [sum(sum(source.counts[n : n + 1]) for source in sources) for n in range(top)]
    check_rows(listed)
    vocabulary, id_maps = Vocabulary.merge([source.vocabulary for source in sources])
    parts = [
        _MixedModel(source, id_map.view(np.uint32), len(vocabulary), arena)
        for source, id_map in zip(sources, id_maps, strict=True)
    ]
    last_words = np.arange(len(vocabulary), dtype=np.uint32)

    probs = _mixed(parts, shares, slice(None))
    probs[BOS] = 0
    probs /= probs.sum()
    probs[BOS] = 1
    levels = [Level(NO_LINKS, NO_LINKS, _log10(probs))]
    for order in range(2, top + 1):
        level, last_words = _next_level(parts, shares, last_words, arena)
        levels.append(level)
        runtime.checkpoint(sum(listed[:order]) / sum(listed))
    for part in parts:
        part.next_level()  # This lets its source unmap what it has read.
    return LinkedNgrams(vocabulary, levels, arena)


class _MixedModel:
    """One model's probabilities for the latest order of the union of all the models' n-grams."""

    def __init__(self, source: NgramSource, id_map: Rows, n_words: int, arena: Arena) -> None:
        self._levels, self._arena = levels_of(source, arena), arena
        self._unknown_share = np.float32(np.log10(n_words - len(id_map) + 1))
        self.places = id_map  # These are the rows that its own n-grams have in the union.
        self._backoffs: Backoffs | None = None
        self._lower_backoffs: Backoffs | None = None
        own = self.next_level().log10_probs
        self.log10_probs = np.full(n_words, own[UNK] - self._unknown_share)
        self._place(own, np.arange(n_words, dtype=np.uint32))

    def next_level(self) -> Level:
        """Return this model's n-grams of the next order. Beyond its highest there are none."""
        with runtime.use(on_progress=None):  # The parts take turns, so theirs would go backwards.
            level, backoffs = next(self._levels, (_NO_LEVEL, None))
        self._lower_backoffs = self._backoffs if backoffs else None  # Its highest order has none.
        self._backoffs = backoffs
        return level

    def score(self, union: Level, last_words: Rows, own: Floats, places: Rows) -> None:
        """Score the next `union`. The model lists the probabilities `own` at rows `places`."""
        backoffs = self._arena.zeros(len(self.log10_probs), np.float32)
        found = self._arena.zeros(len(last_words), np.float32)

        def back_off(rows: slice) -> None:
            shorter = gather(self.log10_probs, union.suffixes[rows])
            found[rows] = gather(backoffs, union.contexts[rows]) + shorter

        if self._lower_backoffs:
            for rows in chunks(len(self.places)):
                backoffs[self.places[rows]] = self._lower_backoffs(rows)
        runtime.parallel_map(back_off, chunks(len(found)))
        self.log10_probs, self.places = found, places
        self._place(own, last_words)

    def _place(self, own: Floats, last_words: Rows) -> None:
        for rows in chunks(len(own)):
            is_unknown = gather(last_words, self.places[rows]) == UNK
            self.log10_probs[self.places[rows]] = own[rows] - self._unknown_share * is_unknown


def _next_level(
    parts: list[_MixedModel], shares: NDArray[np.float64], lower_last_words: Rows, arena: Arena
) -> tuple[Level, Rows]:
    """Return the union's next order, and the last word of each of its n-grams."""
    own = [part.next_level() for part in parts]
    union, places = unite(own, [part.places for part in parts], arena)
    last_words = arena.zeros(len(union.suffixes), np.uint32)
    for rows in chunks(len(last_words)):
        last_words[rows] = gather(lower_last_words, union.suffixes[rows])
    for part, level, place in zip(parts, own, places, strict=True):
        part.score(union, last_words, level.log10_probs, place)

    def fill(rows: slice) -> None:
        union.log10_probs[rows] = _log10(_mixed(parts, shares, rows))

    runtime.parallel_map(fill, chunks(len(last_words)))
    return union, last_words


def _mixed(
    parts: list[_MixedModel], shares: NDArray[np.float64], rows: slice
) -> NDArray[np.float64]:
    total = shares[0] * linear(parts[0].log10_probs[rows])
    for part, share in zip(parts[1:], shares[1:], strict=True):
        total += share * linear(part.log10_probs[rows])
    return total


def _log10(probs: NDArray[np.float64]) -> Floats:
    return np.log10(np.clip(probs, _LEAST_PROB, 1)).astype(np.float32)
