"""Reading a neural model's subword pieces as the words of an atlas.

Text is cut at spaces, and each chunk into the longest known words that end beside a character
other than a letter or digit. Letters at the very end are an *open* word, which later pieces may
lengthen. It stands for the words that start with it, of which a sample is listed.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel, subroutine
from topoglot.kernels.ragged import offsets_of
from topoglot.text.marks import JOINER
from topoglot.text.vocabulary import BOS, EOS, MARKERS, UNK, Vocabulary

PIECE_BYTES = 48  # Longer pieces are cut.
MOST_WORDS = 12  # The words of a context, or of a chunk.
COMPLETIONS = 24
END = 255  # This byte, which UTF-8 never uses, is the piece that ends a sentence.
TEXT_BYTES = 512  # No more of a hypothesis than this is read.
_SPACE, _HYPHEN = b" -"

# A hypothesis has a reading of its context, one of its last chunk, and one of that chunk with each
# candidate piece. The open word starts the words from `low` to `high` in alphabetical order.
READING = np.dtype(
    (
        np.record,
        [
            ("n_words", np.int32),  # It is -1 for a candidate that is not to be scored.
            ("n_completions", np.int32),  # It is -1 if no word is open.
            ("low", np.int32),
            ("high", np.int32),
            ("words", np.int32, (MOST_WORDS,)),
            ("completions", np.int32, (COMPLETIONS,)),  # These are alphabetical places.
        ],
    )
)


class SortedWords(NamedTuple):
    """A vocabulary without its markers, in the order of its UTF-8."""

    data: NDArray[np.uint8]
    offsets: NDArray[np.int64]  # (n_words + 1,), into `data`
    ids: NDArray[np.int32]  # (n_words,)
    hyphen: int  # The id of the mark for a hyphen inside a word, or `UNK`.

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> "SortedWords":
        words = vocabulary.words()
        ids = sorted(range(len(MARKERS), len(words)), key=words.__getitem__)
        spelt = [words[id_].encode() for id_ in ids]
        lengths = np.fromiter(map(len, spelt), np.int64, len(spelt))
        data = np.frombuffer(b"".join(spelt), np.uint8)
        hyphen = int(vocabulary.ids([JOINER])[0])
        return cls(data, offsets_of(lengths), np.array(ids, np.int32), hyphen)


class Pieces(NamedTuple):
    """The text of each of a model's tokens, with a space if it starts a word."""

    data: NDArray[np.uint8]  # (n_tokens, PIECE_BYTES)
    lengths: NDArray[np.int32]  # (n_tokens,)


@inline
def _compare(words: SortedWords, place: int, text: Any, start: int, stop: int) -> int:
    """Return 0 if the word is the text, 1 if it starts with it, and else -1 or 2 by their order."""
    first, length = words.offsets[place], words.offsets[place + 1] - words.offsets[place]
    for index in range(min(length, stop - start)):
        if words.data[first + index] != text[start + index]:
            return -1 if words.data[first + index] < text[start + index] else 2
    return -1 if length < stop - start else int(length > stop - start)


@subroutine
def _bisect(words: SortedWords, text: Any, start: int, stop: int, least: int) -> int:
    """Return the first place at which `_compare` gives `least` or more."""
    low, high = 0, len(words.ids)
    while low < high:
        middle = (low + high) // 2
        if _compare(words, middle, text, start, stop) < least:
            low = middle + 1
        else:
            high = middle
    return low


@subroutine
def _in_word(text: Any, index: int) -> bool:
    """Tell whether this byte belongs to a letter or digit. Most of non-ASCII counts as letters."""
    while index and text[index] & 0xC0 == 0x80:
        index -= 1
    byte = text[index]
    if byte < 0x80:
        return 48 <= byte <= 57 or 97 <= (byte | 32) <= 122
    return byte != 0xC2 and byte != 0xE2 and byte != END


@inline
def _may_end(text: Any, index: int, stop: int) -> bool:
    if index == stop:
        return True
    return text[index] & 0xC0 != 0x80 and not (_in_word(text, index) and _in_word(text, index - 1))


@inline
def _add(reading: Any, word: int) -> None:
    if reading.n_words == MOST_WORDS:
        for index in range(1, MOST_WORDS):
            reading.words[index - 1] = reading.words[index]
        reading.n_words -= 1
    reading.words[reading.n_words] = word
    reading.n_words += 1


@subroutine
def _list_completions(reading: Any, shares: NDArray[np.float64]) -> None:
    """List all the words of a small range, and of a large one those at even steps of `shares`."""
    low, high = reading.low, reading.high
    reading.n_completions, place = 0, low
    while place < high and reading.n_completions < COMPLETIONS:
        left = COMPLETIONS - reading.n_completions
        if high - place > left and place > low:
            wanted, last = shares[place] + (shares[high] - shares[place]) / left, high - 1
            while place < last:
                middle = (place + last) // 2
                place, last = (middle + 1, last) if shares[middle + 1] < wanted else (place, middle)
        reading.completions[reading.n_completions] = place
        reading.n_completions += 1
        place += 1


@subroutine
def _read(words: SortedWords, shares: Any, text: Any, start: int, stop: int, reading: Any) -> None:
    """Add the words of `text[start:stop]` to `reading`."""
    reading.n_completions = -1
    while start < stop:
        if text[start] == _SPACE or text[start] == END:
            if text[start] == END:
                _add(reading, EOS)
            start += 1
            continue
        end, shortest = start + 1, start + 1
        while end < stop and text[end] != _SPACE and text[end] != END:
            end += 1
        joins = start > 0 and text[start] == _HYPHEN and _in_word(text, start - 1)
        if joins and words.hyphen != UNK and (start + 1 == stop or _in_word(text, start + 1)):
            _add(reading, words.hyphen)
            start += 1
            continue
        while not _may_end(text, shortest, end):
            shortest += 1
        if end == stop and _in_word(text, stop - 1):
            reading.low = _bisect(words, text, start, stop, 0)
            reading.high = _bisect(words, text, start, stop, 2)
            if reading.low < reading.high or shortest == stop:
                _list_completions(reading, shares)
                return
        word, found = UNK, shortest
        for last in range(end, shortest - 1, -1):
            if _may_end(text, last, end):
                place = _bisect(words, text, start, last, 0)
                if place < len(words.ids) and _compare(words, place, text, start, last) == 0:
                    word, found = words.ids[place], last
                    break
        _add(reading, word)
        start = found


@inline
def _append(pieces: Pieces, token: int, text: Any, size: int) -> int:
    for index in range(pieces.lengths[token]):
        text[size + index] = pieces.data[token, index]
    return size + pieces.lengths[token]


@kernel
def read_candidates(
    words: SortedWords,
    shares: NDArray[np.float64],
    pieces: Pieces,
    order: int,
    hypotheses: NDArray[np.int64],
    candidates: NDArray[np.int64],
    text: NDArray[np.uint8],
    readings: NDArray[Any],
) -> None:
    """Fill `readings`, which has a row for each hypothesis and two more columns than `candidates`.

    `shares` is cumulative over the sorted words, and says how much each deserves to be listed.
    Candidates of -1 are left out. `text` is scratch of `TEXT_BYTES`.
    """
    for row in range(len(hypotheses)):
        first, size, spaces = hypotheses.shape[1], 0, 0
        while first and spaces < order and size < TEXT_BYTES - 2 * PIECE_BYTES:
            token = hypotheses[row, first - 1]
            if pieces.lengths[token] and pieces.data[token, 0] == END:
                break
            first -= 1
            size += pieces.lengths[token]
            spaces += pieces.lengths[token] > 0 and pieces.data[token, 0] == _SPACE
        context = readings[row, 0]
        context.n_words = 0
        if spaces < order and size < TEXT_BYTES - 2 * PIECE_BYTES:
            _add(context, BOS)
        size = 0
        for index in range(first, hypotheses.shape[1]):
            size = _append(pieces, hypotheses[row, index], text, size)
        chunk = size
        while chunk and text[chunk - 1] != _SPACE:
            chunk -= 1
        _read(words, shares, text, 0, chunk, context)
        for column in range(1, readings.shape[1]):
            reading, stop = readings[row, column], size
            reading.n_words = -1
            if column > 1:
                if candidates[row, column - 2] < 0:
                    continue
                stop = _append(pieces, candidates[row, column - 2], text, size)
            reading.n_words = 0
            _read(words, shares, text, chunk, stop, reading)
