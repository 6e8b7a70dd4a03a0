"""Runs the scanning kernels over a block of text and turns the tokens into a `Corpus`."""

import re
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError
from topoglot.kernels.ragged import offsets_of
from topoglot.text import scanning, unspaced
from topoglot.text.characters import classes_for
from topoglot.text.corpus import Corpus, recode
from topoglot.text.interning import PADDING, Spans, padded
from topoglot.text.languages import language
from topoglot.text.marks import JOINER
from topoglot.text.spelling import spell

if TYPE_CHECKING:
    from topoglot.text.tokenizer import Tokenizer

_FACTORS = re.compile(rb"(?<=\S)\|\S*")


class Scan(NamedTuple):
    tokens: Spans  # Their buffer holds the text, followed by JOINER.
    line_offsets: NDArray[np.int64]  # (n_lines + 1,), into tokens
    joiners: NDArray[np.int64]  # These are the positions of the tokens that are spelt JOINER.


def scan(tokenizer: "Tokenizer", data: bytes) -> Scan:
    """Find the tokens of each line. The last line needs no newline."""
    if tokenizer.factored:
        data = _FACTORS.sub(lambda match: b" " * len(match[0]), data)  # Positions stay as they are.
    ending = b"\n" if data and not data.endswith(b"\n") else b""
    size = len(data) + len(ending)
    text = padded(data, ending + JOINER.encode())
    # The arrays are sized for the worst case, since pages that are never written cost nothing.
    edges = np.empty(2 * size + 1, np.int64)
    line_offsets = np.zeros(np.count_nonzero(text == ord("\n")) + 1, np.int64)
    joiners = np.empty(size // 2, np.int64)
    words = np.empty((0, 2), np.int64)
    if tokenizer.pretokenized:
        n_tokens, n_joiners = scanning.scan_fields(text, size, edges, line_offsets[1:]), 0
    else:
        try:
            classes_for(data)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            raise InputError(f"line {line} is not UTF-8", "convert the text to UTF-8") from error
        if tokenizer.segmenting and not data.isascii():
            words = unspaced.find_words(text)
        rest = unspaced.blanked(text, words) if len(words) else text
        n_tokens, n_joiners = scanning.scan_words(
            rest, size, _rules(tokenizer.language), edges, line_offsets[1:], joiners
        )
    scanned = Scan(Spans(text, edges[: 2 * n_tokens]), line_offsets, joiners[:n_joiners])
    return _with_words(scanned, words) if len(words) else scanned


def _with_words(scanned: Scan, words: NDArray[np.int64]) -> Scan:
    """Put words among the tokens that were found around them. Those inside a tag stay in it."""
    text, edges = scanned.tokens
    edges_before = np.searchsorted(edges, words[:, 0], side="right")
    outside = edges_before % 2 == 0
    words, places = words[outside], edges_before[outside] // 2
    line_offsets = scanned.line_offsets.copy()
    line_offsets[1:] += np.searchsorted(words[:, 0], np.flatnonzero(text == ord("\n")))
    return Scan(
        Spans(text, np.insert(edges.reshape(-1, 2), places, words, axis=0).ravel()),
        line_offsets,
        scanned.joiners + np.searchsorted(places, scanned.joiners, side="right"),
    )


def sentence_starts(tokenizer: "Tokenizer", scanned: Scan) -> NDArray[np.bool_]:
    """Whether each token starts a line or a sentence. Tokenised text has one sentence a line."""
    starts = np.zeros(scanned.line_offsets[-1] + 1, np.bool_)
    starts[scanned.line_offsets] = True
    if not tokenizer.pretokenized:
        text, edges = scanned.tokens
        scanning.mark_sentences(text, _rules(tokenizer.language), edges, starts[:-1])
    return starts[:-1]


def lines_corpus(tokenizer: "Tokenizer", scanned: Scan) -> Corpus:
    """One document with a sentence per line."""
    text, edges = scanned.tokens
    if len(scanned.joiners):
        end = len(text) - PADDING
        edges = edges.copy()
        edges.reshape(-1, 2)[scanned.joiners] = end - len(JOINER), end
    vocabulary, types, ids = spell(
        Spans(text, edges), normalise=not tokenizer.pretokenized, lowercase=tokenizer.lowercase
    )
    offsets = scanned.line_offsets
    return Corpus(vocabulary, recode(types, ids), offsets, offsets_of([len(offsets) - 1]))


def documents_corpus(tokenizer: "Tokenizer", texts: list[bytes], by_line: bool = False) -> Corpus:
    """A document per text, or per line of each text, split into sentences."""
    scanned = scan(tokenizer, b"\n".join([*texts, b""]))
    lines = lines_corpus(tokenizer, scanned)
    offsets = np.append(np.flatnonzero(sentence_starts(tokenizer, scanned)), len(lines.tokens))
    first_tokens = scanned.line_offsets
    if not by_line:
        first_tokens = first_tokens[offsets_of([text.count(b"\n") + 1 for text in texts])]
    return Corpus(lines.vocabulary, lines.tokens, offsets, np.searchsorted(offsets, first_tokens))


@cache
def _rules(code: str) -> scanning.Rules:
    def keys(words: str) -> NDArray[np.uint64]:
        spellings = [form for word in words.split() for form in (word, word.title())]
        return np.array(sorted({*map(scanning.abbreviation_key, spellings)}), np.uint64)

    rules = language(code)
    return scanning.Rules(
        classes_for(b""),
        keys(rules.abbreviations),
        keys(rules.number_prefixes),
        rules.elides,
        rules.elides_before_space,
        rules.ordinal_stop,
        rules.splits_hyphens,
        rules.semicolon_asks,
    )
