"""Translates the pieces of unknown words, through related known words or by spelling."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import best_of_each, equal_pairs
from topoglot.mt.system import System
from topoglot.mt.unknown.cognates import Alike
from topoglot.mt.unknown.lexicon import translations_of
from topoglot.mt.unknown.stems import Relatives
from topoglot.text.vocabulary import UNK, Vocabulary

NO_WORD = -1

_PER_PIECE = 6
_RELATIVES = 4  # This many related forms of a piece are looked up.


class PieceTranslations(NamedTuple):
    piece: NDArray[np.int64]  # Ascending
    words: NDArray[np.int64]  # (n, 2): ids of target words; the second may be NO_WORD
    log_share: NDArray[np.float64]  # Among the piece's translations

    @classmethod
    def join(cls, parts: Sequence["PieceTranslations"]) -> "PieceTranslations":
        """Each piece's best few."""
        piece, words, log_share = map(np.concatenate, zip(*parts, strict=True))
        best = best_of_each(piece, log_share, _PER_PIECE)
        return cls(piece[best], words[best], log_share[best])


def by_relatives(
    system: System, relatives: Relatives, source: Vocabulary, target: Vocabulary
) -> PieceTranslations:
    """Pool the translations of each piece's relatives, if `target` has their words."""
    closest = best_of_each(relatives.string, relatives.weight, _RELATIVES)
    ids, word = np.unique(relatives.word[closest], return_inverse=True)
    known = translations_of(system, [source[id_] for id_ in ids.tolist()], _PER_PIECE)
    text = known.text.recoded(target)
    firsts, lasts = text.sentence_offsets[:-1], text.sentence_offsets[1:] - 1
    seconds = np.where(lasts > firsts, text.tokens[lasts], NO_WORD)
    _, examples, phrase = np.unique(
        text.tokens[firsts].astype(np.int64) << 32 | seconds + 1,
        return_index=True,
        return_inverse=True,
    )
    phrases = np.column_stack([text.tokens[firsts], seconds])[examples].astype(np.int64)

    relative, row = equal_pairs(word, known.word)
    cells, cell = np.unique(
        relatives.string[closest[relative]] << 32 | phrase[row], return_inverse=True
    )
    weights = np.bincount(cell, relatives.weight[closest[relative]] * known.share[row])
    piece, words = cells >> 32, phrases[cells & 0xFFFFFFFF]
    log_share = np.log(weights / np.bincount(piece, weights)[piece])
    kept = (words != UNK).all(axis=1)
    return PieceTranslations(piece[kept], words[kept], log_share[kept])


def by_spelling(pieces: NDArray[np.int64], alike: Alike) -> PieceTranslations:
    """`alike` answers for the `pieces`. Each changed letter costs a nat."""
    words = np.column_stack([alike.target, np.full_like(alike.target, NO_WORD)])
    return PieceTranslations(pieces[alike.word], words, -alike.changed_letters.astype(np.float64))
