"""Finds the stored sources that resemble a sentence, through an index of their words."""

import re
import string
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from itertools import chain
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

TOKEN = re.compile(r"%?\w+(?:[.,/'’-]\w+)*|\S")
LEAST_SIMILARITY = 0.6
MOST_CHARACTERS = 1000  # Comparing takes quadratic time, so longer text has no near matches.

_NO_PUNCTUATION = bytes.maketrans(string.punctuation.encode(), b" " * len(string.punctuation))
_ROW_BITS = np.uint64(32)
_ROW_MASK = np.uint64(2**32 - 1)
# These bound the work for one sentence, whatever the memory's size.
_RAREST_WORDS, _ROWS_PER_WORD, _COMPARED_ROWS = 12, 300, 5


def postings_of(sources: Sequence[str], first_row: int) -> NDArray[np.uint64]:
    """Return a number for each word of each source: the word's hash, followed by the row."""
    hashes = [_word_hashes(source) for source in sources]
    rows = np.arange(first_row, first_row + len(sources), dtype=np.uint64)
    words = np.fromiter(chain.from_iterable(hashes), np.uint64)
    return words << _ROW_BITS | np.repeat(rows, [*map(len, hashes)])


def likely_rows(postings: NDArray[np.uint64], source: str) -> list[int]:
    """Return the few rows that share most rare words with the source. `postings` are sorted."""
    words = np.array(sorted(_word_hashes(source)), np.uint64) << _ROW_BITS
    stops = postings.searchsorted(words | _ROW_MASK, "right")
    counts = stops - postings.searchsorted(words)
    rarest = [word for word in counts.argsort(kind="stable") if counts[word]][:_RAREST_WORDS]
    if not rarest:
        return []
    sizes = counts[rarest].clip(max=_ROWS_PER_WORD)
    found = [postings[stop - size : stop] for stop, size in zip(stops[rarest], sizes, strict=True)]
    rows, owners = np.unique(np.concatenate(found) & _ROW_MASK, return_inverse=True)
    votes = np.bincount(owners, np.repeat(np.log1p(len(postings) / counts[rarest]), sizes))
    return [int(row) for row in rows[votes.argsort(kind="stable")[: -_COMPARED_ROWS - 1 : -1]]]


def most_similar(source: str, others: Iterable[str]) -> tuple[float, str] | None:
    """Return the best share of tokens in common, in order, and its text, if that is enough."""
    matcher, best = SequenceMatcher(None, [], TOKEN.findall(source.lower()), False), None
    least = LEAST_SIMILARITY
    for other in others:
        matcher.set_seq1(TOKEN.findall(other.lower()))
        if matcher.quick_ratio() >= least and (similarity := matcher.ratio()) >= least:
            best = best if best and best[0] == similarity else (similarity, other)
            least = similarity
    return best


def _word_hashes(text: str) -> set[int]:
    if len(text) > MOST_CHARACTERS:
        return set()
    return set(map(crc32, text.lower().encode(errors="replace").translate(_NO_PUNCTUATION).split()))
