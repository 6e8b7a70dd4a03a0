"""Lets the hyphen between the parts of a split compound vanish."""

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import positions_of
from topoglot.mt.decoder import Options
from topoglot.text.marks import JOINER
from topoglot.text.vocabulary import UNK


def lone_joiners(options: Options) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """Return the first option of each phrase that is only a joiner, and their other options.

    In a target language without joiners, a joiner's translations are the aligner's mistakes. So the
    first is to be emptied, and the others dropped.
    """
    joiner = options.source.vocabulary.ids([JOINER])[0]
    position, length, phrase = options.spans.T
    is_lone = (length == 1) & (options.source.tokens[position] == joiner) & (joiner != UNK)
    phrases = np.unique(phrase[is_lone])
    firsts, stops = options.phrase_offsets[phrases], options.phrase_offsets[phrases + 1]
    return firsts, positions_of(firsts + 1, stops - firsts - 1)
