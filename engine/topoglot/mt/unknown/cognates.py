"""Finds target words that are spelled like a source word: `Hypoglykämie`, `hypoglycaemia`."""

import unicodedata
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import owners_of, positions_of
from topoglot.text.interning import as_lines
from topoglot.text.vocabulary import Vocabulary

# The ways in which languages spell the same Latin or Greek root.
_VARIANTS = (("ä", "e"), ("ö", "e"), ("ae", "e"), ("oe", "e"), ("ph", "f"), ("th", "t"))
_LETTERS = bytes.maketrans(b"kzy", b"cci")
_WIDTH = 24  # This many letters of a word are compared.
_MIN_STEM = 5
_OPENING = 4
_MAX_ENDING = 5  # An ending has at most this many letters, and at most a third of the word's.
_MARGIN = 3  # A stem must outnumber the letters that differ by more than this, to spare names.
_MAX_MATCHES = 40  # A stem that starts more words than this says too little.


class Alike(NamedTuple):
    word: NDArray[np.int64]  # Its position among those asked for, ascending
    target: NDArray[np.int64]  # An id in the vocabulary
    changed_letters: NDArray[np.int64]


class Cognates:
    """An index of a vocabulary by simplified spelling."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        keys = _skeletons(as_lines(vocabulary.data, vocabulary.offsets).decode(errors="replace"))
        ids = np.flatnonzero(np.strings.isalpha(keys) & (np.strings.str_len(keys) >= _MIN_STEM))
        self._ids = ids[np.argsort(keys[ids], kind="stable")]
        self._keys = keys[self._ids]

    def find(self, words: Sequence[str]) -> Alike:
        """The words that differ from each of `words` in their endings at most."""
        keys = _skeletons("".join(f"{word}\n" for word in words))
        lengths = np.strings.str_len(keys)
        in_stem = np.arange(_WIDTH) < _shortest_stem(lengths)[:, None]
        starts, stops = (
            np.searchsorted(
                self._keys, np.where(in_stem, _letters(keys), np.uint8(fill)).view(keys.dtype)[:, 0]
            )
            for fill in (0, 255)
        )
        sizes = np.where(stops - starts > _MAX_MATCHES, 0, stops - starts)
        word, rows = owners_of(sizes), positions_of(starts, sizes)
        ours, theirs = lengths[word], np.strings.str_len(self._keys[rows])
        equal = _letters(keys[word]) == _letters(self._keys[rows])
        stems = np.minimum(equal.cumprod(axis=1).sum(axis=1), ours)
        changed = ours + theirs - 2 * stems
        kept = (stems >= _shortest_stem(theirs)) & (changed < stems - _MARGIN)
        return Alike(word[kept], self._ids[rows[kept]], changed[kept])


def openings(words: Sequence[str]) -> NDArray[np.bytes_]:
    """Return each word's first letters as cognates share them, or nothing for a short word."""
    keys = _skeletons("".join(f"{word.lower()}\n" for word in words)).astype(f"S{_OPENING}")
    return np.where(np.strings.str_len(keys) == _OPENING, keys, b"")


def _shortest_stem(lengths: NDArray[np.integer]) -> NDArray[np.integer]:
    return np.maximum(lengths - np.minimum(_MAX_ENDING, lengths // 3), _MIN_STEM)


def _letters(keys: NDArray[np.bytes_]) -> NDArray[np.uint8]:
    return keys.view(np.uint8).reshape(-1, _WIDTH)


def _skeletons(lines: str) -> NDArray[np.bytes_]:
    """Each line's Latin letters without accents, variant spellings or doubling."""
    for variant, plain in _VARIANTS:
        lines = lines.replace(variant, plain)
    data = unicodedata.normalize("NFD", lines).encode("ascii", "ignore").translate(_LETTERS)
    codes = np.frombuffer(data, np.uint8)
    codes = codes[(np.diff(codes, prepend=np.uint8(0)) != 0) | (codes == ord("\n"))]
    return np.array(codes.tobytes().split(b"\n")[:-1], f"S{_WIDTH}")
