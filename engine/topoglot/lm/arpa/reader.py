"""Reading ARPA files."""

import logging
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.lm.arena import Arena
from topoglot.lm.arpa.kernels import parse_lines
from topoglot.lm.editing.linked import LinkedNgrams
from topoglot.lm.editing.linking import keys_of
from topoglot.lm.editing.listed import RepeatedNgram, check_memory, link_orders
from topoglot.lm.ngrams import Ngrams
from topoglot.lm.settings import MAX_ORDER
from topoglot.text.files import numbered_blocks
from topoglot.text.interning import Spans, as_lines, padded
from topoglot.text.vocabulary import UNK, Vocabulary

MISSING_UNK_LOG10 = -100  # KenLM gives <unk> the same score if a file lacks it.

_COUNT = re.compile(rb"ngram\s+(\d{1,9})\s*=\s*(\d{1,18})")
_RECOPY = "if the file was cut short, copy it again"

log = logging.getLogger("topoglot")


class _Piece(NamedTuple):
    """Whole lines from one section.

    Only a section's first piece has a `heading`. `line` is the number of the text's first line, and
    the heading stands just before it.
    """

    heading: bytes
    text: bytes
    line: int


def read_arpa(path: Path, scratch: Path | None = None) -> LinkedNgrams:
    """Read a model, and add any suffixes and contexts that the file leaves out.

    What linking needs beyond the memory limit goes to the folder `scratch`.
    """
    reader = _Reader(path)
    runtime.parallel_stream(reader.parse, reader.higher_pieces(), reader.add)
    reader.finish_section()
    try:
        with suppress(RepeatedNgram):  # Few files have one, and linking finds it at no cost.
            return link_orders(reader.vocabulary, reader.orders, Arena(scratch))
        reader.orders[1:] = map(reader.without_repeats, reader.orders[1:])
        return link_orders(reader.vocabulary, reader.orders, Arena(scratch))
    except InputError as error:
        raise InputError(error.cause, error.fix, path) from None


def _pieces(path: Path) -> Iterator[_Piece]:
    for line, block in numbered_blocks(path):
        parts = (b"\n" + block).removesuffix(b"\n").split(b"\n\\")
        for index, part in enumerate(parts):
            heading, _, text = (part + b"\n").partition(b"\n")
            line += index > 0
            yield _Piece(b"\\" + heading.strip() if index else b"", text, line)
            line += text.count(b"\n")


class _Reader:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.counts: list[int] = []
        self.orders: list[Ngrams] = []
        self.parsed: list[Ngrams] = []
        self.line = 1
        self.spellings = self.vocabulary = Vocabulary.from_words([])
        # This maps ids of `spellings` to those of `vocabulary`, or to -1 if not a unigram.
        self.ids = np.empty(0, np.int32)

    def higher_pieces(self) -> Iterator[tuple[int, _Piece]]:
        """Read the header and the unigrams, then give the other pieces with their orders."""
        order = -1
        unigrams: list[_Piece] = []
        for piece in _pieces(self.path):
            if piece.heading and (order >= 0 or piece.heading == b"\\data\\"):
                if order == 1:
                    self._read_unigrams(unigrams)
                order += 1
                self._check_heading(order, piece)
                if order > len(self.counts):
                    return
            if order == 0:
                self._read_counts(piece)
            elif order == 1:
                unigrams.append(piece)
            elif order > 1:
                yield order, piece
        raise InputError("the file ends before its \\end\\ line", _RECOPY, self.path)

    def parse(self, item: tuple[int, _Piece]) -> tuple[_Piece, Ngrams]:
        order, piece = item
        spans, probs, backoffs = self._parse(order, piece)
        found = self.spellings.ids_of_spans(spans)
        words = self.ids[found]
        for index in np.flatnonzero((found == UNK) | (words < 0)).tolist():
            start, end = spans.edges[2 * index : 2 * index + 2].tolist()
            if words[index] < 0 or piece.text[start:end] != b"<unk>":
                cause = f"{piece.text[start:end].decode(errors='replace')!r} is not a unigram"
                raise self._error(cause, "list every word among the 1-grams", piece, start)
        return piece._replace(text=b""), Ngrams(words.reshape(-1, order), probs, backoffs)

    def add(self, parsed: tuple[_Piece, Ngrams]) -> None:
        piece, ngrams = parsed
        if piece.heading:
            self.finish_section()
            self.line = piece.line - 1
        self.parsed.append(ngrams)
        done = sum(len(part.words) for part in (*self.orders, *self.parsed))
        runtime.checkpoint(min(done / sum(self.counts), 1))

    def finish_section(self) -> None:
        if self.parsed:
            self.orders.append(Ngrams.concatenate(self.parsed))
            self.parsed = []
            self._check_count(len(self.orders), len(self.orders[-1].words), self.line)

    def without_repeats(self, ngrams: Ngrams) -> Ngrams:
        """Keep the first entry of each n-gram, as KenLM does, and warn if there are others."""
        is_first = np.zeros(len(ngrams.words), np.bool_)
        is_first[np.unique(keys_of(ngrams.words), return_index=True)[1]] = True
        if is_first.all():
            return ngrams
        repeats = ngrams.words[~is_first]
        example = " ".join(self.vocabulary[word] for word in repeats[0].tolist())
        log.warning(
            "%s has %d repeated %d-gram(s), such as %r. As in KenLM, the %s entry counts.",
            self.path,
            *repeats.shape,
            example,
            "last" if example == "<unk>" else "first",
        )
        return Ngrams._make(column[is_first] for column in ngrams)

    def _check_heading(self, order: int, piece: _Piece) -> None:
        if not order:
            return
        if not self.counts:
            raise InputError(
                "the header has no `ngram 1=` line", _RECOPY, self.path, piece.line - 1
            )
        expected = "\\end\\" if order > len(self.counts) else f"\\{order}-grams:"
        if piece.heading != expected.encode():
            cause = f"expected {expected}, not {piece.heading[:40].decode(errors='replace')}"
            raise InputError(cause, "make the sections match the header", self.path, piece.line - 1)
        if order == 1:
            check_memory(self.counts, self.path)

    def _check_count(self, order: int, found: int, line: int) -> None:
        if found != (declared := self.counts[order - 1]):
            cause = (
                f"the {order}-gram section has {found} entries but the header declares {declared}"
            )
            raise InputError(cause, f"{_RECOPY}; otherwise correct the header", self.path, line)

    def _read_counts(self, piece: _Piece) -> None:
        for number, line in enumerate(piece.text.split(b"\n"), piece.line):
            if line.strip():
                match, order = _COUNT.fullmatch(line.strip()), len(self.counts) + 1
                if order > MAX_ORDER:
                    raise InputError(f"the order is over {MAX_ORDER}", None, self.path, number)
                if not match or int(match[1]) != order:
                    raise InputError(f"expected `ngram {order}=COUNT`", _RECOPY, self.path, number)
                self.counts.append(int(match[2]))

    def _read_unigrams(self, pieces: list[_Piece]) -> None:
        piece = pieces[0]._replace(text=b"".join(piece.text for piece in pieces))
        spans, probs, backoffs = self._parse(1, piece)
        self._check_count(1, len(probs), piece.line - 1)
        self.spellings, (found,) = Vocabulary.from_spans([spans])
        self.vocabulary, self.ids = self.spellings, np.arange(len(self.spellings), dtype=np.int32)
        if UNK not in found and (capitals := self.spellings.ids(["<UNK>"])[0]):
            others = np.delete(
                spans.edges.reshape(-1, 2), np.flatnonzero(found == capitals), axis=0
            )
            self.vocabulary = Vocabulary.from_spans([Spans(spans.text, others.ravel())])[0]
            self.ids = self.spellings.map_to(self.vocabulary)
        words = self.ids[found]
        listed = np.bincount(words, minlength=len(self.vocabulary))
        if listed.max() > 1:
            unknown = words == UNK  # For this word alone, KenLM keeps the last entry.
            for column in (probs, backoffs):
                column[unknown] = column[unknown][-1:]
            rows, probs, backoffs = self.without_repeats(Ngrams(words[:, None], probs, backoffs))
            words = rows[:, 0]
        self._warn_unless_utf8()
        values = np.zeros((2, len(self.vocabulary)), np.float32)
        values[0, UNK] = MISSING_UNK_LOG10
        values[:, words] = probs, backoffs
        for marker in np.flatnonzero(listed == 0).tolist():
            values[:, marker], self.ids[marker] = values[:, UNK], -1
            spelling = self.vocabulary[marker]
            log.warning("%s has no %s; it gets log10 %g.", self.path, spelling, values[0, UNK])
        ids = np.arange(len(self.vocabulary), dtype=np.int32)
        self.orders.append(Ngrams(ids.reshape(-1, 1), *values))

    def _warn_unless_utf8(self) -> None:
        try:
            as_lines(self.vocabulary.data, self.vocabulary.offsets).decode()
        except UnicodeDecodeError:
            log.warning("%s has words that are not UTF-8, which no text will match.", self.path)

    def _parse(
        self, order: int, piece: _Piece
    ) -> tuple[Spans, NDArray[np.float32], NDArray[np.float32]]:
        text, most = padded(piece.text), len(piece.text) // (2 * order + 2) + 1
        values, edges = np.empty((2, most), np.float32), np.empty(2 * order * most, np.int64)
        rows, bad = parse_lines(text, len(piece.text), order, values, edges)
        if bad >= 0:
            cause = f"expected a log10 probability, {order} word(s) and perhaps a log10 backoff"
            raise self._error(cause, f"{_RECOPY}; otherwise correct the line", piece, bad)
        if values[0, :rows].max(initial=0) > 0:  # IRSTLM writes some, by rounding.
            log.warning("%s has %d-gram probabilities over 1; they become 1.", self.path, order)
        spans = Spans(text, edges[: 2 * order * rows])
        return spans, np.minimum(values[0, :rows], 0), values[1, :rows].copy()

    def _error(self, cause: str, fix: str, piece: _Piece, offset: int) -> InputError:
        return InputError(cause, fix, self.path, piece.line + piece.text.count(b"\n", 0, offset))
