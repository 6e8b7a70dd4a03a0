"""Kernels that find tokens and sentences in UTF-8 text.

The text is valid, ends in a newline and is padded, so looking ahead stops inside the buffer.
Tokens are written as `edges`: the start and end byte of each.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel, subroutine
from topoglot.kernels.intrinsics import i64, load_u64
from topoglot.text.characters import (
    CASELESS,
    DIGIT,
    IDEOGRAPH,
    INVISIBLE,
    LOWER,
    MARK,
    SPACE,
    UPPER,
    decode,
)

Bytes = NDArray[np.uint8]

MAX_TAG_BYTES = 1000
_U = np.uint64
_NEWLINE, _STOP, _HYPHEN, _SLASH = b"\n.-/"
_APOSTROPHE, _RIGHT_QUOTE = ord("'"), ord("’")
_WWW, _SCHEME_END = int.from_bytes(b"www.", "little"), int.from_bytes(b"://", "little")

# Roles of ASCII characters, as bits.
_JOINS_WORDS, _JOINS_DIGITS, _ENDS_URL, _TRAILS_URL, _IN_ADDRESS, _SEPARATES = (
    1 << bit for bit in range(6)
)
_ROLES = np.zeros(256, np.uint8)
for _role, _members in {
    _JOINS_WORDS: b".-@",
    _JOINS_DIGITS: b",:/",
    _ENDS_URL: b'<>"',
    _TRAILS_URL: b".,;:!?)]}'",
    _IN_ADDRESS: b".-+",
    _SEPARATES: b"\0\t\n\v\f\r ",
}.items():
    _ROLES[list(_members)] |= _role


class Rules(NamedTuple):
    classes: Bytes  # by code point
    abbreviations: NDArray[np.uint64]  # `abbreviation_key` of each
    number_prefixes: NDArray[np.uint64]
    elides: bool
    elides_before_space: bool
    ordinal_stop: bool
    splits_hyphens: bool
    semicolon_asks: bool


def abbreviation_key(word: str) -> int:
    """A word of up to eight bytes as a number that ignores ASCII case."""
    return int.from_bytes(bytes(byte | 0x20 for byte in word.encode()), "little")


@inline
def _class_at(text: Bytes, classes: Bytes, at: int) -> int:
    return classes[_U(decode(text, at)[0])]


@inline
def _is_letter(kind: int) -> bool:
    return LOWER <= kind <= CASELESS


@subroutine
def _url_end(text: Bytes, classes: Bytes, at: int) -> int:
    """Where the URL that goes on at `at` ends, less the punctuation of the sentence around it."""
    end, open_brackets = at, 0
    while True:
        code, after = decode(text, at)
        kind = classes[code]
        if kind == SPACE or (code < 128 and _ROLES[code] & _ENDS_URL):
            return end
        if code >= 128 and kind < IDEOGRAPH:
            return end
        closes = code == ord(")") and open_brackets > 0
        open_brackets += (code == ord("(")) - i64(closes)
        if closes or code >= 128 or not _ROLES[code] & _TRAILS_URL:
            end = after
        at = after


@subroutine
def _reaches_at_sign(text: Bytes, classes: Bytes, at: int) -> bool:
    """Whether the local part of an e-mail address goes on at `at`."""
    for i in range(at, at + 64):
        byte = text[i]
        if byte >= 128 or not (classes[byte] >= LOWER or _ROLES[byte] & _IN_ADDRESS):
            return byte == ord("@")
    return False


@subroutine
def _keeps_stop(text: Bytes, rules: Rules, start: int, stop: int) -> bool:
    """Whether the full stop at `stop` belongs to the word that begins at `start`."""
    if text[stop + 1] == _STOP or stop - start > 16:
        return False
    characters, digits, inner_stops, run, longest_run = 0, 0, 0, 0, 0
    at = start
    while at < stop:
        code, at = decode(text, at)
        characters += 1
        digits += rules.classes[code] == DIGIT
        inner_stops += code == _STOP
        run = 0 if code == _STOP else run + 1
        longest_run = max(longest_run, run)
    if inner_stops:  # e.g., z.B., Ph.D., but not example.de.
        return digits == 0 and longest_run <= 2 and run == 1
    at = stop + 1
    while text[at] != _NEWLINE and _class_at(text, rules.classes, at) == SPACE:
        at = decode(text, at)[1]
    if text[at] == _NEWLINE:
        return False
    following = _class_at(text, rules.classes, at)
    if digits:
        return rules.ordinal_stop and digits == characters <= 2 and _is_letter(following)
    if characters == 1 and following >= LOWER:  # An initial, or half of "z. B."
        if _class_at(text, rules.classes, start) == UPPER:
            return text[start] != ord("I")
        if text[decode(text, at)[1]] == _STOP or (start >= 2 and text[start - 2] == _STOP):
            return True
    if stop - start > 8:
        return False
    key = (load_u64(text, start) | _U(0x2020202020202020)) & ~_U(0) >> _U(64 - 8 * (stop - start))
    listed = False
    for abbreviation in rules.abbreviations:
        listed |= abbreviation == key
    for prefix in rules.number_prefixes:
        listed |= prefix == key and following == DIGIT
    return listed


@inline
def _word_end(text: Bytes, rules: Rules, start: int, at: int) -> int:
    """Where the word that begins at `start`, and has a word character at `at`, ends."""
    classes = rules.classes
    kind, is_address = LOWER, False
    while True:
        previous = kind
        code, after = decode(text, at)
        kind = i64(classes[_U(code)])
        if kind >= LOWER:
            at = after
            continue
        if kind == SPACE:
            return at
        following = _class_at(text, classes, after)
        if code in (_APOSTROPHE, _RIGHT_QUOTE):
            elided = rules.elides and (rules.elides_before_space or _is_letter(following))
            return after if elided and previous != DIGIT else at
        if code >= 128:
            joins = kind == INVISIBLE and following >= LOWER
        elif following < LOWER:
            if code == _STOP and _keeps_stop(text, rules, start, at):
                return after
            if load_u64(text, at) & _U(0xFFFFFF) == _SCHEME_END:
                return _url_end(text, classes, at)
            return at
        elif at == start + 3 and load_u64(text, start) & _U(0xFFFFFFFF) == _WWW:
            return _url_end(text, classes, at)
        elif code == _HYPHEN and rules.splits_hyphens and previous != DIGIT != following:
            joins = is_address or _reaches_at_sign(text, classes, at)
        elif code == ord("+"):
            joins = _reaches_at_sign(text, classes, at)
        else:
            is_address |= code == ord("@")
            joins = _ROLES[code] & _JOINS_WORDS != 0 or (
                _ROLES[code] & _JOINS_DIGITS != 0 and previous == following == DIGIT
            )
        if not joins:
            return at
        at = after


@subroutine
def _tag_end(text: Bytes, classes: Bytes, start: int) -> int:
    """Where the markup tag that starts at `start` ends, or the next byte if there is none."""
    if not _is_letter(_class_at(text, classes, start + 1 + (text[start + 1] == _SLASH))):
        return start + 1
    has_space = has_value = False
    for at in range(start + 1, start + MAX_TAG_BYTES):
        byte = text[at]
        if byte == ord(">"):
            is_prose = has_space and not has_value and text[at - 1] != _SLASH
            return start + 1 if is_prose else at + 1
        if byte == ord("<") or byte < ord(" "):
            break
        has_space |= byte == ord(" ")
        has_value |= byte == ord("=")
    return start + 1


@subroutine
def _symbol_end(text: Bytes, classes: Bytes, start: int, after_word: bool) -> int:
    """Where the token that starts with the symbol at `start` ends."""
    code, end = decode(text, start)
    if code == ord("<"):
        return _tag_end(text, classes, start)
    if code in (_STOP, _HYPHEN):
        while text[end] == code:
            end += 1
    elif code == ord("&") or (code == ord("%") and not after_word):  # &amp; &#38; %s %1
        at = name = end + (text[end] == ord("#"))
        while text[at] < 128 and classes[text[at]] >= LOWER:
            at += 1
        if code == ord("%"):
            return at
        if at > name and text[at] == ord(";"):
            return at + 1
    while True:  # Accents, variation selectors and joined emoji stay with their base.
        code, after = decode(text, end)
        if code == 0x200D and _class_at(text, classes, after) > INVISIBLE:
            after = decode(text, after)[1]
        elif classes[code] != MARK and not 0x1F3FB <= code <= 0x1F3FF:
            return end
        end = after


@kernel
def scan_words(
    text: Bytes,
    size: int,
    rules: Rules,
    edges: NDArray[np.int64],
    line_ends: NDArray[np.int64],
    joiners: NDArray[np.int64],
) -> tuple[int, int]:
    """Write `edges`, the tokens up to each line's end, and which tokens are hyphens inside words.

    Returns the numbers of tokens and of such hyphens.
    """
    classes = rules.classes
    at = n_tokens = n_lines = n_joiners = 0
    word_end = -1
    while at < size:
        code, end = decode(text, at)
        kind = classes[_U(code)]
        if kind <= INVISIBLE:
            if code == _NEWLINE:
                line_ends[n_lines] = n_tokens
                n_lines += 1
            at = end
            continue
        joined = kind < LOWER and at == word_end and _is_letter(_class_at(text, classes, end))
        if kind >= LOWER or (joined and code in (_APOSTROPHE, _RIGHT_QUOTE)):
            end = word_end = _word_end(text, rules, at, at if kind >= LOWER else end)
        elif joined and code == _HYPHEN:
            joiners[n_joiners] = n_tokens
            n_joiners += 1
        else:
            end = _symbol_end(text, classes, at, at == word_end)
        edges[_U(2 * n_tokens)] = at
        edges[_U(2 * n_tokens + 1)] = end
        n_tokens += 1
        at = end
    return n_tokens, n_joiners


@kernel
def scan_fields(
    text: Bytes, size: int, edges: NDArray[np.int64], line_ends: NDArray[np.int64]
) -> int:
    """As `scan_words`, for runs between ASCII whitespace. Both outputs need one spare element."""
    n_edges = n_lines = _U(0)
    was_space = True
    for at in range(size):  # Without branches: word lengths cannot be predicted.
        byte = text[at]
        is_space = _ROLES[byte] & _SEPARATES != 0
        edges[n_edges] = at
        n_edges += _U(is_space != was_space)
        was_space = is_space
        if byte == _NEWLINE:
            line_ends[n_lines] = n_edges >> _U(1)
            n_lines += _U(1)
    return i64(n_edges >> _U(1))


_ENDS_SENTENCE = tuple(map(ord, ".!?…؟।\u037e"))
_ENDS_UNSPACED_SENTENCE = tuple(map(ord, "。！？"))
_ENCLOSES = tuple(map(ord, "\"'()[]«»“”„‘’‚¿¡"))


@kernel
def mark_sentences(
    text: Bytes, rules: Rules, edges: NDArray[np.int64], starts: NDArray[np.bool_]
) -> None:
    """Set `starts` for each token that follows the end of a sentence."""
    ended = unspaced = False
    for token in range(len(starts)):
        start, end = edges[_U(2 * token)], edges[_U(2 * token + 1)]
        if not ended and text[_U(start)] >= ord("A") and text[_U(start)] < 128:
            continue
        code, after = decode(text, start)
        if ended:
            spaced = start > edges[2 * token - 1]
            if code in _ENCLOSES and (not spaced or _class_at(text, rules.classes, end) == SPACE):
                continue  # It closes the sentence that ended.
            kind = _class_at(text, rules.classes, after if code in _ENCLOSES else start)
            if (spaced or unspaced) and kind in (UPPER, CASELESS, DIGIT, IDEOGRAPH):
                starts[token] = True
        unspaced = code in _ENDS_UNSPACED_SENTENCE
        ended = unspaced or code in _ENDS_SENTENCE or (rules.semicolon_asks and code == ord(";"))
