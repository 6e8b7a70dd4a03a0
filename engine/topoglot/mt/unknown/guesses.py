"""Guesses at unknown words: as cognates, as other forms of known words, or as compounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import best_of_each, equal_pairs, offsets_of, owners_of, positions_of
from topoglot.mt.system import System
from topoglot.mt.unknown.cognates import Alike, Cognates
from topoglot.mt.unknown.pieces import NO_WORD, PieceTranslations, by_relatives, by_spelling
from topoglot.mt.unknown.stems import Relatives, Stems
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import Vocabulary

_MIN_PIECE = 3  # A piece has at least this many letters.
_LONG_PIECE = 6  # A piece with this many letters is seldom a word by chance.
_MAX_CHANGED = 2  # A piece that is taken for a cognate may differ in this many letters.
_COGNATE_SUPPORT = 2.0
_COMPOUND_PIECE = 9  # An unknown piece with this many letters may itself be cut in two.
_COMPOUND_SUPPORT = 0.5
_LEAST_INNER_MERIT = -2.5
_ANALYSES = 3  # This many ways to cut a word are followed up.
_PER_WORD = 12
_EMPTY = 0  # The piece that precedes a word taken as a whole.


class GuessFeatures(NamedTuple):
    """What speaks for or against each guess."""

    by_pieces: NDArray[np.float64] | float = 0.0  # 1, or 0 for a cognate of the whole word
    splits: NDArray[np.float64] | float = 0.0
    log_share: NDArray[np.float64] | float = 0.0  # Of the pieces' translations
    log_support: NDArray[np.float64] | float = 0.0  # Of the piece with the least
    missing_letters: NDArray[np.float64] | float = 0.0  # From pieces shorter than `_LONG_PIECE`
    cognate_pieces: NDArray[np.float64] | float = 0.0
    cognate: NDArray[np.float64] | float = 0.0
    changed_letters: NDArray[np.float64] | float = 0.0
    log_letters: NDArray[np.float64] | float = 0.0  # Of a cognate

    def table(self) -> NDArray[np.float64]:
        table = np.empty((np.broadcast(*self).size, len(self)))
        for column, values in enumerate(self):
            table[:, column] = values
        return table


# The weights, in nats, were fitted by minimum risk on German-English development sets of six
# domains.
_NATS = np.array(GuessFeatures(-0.2, -1.6, 0.65, 0.77, -0.39, 0.67, -1.15, -0.45, 0.57))


# For each guess, these hold its word, four target ids padded with `NO_WORD`, and its features.
_Rows = tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]


class Guesses(NamedTuple):
    word: NDArray[np.int64]  # Which of the unknown words each one translates, ascending
    text: Corpus  # A sentence each
    features: NDArray[np.float64]

    @property
    def merit(self) -> NDArray[np.float64]:
        """The log odds against copying the word, before the language models have their say."""
        return self.features @ _NATS


class Guesser:
    """Guesses in the words of a target vocabulary. Making one indexes both languages' words."""

    def __init__(self, system: System, target: Vocabulary) -> None:
        self._system, self._target = system, target
        self._stems, self._cognates = Stems(system), Cognates(target)

    def guess(self, words: Sequence[str]) -> Guesses:
        parts = self._as_cognates(words), self._by_pieces(words)
        word, ids, features = (np.concatenate(column) for column in zip(*parts, strict=True))
        best = best_of_each(word, features @ _NATS, _PER_WORD)
        present = ids[best] != NO_WORD
        tokens, offsets = ids[best][present].astype(np.int32), offsets_of(present.sum(axis=1))
        text = Corpus(self._target, tokens, offsets, offsets_of([len(best)]))
        return Guesses(word[best], text.compacted(), features[best])

    def _as_cognates(self, words: Sequence[str]) -> _Rows:
        word, target, changed = self._cognates.find(words)
        ids = np.full((len(word), 4), NO_WORD)
        ids[:, 0] = target
        letters = np.array([len(w) for w in words])[word]
        features = GuessFeatures(
            cognate=1, changed_letters=changed.astype(float), log_letters=np.log(letters)
        )
        return word, ids, features.table()

    def _by_pieces(self, words: Sequence[str], is_inner: bool = False) -> _Rows:
        word, sides, pieces = _cuts(words)
        letters = np.array([len(piece) for piece in pieces])
        relatives = self._stems.find(pieces)
        support = np.bincount(relatives.string, relatives.weight, len(pieces)).astype(np.float64)

        # The piece beside a known one may be a term that both languages share.
        beside = sides[:, ::-1][support[sides] >= 1]
        asked = np.unique(beside[(support[beside] < 1) & (letters[beside] >= _LONG_PIECE)])
        alike = self._cognates.find([pieces[piece] for piece in asked.tolist()])
        alike = Alike._make(column[alike.changed_letters <= _MAX_CHANGED] for column in alike)
        is_cognate = np.zeros(len(pieces), np.bool_)
        is_cognate[asked[alike.word]] = True
        support[is_cognate] = _COGNATE_SUPPORT
        compounds = []
        if not is_inner:
            long = (support[beside] == 0) & (letters[beside] >= _COMPOUND_PIECE)
            if long.any():
                compounds.append(self._as_compounds(pieces, np.unique(beside[long])))
                support[compounds[0].piece] = _COMPOUND_SUPPORT

        split = sides[:, 0] != _EMPTY
        support[_EMPTY], letters[_EMPTY] = np.inf, _LONG_PIECE
        possible = (support[sides] > 0).all(axis=1)
        word, sides, split = word[possible], sides[possible], split[possible]
        features = GuessFeatures(
            by_pieces=1,
            splits=1.0 * split,
            log_support=np.log(support[sides].min(axis=1)),
            missing_letters=np.maximum(_LONG_PIECE - letters[sides], 0.0).sum(axis=1),
            cognate_pieces=is_cognate[sides].sum(axis=1, dtype=np.float64),
        )
        table = features.table()
        best = best_of_each(word, table @ _NATS, _ANALYSES)
        word, sides, table = word[best], sides[best], table[best]
        if not len(word):
            return word, np.empty((0, 4), np.int64), table

        needed = np.isin(relatives.string, sides) & ~is_cognate[relatives.string]
        relatives = Relatives._make(column[needed] for column in relatives)
        found = PieceTranslations.join(
            [
                PieceTranslations(np.array([_EMPTY]), np.full((1, 2), NO_WORD), np.zeros(1)),
                by_relatives(self._system, relatives, self._stems.vocabulary, self._target),
                by_spelling(asked, alike),
                *compounds,
            ]
        )
        analysis, first = equal_pairs(sides[:, 0], found.piece)
        partial, last = equal_pairs(sides[analysis, 1], found.piece)
        analysis, first = analysis[partial], first[partial]
        shares = GuessFeatures(log_share=found.log_share[first] + found.log_share[last]).table()
        ids = np.hstack([found.words[first], found.words[last]])
        return word[analysis], ids, table[analysis] + shares

    def _as_compounds(self, pieces: Sequence[str], asked: NDArray[np.int64]) -> PieceTranslations:
        """Translate the `asked` pieces by cutting them again, into two of one word each."""
        word, ids, features = self._by_pieces([pieces[i] for i in asked.tolist()], is_inner=True)
        merit = features @ _NATS
        kept = ((ids != NO_WORD) == (1, 0, 1, 0)).all(axis=1) & (merit > _LEAST_INNER_MERIT)
        return PieceTranslations(asked[word[kept]], ids[kept][:, ::2], merit[kept].clip(max=0))


def _cuts(words: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int64], list[str]]:
    """Each way to take a word whole or in two: the word, its two pieces, and their spellings."""
    sizes = np.array([1 + max(0, len(word) - 2 * _MIN_PIECE + 1) for word in words], np.int64)
    word, cuts = owners_of(sizes), positions_of(0 * sizes, sizes)
    cuts[cuts > 0] += _MIN_PIECE - 1
    ids = {"": _EMPTY}
    sides = [
        ids.setdefault(piece, len(ids))
        for index, cut in zip(word.tolist(), cuts.tolist(), strict=True)
        for piece in (words[index][:cut], words[index][cut:])
    ]
    return word, np.array(sides, np.int64).reshape(-1, 2), list(ids)
