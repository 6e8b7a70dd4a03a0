"""Ranking candidates by the n-grams that they form with translations of their context.

A model holds an n-gram only with both its shorter ones, so each window extends those that a
narrower window found, and the combinations never multiply out.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.dictionary.index import Dictionary
from topoglot.kernels.ragged import offsets_of, owners_of, positions_of
from topoglot.lm.model import LanguageModel
from topoglot.mwe.problems import Problem
from topoglot.mwe.settings import MAX_WINDOW_WORDS, Window
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import UNK

_TRANSLATIONS_PER_WORD = 20


class Held(NamedTuple):
    """The combinations in one window that the model holds."""

    candidates: NDArray[np.int64]  # Numbered through all problems
    words: NDArray[np.int32]  # A row each
    lengths: NDArray[np.int64]  # A candidate may be several words; rows are padded with UNK


def window_scores(
    problems: Sequence[Problem],
    dictionary: Dictionary,
    model: LanguageModel,
    windows: Sequence[Window],
) -> NDArray[np.float64]:
    """Per candidate and window, the log10 probability of its best combination held, or -inf."""
    texts = [candidate for problem in problems for candidate in problem.candidates]
    owners = owners_of([len(problem.candidates) for problem in problems])
    scores = np.full((len(texts), len(windows)), -np.inf)
    reach = MAX_WINDOW_WORDS - 1
    context = sorted({word for p in problems for word in (*p.before[:reach], *p.after[:reach])})
    numbers = {word: number for number, word in enumerate(context)}
    translations, offsets = _translations(context, dictionary, model)

    def extended(held: Held, side: int, distance: int) -> Held:
        near = ((p.after if side else p.before)[distance - 1 : distance] for p in problems)
        word = np.array([numbers[w[0]] if w else len(context) for w in near], np.int64)
        word = word[owners[held.candidates]]
        counts = offsets[word + 1] - offsets[word]
        added = translations[positions_of(offsets[word], counts)]
        candidates, lengths = held.candidates.repeat(counts), held.lengths.repeat(counts)
        words = np.pad(held.words.repeat(counts, axis=0), ((0, 0), (0, 1) if side else (1, 0)))
        words[np.arange(len(words)), lengths * side] = added
        return Held(candidates, words, lengths + 1)

    found: dict[Window, tuple[Held, NDArray[np.float32]]] = {}

    def find(window: Window) -> tuple[Held, NDArray[np.float32]]:
        before, after = window
        if window not in found:
            if after:
                tried = extended(find((before, after - 1))[0], 1, after)
            elif before:
                tried = extended(find((before - 1, 0))[0], 0, before)
            else:
                tried = _alone(texts, model)
            found[window] = _held(tried, model)
        return found[window]

    for column, window in enumerate(windows):
        held, log10_probs = find(window)
        np.maximum.at(scores[:, column], held.candidates, log10_probs)
    return scores


def _alone(texts: list[str], model: LanguageModel) -> Held:
    text = model.tokenizer.encode(texts).recoded(model.vocabulary)
    lengths = np.diff(text.sentence_offsets)
    usable = np.flatnonzero((lengths > 0) & (lengths <= model.order))
    text, lengths = text.take_sentences(usable), lengths[usable]
    words = np.full((len(usable), lengths.max(initial=1)), UNK, np.int32)
    words[np.arange(words.shape[1]) < lengths[:, None]] = text.tokens
    return Held(usable, words, lengths)


def _translations(
    words: list[str], dictionary: Dictionary, model: LanguageModel
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The model's ids of each word's one-word translations, with an empty run after the last."""
    listed = [
        list(
            dict.fromkeys(
                t.text for t in sorted(found, key=lambda t: -t.weight) if " " not in t.text
            )
        )
        for found in dictionary.translations(words)
    ]
    listed = [texts[:_TRANSLATIONS_PER_WORD] for texts in listed]
    alone = _alone([text for texts in listed for text in texts], model)
    kept = (alone.lengths == 1) & (alone.words[:, 0] != UNK)
    owners = owners_of([len(texts) for texts in listed])
    counts = np.bincount(owners[alone.candidates[kept]], minlength=len(words) + 1)
    return alone.words[kept, 0], offsets_of(counts)


def _held(tried: Held, model: LanguageModel) -> tuple[Held, NDArray[np.float32]]:
    """The rows that are n-grams of the model, and their probabilities without a context."""
    count = len(tried.lengths)
    if not count:
        return tried, np.zeros(0, np.float32)
    # An unknown word before each row stands for no context at all.
    rows = np.pad(tried.words, ((0, 0), (1, 0)), constant_values=UNK)
    width = rows.shape[1]
    text = Corpus(model.vocabulary, rows.ravel(), width * np.arange(count + 1), offsets_of([count]))
    log10_probs, orders = (a.reshape(count, -1)[:, 1:width] for a in model.token_matches(text))
    inside = np.arange(width - 1) < tried.lengths[:, None]
    known = ((tried.words != UNK) | ~inside).all(axis=1)
    kept = known & (orders[np.arange(count), tried.lengths - 1] >= tried.lengths)
    return Held._make(column[kept] for column in tried), (log10_probs * inside).sum(axis=1)[kept]
