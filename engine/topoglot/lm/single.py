"""Scoring one sentence or one word in each call, where the cost of the call matters most.

A call is one kernel, which also finds the words, and nothing is allocated. The kernels keep the
GIL, so that threads can share their scratch space.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel, subroutine
from topoglot.kernels.intrinsics import i64
from topoglot.kernels.simd import float_from_bits
from topoglot.lm.batch import WINDOW, score_text
from topoglot.lm.factors import forget_if_half_full
from topoglot.lm.keys import HALF, extend_key, word_key
from topoglot.lm.stepping import LENGTH_MASK, Stepper, new_stepper, take_steps
from topoglot.lm.table import LAYERS, ORDER, WIDTH, Scorer, field, find_slot, slot_values
from topoglot.text.interning import KEY_BATCH, PADDING, Spans, Strings, look_up_spans
from topoglot.text.vocabulary import BOS, EOS, UNK, Vocabulary

ID_BYTES = 4  # A context is a string of bytes that holds little-endian word ids, oldest first.

_USUAL_BYTES = 1 << 16  # A longer sentence gets scratch space of its own.
_RUN = 256  # A mixture's nodes may be forgotten after this many words.
_TAB, _CR, _SPACE = b"\t\r "

_locked_kernel = partial(kernel, nogil=False)


class _Sentence(NamedTuple):
    """Scratch space for a sentence. `ids` begins with `<s>` and ends with `</s>`."""

    spans: Spans
    keys: NDArray[np.uint64]
    ids: NDArray[np.int32]
    log10_probs: NDArray[np.float32]  # Per scored token
    lengths: NDArray[np.uint8]  # Per scored token
    cells: NDArray[np.uint64]  # (6, WINDOW + 1) for `score_text`; its first row can hold states


def _new_sentence(n_bytes: int) -> _Sentence:
    most = n_bytes // 2 + 3
    return _Sentence(
        Spans(np.zeros(n_bytes + PADDING, np.uint8), np.zeros(2 * most, np.int64)),
        np.zeros(KEY_BATCH, np.uint64),
        np.zeros(most, np.int32),
        np.zeros(most, np.float32),
        np.zeros(most, np.uint8),
        np.zeros((6, WINDOW + 1), np.uint64),
    )


def _bind(function: Any, fixed: tuple[Any, ...], *examples: Any) -> Callable[..., Any]:
    """Give a kernel its first arguments. Later ones must have the types of `examples`.

    Numba would otherwise work out the type of every array in every call.
    """
    if hasattr(function, "compile"):  # It is a plain function if compiling is turned off.
        function = function.compile(tuple(map(numba.typeof, (*fixed, *examples))))
    return partial(function, *fixed)


class SingleScorer:
    """Scores tokenised UTF-8, in which `<s>`, `</s>` and `<unk>` are the markers themselves.

    Attributes:
        score_last: Takes a context with one more id. Returns that word's log10 probability, the
            length of its n-gram, and how many of the last words the next context needs.
    """

    def __init__(self, lm: Scorer, vocabulary: Vocabulary) -> None:
        order = int(lm.header[ORDER])
        stepper = new_stepper(lm, 1, order * (_RUN + order))
        strings, self._usual = Strings(**vocabulary.to_arrays()), _new_sentence(_USUAL_BYTES)
        states = np.zeros(3 * (order + 1), np.uint64)
        examples = self._usual, b"", True, True
        self._in_steps = _bind(_score_in_steps, (stepper, strings), *examples)
        self._id = _bind(_word_id, (strings,), self._usual, b"")
        if lm.header[LAYERS] or lm.header[WIDTH]:
            self._score = self._in_steps
            self.score_last = _bind(_last_in_steps, (stepper, states, len(vocabulary)), b"")
        else:
            self._score = _bind(_score_hashed, (lm, strings), *examples)
            self.score_last = _bind(_last_hashed, (lm, len(vocabulary)), b"")

    def word_id(self, word: bytes) -> int:
        """Return the id of a word, or `UNK`."""
        fits = len(word) <= _USUAL_BYTES
        return self._id(self._usual if fits else _new_sentence(len(word)), word)

    def total(self, text: bytes, bos: bool, eos: bool) -> float:
        """Return the log10 probability of a sentence, summed in single precision."""
        sentence = self._usual if len(text) <= _USUAL_BYTES else _new_sentence(len(text))
        total, count = self._score(sentence, text, bos, eos)
        return total if count >= 0 else self._in_steps(sentence, text, bos, eos)[0]

    def tokens(self, text: bytes, bos: bool, eos: bool) -> list[tuple[float, int, bool]]:
        """Return each token's log10 probability, its n-gram's length, and whether it is unknown."""
        most = len(text) // 2 + 3  # Another thread may call before the results have been read.
        shared = self._usual if len(text) <= _USUAL_BYTES else _new_sentence(len(text))
        ids, probs = np.empty(most, np.int32), np.empty(most, np.float32)
        lengths = np.empty(most, np.uint8)
        sentence = _Sentence(shared.spans, shared.keys, ids, probs, lengths, shared.cells)
        if (count := self._score(sentence, text, bos, eos)[1]) < 0:
            count = self._in_steps(sentence, text, bos, eos)[1]
        unknown = [id_ == UNK for id_ in ids[1 : count + 1].tolist()]
        return list(zip(probs[:count].tolist(), lengths[:count].tolist(), unknown, strict=True))


@subroutine
def _find_ids(strings: Strings, sentence: _Sentence, count: int) -> None:
    """Look up the first `count` spans, and put their ids between the markers."""
    ids = sentence.ids
    n_words = len(strings.offsets) - 1
    look_up_spans(strings, n_words, False, sentence.spans, sentence.keys, ids[1 : count + 1])
    for index in range(1, count + 1):
        ids[index] = max(ids[index], UNK)
    ids[0], ids[count + 1] = BOS, EOS


@subroutine
def _read(strings: Strings, sentence: _Sentence, text: bytes) -> int:
    """Split at ASCII whitespace, fill `sentence.ids`, and return the number of words."""
    copy, edges = sentence.spans
    n_edges, was_blank = 0, True
    for at in range(len(text)):
        byte = copy[np.uint64(at)] = text[at]
        is_blank = (byte == _SPACE) | (byte >= _TAB) & (byte <= _CR)
        edges[np.uint64(n_edges)] = at
        n_edges += is_blank != was_blank
        was_blank = is_blank
    edges[n_edges] = len(text)
    count = (n_edges + 1) // 2
    _find_ids(strings, sentence, count)
    return count


@_locked_kernel
def _word_id(strings: Strings, sentence: _Sentence, word: bytes) -> int:
    copy, edges = sentence.spans
    for at in range(len(word)):
        copy[at] = word[at]
    edges[0], edges[1] = 0, len(word)
    _find_ids(strings, sentence, 1)
    return sentence.ids[1]


@inline
def _summed(sentence: _Sentence, count: int) -> tuple[Any, int]:
    total = np.float32(0)
    for index in range(count):
        total += sentence.log10_probs[index]
    return float(total), count


@_locked_kernel
def _score_hashed(
    lm: Scorer, strings: Strings, sentence: _Sentence, text: bytes, bos: bool, eos: bool
) -> tuple[Any, int]:
    """Return the sum and the number of the tokens' scores.

    The number is -1 if the text spells out `<s>` or `</s>`, which `score_text` takes as boundaries.
    """
    count = _read(strings, sentence, text)
    for id_ in sentence.ids[1 : count + 1]:
        if id_ in (BOS, EOS):
            return _summed(sentence, -1)
    words = sentence.ids[1 - int(bos) : count + 1 + int(eos)]
    score_text(lm, words, sentence.log10_probs, sentence.lengths, sentence.cells)
    return _summed(sentence, count + int(eos))


@inline
def _advance(stepper: Stepper, states: NDArray[np.uint64], word: int, is_first: bool) -> int:
    """Score one more word into `stepper.steps[0]`, and return the length of its n-gram.

    The first of three states is the empty one, and the others take turns.
    """
    step, width = stepper.steps[0], field(stepper.lm, 0, ORDER) + 1
    if is_first:
        forget_if_half_full(stepper.factors)
        states[0] = step.next_state = 0
    step.state, step.word = step.next_state, word
    step.next_state = 2 * width if step.state == width else width
    take_steps(stepper, states, 1)
    if field(stepper.lm, 0, WIDTH):
        return i64(stepper.factors.recipes[step.found].order)
    return i64(step.found)


@_locked_kernel
def _score_in_steps(
    stepper: Stepper, strings: Strings, sentence: _Sentence, text: bytes, bos: bool, eos: bool
) -> tuple[Any, int]:
    """Return the sum and the number of the tokens' scores, for any model and text."""
    count = _read(strings, sentence, text) + int(eos)
    for start in range(1, count + 1, _RUN):
        first = max(start + 1 - field(stepper.lm, 0, ORDER), 1 - int(bos))
        for at in range(first, min(start + _RUN, count + 1)):
            length = _advance(stepper, sentence.cells[0], sentence.ids[at], at == first)
            if at >= start:
                sentence.log10_probs[at - 1] = stepper.steps[0].log10_prob
                sentence.lengths[at - 1] = length
    return _summed(sentence, count)


@_locked_kernel
def _last_in_steps(
    stepper: Stepper, states: NDArray[np.uint64], n_words: int, ngram: bytes
) -> tuple[float, int, int]:
    """The context is scored again, because a mixture's states do not outlast its nodes."""
    length = 0
    for back in range(len(ngram) // ID_BYTES, 0, -1):
        word = _id_from_end(ngram, back, n_words)
        length = _advance(stepper, states, word, back * ID_BYTES == len(ngram))
    step = stepper.steps[0]
    return float(step.log10_prob), length, int(states[step.next_state] & LENGTH_MASK)


@_locked_kernel
def _last_hashed(lm: Scorer, n_words: int, ngram: bytes) -> tuple[float, int, int]:
    """Look up just the word's n-grams and the backoffs that it pays, and skip the context's."""
    size = min(len(ngram) // ID_BYTES, field(lm, 0, ORDER))
    key, log10_prob, found, kept = np.uint64(0), np.float32(0), 0, 0
    for order in range(1, size + 1):
        key, slot = _extended(lm, key, order, _id_from_end(ngram, order, n_words))
        if slot < 0:
            break
        values = slot_values(lm, order, slot)
        log10_prob, found = float_from_bits(values), order
        kept = order if values >> HALF else kept
    for order in range(1, size if found < size else 0):
        key, slot = _extended(lm, key, order, _id_from_end(ngram, order + 1, n_words))
        if order >= found and slot >= 0:
            log10_prob += float_from_bits(slot_values(lm, order, slot) >> HALF)
    return float(log10_prob), found, kept


@inline
def _extended(lm: Scorer, key: Any, order: int, word: int) -> tuple[Any, int]:
    """Put `word` before the n-gram of `key`, and return the new key and its slot, or -1."""
    if order == 1:
        return word_key(word), word
    key = extend_key(key, word)
    return key, i64(find_slot(lm, order, key))


@inline
def _id_from_end(ngram: bytes, back: int, n_words: int) -> int:
    word, at = 0, len(ngram) - back * ID_BYTES
    for byte in range(ID_BYTES):
        word |= i64(ngram[at + byte]) << 8 * byte
    return word if word < n_words else UNK  # Another model may have made the context.
