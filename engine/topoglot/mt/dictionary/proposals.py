"""Translations that a dictionary proposes for a text, with the values of `DICTIONARY`."""

import math
from itertools import groupby
from typing import NamedTuple

from topoglot.dictionary.index import Dictionary
from topoglot.dictionary.matching import find_matches
from topoglot.dictionary.senses import shares_of
from topoglot.mt.dictionary.guesses import by_parts, by_spelling
from topoglot.mt.system import System
from topoglot.mt.words import in_target_language, word_counts
from topoglot.text.corpus import Corpus

_LONGEST = 7  # Longer entries are example sentences.
_WELL_KNOWN = 100  # The tables know better than a dictionary what to do with such a frequent word.
_RARE = 3  # A word seen less often is guessed at as well.
_PER_PHRASE = 12


class Values(NamedTuple):
    """The columns of the feature. All are 0 or less, so weights are costs."""

    used: float = 0.0  # -1 for every proposal
    log_share: float = 0.0  # Among the proposals for its source
    other_form: float = 0.0  # -1 if only the lemmas match
    splits: float = 0.0  # Minus the cuts in a compound
    familiarity: float = 0.0  # -log(1 + the count of its rarest source word in training)
    extra_words: float = 0.0  # Minus the source words after the first
    copied: float = 0.0  # For passing through a word that the target language lacks: -letters / 10


class Proposal(NamedTuple):
    source: tuple[str, ...]
    target: str
    values: Values


def propose(dictionary: Dictionary, system: System, text: Corpus) -> list[Proposal]:
    """The dictionary's entries that occur, and guesses at rare words."""
    words = text.vocabulary.words()
    counts = dict(zip(words, word_counts(system, words).tolist(), strict=True))
    proposals, listed = [], set()
    for match in find_matches(dictionary, text, _LONGEST):
        seen = min(map(counts.__getitem__, match.words))
        if seen >= _WELL_KNOWN and len(match.words) == 1:
            continue
        shares, exact = shares_of(match, dictionary)
        if len(match.words) == 1 and shares:
            listed.add(match.words[0])
        common = Values(-1, familiarity=-math.log1p(seen), extra_words=1 - len(match.words))
        for target, share in shares[:_PER_PHRASE]:
            values = common._replace(log_share=math.log(share), other_form=-(target not in exact))
            proposals.append(Proposal(match.words, target, values))
    used = (text.counts() * ~in_target_language(system, words)).tolist()
    rare = [w for w, n in zip(words, used, strict=True) if n and counts[w] < _RARE and w.isalpha()]
    composed = by_parts(dictionary, system, [word for word in rare if word not in listed])
    guesses = [
        guess
        for _, of_word in groupby(composed, lambda guess: guess.word)
        for guess in sorted(of_word, key=lambda guess: -guess.log_share)[:_PER_PHRASE]
    ]
    for word, target, log_share, parts in (*guesses, *by_spelling(dictionary, system, rare)):
        values = Values(-1, log_share, -(parts == 1), min(1 - parts, 0), -math.log1p(counts[word]))
        proposals.append(Proposal((word,), target, values))
    return proposals
