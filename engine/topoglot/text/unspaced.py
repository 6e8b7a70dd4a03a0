"""Finding the words of scripts that are written without spaces, with the dictionaries of ICU."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from topoglot.text.languages import UNSPACED_LETTERS

_LONGEST_RUN = 1000  # A run of letters is cut after so many, to bound the dictionary search.


def find_words(text: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return the start and end byte of each such word in padded, valid UTF-8, as (words, 2)."""
    starts, ends, codes = _letters(text)
    if not len(codes):
        return np.empty((0, 2), np.int64)
    from icu4py.breakers import WordBreaker

    # All runs of letters go to ICU in one string, with a newline between two runs.
    positions = np.arange(len(codes))
    opens_run = np.append(True, starts[1:] != ends[:-1])
    into_run = positions - np.maximum.accumulate(positions * opens_run)
    breaks = np.flatnonzero(into_run % _LONGEST_RUN == 0)[1:]
    runs = np.insert(codes, breaks, ord("\n")).astype("<u4").tobytes().decode("utf-32-le")
    lengths = np.fromiter(map(len, WordBreaker(runs, "und")), np.int64)
    firsts = np.insert(positions, breaks, -1)[lengths.cumsum() - lengths]
    firsts = firsts[firsts >= 0]
    return np.stack([starts[firsts], ends[np.append(firsts[1:], len(codes)) - 1]], axis=1)


def blanked(text: NDArray[np.uint8], words: NDArray[np.int64]) -> NDArray[np.uint8]:
    """Return a copy of the text with spaces in place of the words."""
    steps = np.zeros(len(text), np.int8)
    steps[words[:, 0]] += 1
    steps[words[:, 1]] -= 1
    return np.where(steps.cumsum(dtype=np.int8) > 0, np.uint8(ord(" ")), text)


def _letters(text: NDArray[np.uint8]) -> tuple[NDArray[np.int64], ...]:
    """Return the start, end and code point of each letter. All have three or four bytes."""
    starts = np.flatnonzero(text >= 0xE0)
    lead, second, third, fourth = (text[starts + i].astype(np.int64) for i in range(4))
    codes = (lead & 0x0F) << 12 | (second & 0x3F) << 6 | third & 0x3F
    is_long = lead >= 0xF0
    codes = np.where(is_long, codes << 6 | fourth & 0x3F, codes)
    wanted = np.searchsorted(_bounds(), codes, side="right") % 2 == 1
    return starts[wanted], (starts + 3 + is_long)[wanted], codes[wanted]


@cache
def _bounds() -> NDArray[np.int64]:
    return (np.array(UNSPACED_LETTERS) + np.array([0, 1])).ravel()
