"""The settings that turn text into token ids. Importing this does not load Numba."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from topoglot import text
from topoglot.errors import InputError
from topoglot.kernels.batching import batched
from topoglot.runtime import parallel_map
from topoglot.text.documents.given import texts_of
from topoglot.text.files import BLOCK_BYTES, read_blocks
from topoglot.text.languages import UNSPACED_LANGUAGES, primary_code

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from topoglot.text.corpus import Corpus

# A stored model is only right with the version of the rules that made it. Version 1 is version 2
# without `segmenting`.
VERSION = 2


@dataclass(frozen=True)
class Tokenizer:
    """Splits text into words and punctuation.

    Args:
        language: A tag such as `de` or `en-GB`, which chooses the rules for abbreviations,
            apostrophes and hyphens. An unknown language gets the general rules.
        lowercase: Whether tokens are lowercased.
        pretokenized: Whether to split at ASCII whitespace only.
        factored: Whether to take only the word of each `word|tag|...`.
        segmenting: Whether a dictionary finds the words of Chinese, Japanese, Thai, Lao, Khmer and
            Burmese. Otherwise each ideograph is a token, and so is each run of their other letters.
    """

    language: str = "en"
    lowercase: bool = True
    pretokenized: bool = False
    factored: bool = field(default=False, kw_only=True)
    segmenting: bool = field(default=True, kw_only=True)

    @classmethod
    def whitespace(cls, language: str = "en") -> Tokenizer:
        """Takes tokenised text as it is."""
        return cls(language, lowercase=False, pretokenized=True)

    def without_region(self) -> Tokenizer:
        """The form in which to compare tokenizers: `en-GB` and `EN` give the tokens of `en`.

        `segmenting` counts only for a language that needs it, since elsewhere it affects just the
        odd quotation.
        """
        code = primary_code(self.language)
        matters = code in UNSPACED_LANGUAGES and not self.pretokenized
        return replace(self, language=code, segmenting=self.segmenting or not matters)

    def to_json(self) -> dict[str, Any]:
        stored = asdict(self)
        return {"version": VERSION if stored.pop("segmenting") else 1, **stored}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Tokenizer:
        if stored["version"] > VERSION:
            cause = f"this model uses tokenizer version {stored['version']}, from a newer release"
            raise InputError(cause, "upgrade topoglot")
        return cls(
            str(stored["language"]),
            bool(stored["lowercase"]),
            bool(stored["pretokenized"]),
            factored=bool(stored.get("factored")),
            segmenting=stored["version"] > 1,
        )

    def tokenize(self, line: str) -> list[str]:
        """Return the tokens of one line. For many lines, `encode` is much faster."""
        return self.encode([line]).words(0)

    def encode(self, lines: Iterable[str]) -> Corpus:
        """Return a `Corpus` of one document, with a sentence for each line, even an empty one."""
        return self.encode_blocks(_line_blocks(lines))

    def encode_files(self, paths: Iterable[Path]) -> Corpus:
        """One document with a sentence per line of the files."""
        return self.encode_blocks(block for path in paths for block in read_blocks(path))

    def encode_blocks(self, blocks: Iterable[bytes]) -> Corpus:
        """One document with a sentence per line of the blocks, which are encoded in parallel."""
        return text.Corpus.concatenate(parallel_map(self.encode_bytes, blocks)).as_one_document()

    def encode_bytes(self, data: bytes) -> Corpus:
        """One document with a sentence per line of UTF-8."""
        return text.encoding.lines_corpus(self, text.encoding.scan(self, data))

    def encode_documents(self, texts: Iterable[str], *, by_line: bool = False) -> Corpus:
        """A document per text, cut at line breaks and sentence ends. No sentence is empty.

        Args:
            texts: Strings, a pandas or Arrow column, or a table with a `text` column.
            by_line: Make each line of each text a document.

        Returns:
            The token ids of the documents, in their order, with a vocabulary of their own.
        """

        def encode(batch: list[str]) -> Corpus:
            encoded = [item.encode(errors="replace") for item in batch]
            return text.encoding.documents_corpus(self, encoded, by_line)

        return text.Corpus.concatenate(parallel_map(encode, _batches(texts)))

    def spans(self, lines: Iterable[str]) -> tuple[Corpus, NDArray[np.int64], NDArray[np.bool_]]:
        """As `encode`, with two arrays per token.

        They give its start and end in the UTF-8 of the lines joined by newlines, and whether it
        starts a sentence.
        """
        scanned = text.encoding.scan(self, _joined(list(lines)))
        return (
            text.encoding.lines_corpus(self, scanned),
            scanned.tokens.edges.reshape(-1, 2).copy(),
            text.encoding.sentence_starts(self, scanned),
        )


def _joined(lines: list[str]) -> bytes:
    joined = "\n".join([*lines, ""])
    if joined.count("\n") != len(lines):
        joined = "\n".join([*(line.replace("\n", " ") for line in lines), ""])
    return joined.encode(errors="replace")


def _line_blocks(lines: Iterable[str]) -> Iterator[bytes]:
    """Lines are joined a few hundred at a time, which leaves no Python step per line."""
    rest = iter(texts_of(lines))
    runs = map(_joined, iter(lambda: list(islice(rest, 256)), []))
    return map(b"".join, batched(runs, len, BLOCK_BYTES))


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    return batched(texts_of(texts), lambda text: len(text) + 1, BLOCK_BYTES)
