"""Lets the hyphen between the parts of a split compound vanish."""

from dataclasses import replace

import numpy as np

from topoglot.kernels.ragged import offsets_of, positions_of
from topoglot.mt.decoder import Options
from topoglot.text.marks import JOINER
from topoglot.text.vocabulary import UNK


def without_lone_joiners(options: Options) -> Options:
    """Translate a joiner that no longer phrase covers as nothing.

    In a target language without joiners, its own translations are the aligner's mistakes.
    """
    joiner = options.source.vocabulary.ids([JOINER])[0]
    position, length, phrase = options.spans.T
    phrases = np.unique(phrase[(length == 1) & (options.source.tokens[position] == joiner)])
    if joiner == UNK or not len(phrases):
        return options
    firsts, stops = options.phrase_offsets[phrases], options.phrase_offsets[phrases + 1]
    others = np.zeros(len(options), np.bool_)
    others[positions_of(firsts + 1, stops - firsts - 1)] = True
    targets = options.targets
    lengths = np.diff(targets.sentence_offsets)
    words = positions_of(targets.sentence_offsets[firsts], lengths[firsts])
    lengths[firsts] = 0
    targets = replace(
        targets, tokens=np.delete(targets.tokens, words), sentence_offsets=offsets_of(lengths)
    )
    return replace(options, targets=targets, links=np.delete(options.links, words)).without(others)
