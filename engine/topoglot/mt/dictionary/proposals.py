"""Translations that a dictionary proposes for a text, with the values of `DICTIONARY`."""

import math
from typing import NamedTuple

from topoglot.dictionary.index import Dictionary
from topoglot.dictionary.matching import find_matches
from topoglot.dictionary.senses import shares_of
from topoglot.mt.system import System
from topoglot.mt.words import word_counts
from topoglot.text.corpus import Corpus

_LONGEST = 7  # Longer entries are example sentences.
_WELL_KNOWN = 100  # The tables know better than a dictionary what to do with such a frequent word.
_PER_PHRASE = 12


class Values(NamedTuple):
    """The columns of the feature. All are 0 or less, so weights are costs."""

    used: float = 0.0  # -1 for every proposal
    log_share: float = 0.0  # Among the proposals for its source
    other_form: float = 0.0  # -1 if only the lemmas match
    familiarity: float = 0.0  # -log(1 + the count of its rarest source word in training)
    extra_words: float = 0.0  # Minus the source words after the first
    copied: float = 0.0  # For copying a listed word that the target language lacks: -letters / 10


class Proposal(NamedTuple):
    source: tuple[str, ...]
    target: str
    values: Values


def propose(dictionary: Dictionary, system: System, text: Corpus) -> list[Proposal]:
    """Return the dictionary's entries that occur in the text."""
    words = text.vocabulary.words()
    counts = dict(zip(words, word_counts(system, words).tolist(), strict=True))
    proposals = []
    for match in find_matches(dictionary, text, _LONGEST):
        seen = min(map(counts.__getitem__, match.words))
        if seen >= _WELL_KNOWN and len(match.words) == 1:
            continue
        shares, exact = shares_of(match, dictionary)
        common = Values(-1, familiarity=-math.log1p(seen), extra_words=1 - len(match.words))
        for target, share in shares[:_PER_PHRASE]:
            values = common._replace(log_share=math.log(share), other_form=-(target not in exact))
            proposals.append(Proposal(match.words, target, values))
    return proposals
