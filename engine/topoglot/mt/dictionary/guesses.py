"""Guessing the translations of words that neither the tables nor the dictionary hold."""

import math
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from itertools import compress, product
from typing import NamedTuple

import numpy as np

from topoglot.dictionary.analogies import Analogies
from topoglot.dictionary.cognates import english_letters, english_spellings
from topoglot.dictionary.compounds import LONGEST_WORD, SHORTEST_PART, split_compounds
from topoglot.dictionary.index import Dictionary
from topoglot.dictionary.matching import Match
from topoglot.dictionary.senses import Shares, normalised, shares_of
from topoglot.mt.system import System
from topoglot.mt.words import best_translations, in_target_language, word_counts
from topoglot.text.languages import language
from topoglot.text.lemmas import lemmas_of, stop_words_of

_PER_PART = 4
_SHORT_PART_COUNT = 10
_LISTED_COUNT = 3.0  # An entry in the dictionary counts as this many occurrences in training.
_MOST_COUNT = 10.0  # A part's translations in the tables count as at most this many.
_LONG_PART = 6  # A piece of a name with this many letters is seldom a word by chance.
_SHORTEST_RESPELLED = 7

_analogies_of = lru_cache(maxsize=2)(Analogies)


class Guess(NamedTuple):
    word: str
    target: str
    log_share: float = 0.0
    parts: int = 0  # 1 if it is by the lemma, more for a compound, 0 by spelling


def by_spelling(dictionary: Dictionary, system: System, words: list[str]) -> Iterator[Guess]:
    """Each German word's English spellings that exist, or else the one that analogy suggests."""
    if dictionary.languages != ("de", "en"):
        return
    guesses = [Guess(word, guess) for word in words for guess in english_spellings(word.lower())]
    attested = list(compress(guesses, in_target_language(system, [g.target for g in guesses])))
    yield from attested
    done = {guess.word for guess in attested}
    for word in compress(words, ~dictionary.source.holds(words)):
        if word not in done and len(word) >= _SHORTEST_RESPELLED:
            guess = _analogies_of(dictionary).respelled(word.lower(), english_letters)
            if guess != word.lower():
                yield Guess(word, guess)


def by_parts(dictionary: Dictionary, system: System, words: list[str]) -> Iterator[Guess]:
    """Translate each word as its lemma, if the tables know that, or else as a compound."""
    analyses: dict[str, tuple[str, ...]] = {}
    for spell in (str.lower, str.capitalize):  # The text may have lost the capitals of its nouns.
        lemmas = lemmas_of(words, dictionary.languages[0], spell)
        found = zip(words, lemmas, word_counts(system, lemmas), strict=True)
        analyses |= {word: (lemma,) for word, lemma, seen in found if seen and lemma != word}
    if language(dictionary.languages[0]).joins_compounds:
        rest = [word for word in words if word not in analyses]
        analyses |= zip(rest, _split(dictionary, system, [w.lower() for w in rest]), strict=True)

    parts = sorted({part for analysis in analyses.values() for part in analysis})
    alone = dict(zip(parts, _counted_translations(dictionary, system, parts), strict=True))

    @cache
    def in_compound(part: str, last: bool) -> Shares:
        analogies, counts = _analogies_of(dictionary), alone[part]
        if last:
            return normalised([*counts, *analogies.as_head(part).items()])[:_PER_PART]
        linked = (analogies.as_modifier(part + link).items() for link in ("", "s", "n"))
        return normalised([*_singular(counts, dictionary), *(x for xs in linked for x in xs)])[
            :_PER_PART
        ]

    for word, analysis in analyses.items():
        if len(analysis) == 1:
            choices = [normalised(alone[analysis[0]])[:_PER_PART]]
        else:
            choices = [in_compound(p, i == len(analysis)) for i, p in enumerate(analysis, 1)]
        for chosen in product(*choices) if choices else ():
            log_share = sum(math.log(share) for _, share in chosen)
            yield Guess(word, " ".join(text for text, _ in chosen), log_share, len(chosen))


def _singular(counts: Shares, dictionary: Dictionary) -> Shares:
    """`Nieren` is `kidneys`, but `kidney` before another noun."""
    if dictionary.languages[1] != "en":
        return counts
    lemmas = lemmas_of([text for text, _ in counts], "en")
    pairs = zip(counts, lemmas, strict=True)
    return [(lemma if text == f"{lemma}s" else text, n) for (text, n), lemma in pairs]


def _split(dictionary: Dictionary, system: System, words: list[str]) -> list[tuple[str, ...]]:
    """Each word's known parts; or else its longest listed end, and whatever precedes that."""
    stop_words = stop_words_of(dictionary.languages[0])

    def count(parts: list[str]) -> Sequence[float]:
        seen, listed = word_counts(system, parts), dictionary.source.holds(parts)
        allowed = np.array([part not in stop_words for part in parts], np.bool_)
        # Three letters of a name are too often a word by chance.
        short = np.array([len(part) == SHORTEST_PART for part in parts], np.bool_)
        allowed &= ~short | listed & (seen >= _SHORT_PART_COUNT)
        return ((seen + _LISTED_COUNT * listed) * allowed).tolist()

    def by_end(word: str) -> tuple[str, ...]:
        cuts = range(_LONG_PART, min(len(word), LONGEST_WORD) - _LONG_PART + 1)
        listed = compress(cuts, dictionary.source.holds(word[cut:] for cut in cuts))
        return next(((word[:cut], word[cut:]) for cut in listed), ())

    return [p or by_end(word) for word, p in zip(words, split_compounds(words, count), strict=True)]


def _counted_translations(dictionary: Dictionary, system: System, parts: list[str]) -> list[Shares]:
    """Each part's translations as a word of its own, weighted by the evidence for them."""
    found = []
    learnt, counts = best_translations(system, parts, _PER_PART), word_counts(system, parts)
    known: list[Shares] = [[] for _ in parts]
    evidence = learnt.share * counts.clip(max=_MOST_COUNT)[learnt.word]
    for row, (word, weight) in enumerate(zip(learnt.word.tolist(), evidence.tolist(), strict=True)):
        known[word].append((" ".join(learnt.text.words(row)), weight))
    for part, weights in zip(parts, known, strict=True):
        listed, _ = shares_of(Match((part,), [], part, part), dictionary)
        weights += [(text, share * _LISTED_COUNT) for text, share in listed]
        spelled = (guess.target for guess in by_spelling(dictionary, system, [part]))
        found.append(weights or [(next(spelled, part), 1.0)])
    return found
