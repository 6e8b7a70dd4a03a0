"""Documents that are tokenised and cleaned one by one, but not yet compared with any others."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.kernels.ragged import offsets_of
from topoglot.text.cleaning import hashing
from topoglot.text.cleaning.fingerprints import Fingerprints
from topoglot.text.cleaning.noise import denoised
from topoglot.text.cleaning.settings import CleanSettings
from topoglot.text.corpus import Corpus
from topoglot.text.tokenizer import Tokenizer

FORMAT = arrayfile.Format("draft of documents", 1)
_TEXT, _LINES = "draft.corpus", "draft.bin"
_UTTERANCE_TOKENS = 3  # "Thank you." is common, but it is not boilerplate.


@dataclass(frozen=True, eq=False)
class Draft:
    lines: Corpus  # Each line of the text is a document of this corpus.
    line_offsets: NDArray[np.int64]  # (documents + 1,), into lines
    line_hashes: hashing.Hashes  # (lines,), 0 for a line that cannot be boilerplate

    @classmethod
    def of(cls, texts: Iterable[str], tokenizer: Tokenizer, settings: CleanSettings) -> "Draft":
        """Tokenise the texts of documents that `Screen.passed` has yielded."""
        n_lines = []

        def counted() -> Iterator[str]:
            for text in texts:
                n_lines.append(text.count("\n") + 1)
                yield text

        lines = tokenizer.encode_documents(counted(), by_line=True)
        lines = denoised(lines) if settings.noise and not tokenizer.pretokenized else lines
        return cls(lines, offsets_of(n_lines), _line_hashes(lines))

    @property
    def n_documents(self) -> int:
        return len(self.line_offsets) - 1

    @cached_property
    def token_offsets(self) -> NDArray[np.int64]:
        """(lines + 1,)"""
        return self.lines.document_bounds()

    @cached_property
    def holders(self) -> NDArray[np.int32]:
        """(lines,): the document of each line."""
        return np.repeat(np.arange(self.n_documents, dtype=np.int32), np.diff(self.line_offsets))

    def words_in(self, lines: NDArray[np.bool_]) -> NDArray[np.int64]:
        """(documents,): the number of tokens in the given lines."""
        return np.diff(offsets_of(np.diff(self.token_offsets) * lines)[self.line_offsets])

    def fingerprints(self) -> Fingerprints:
        words = hashing.word_hashes(self.lines.vocabulary)
        texts = hashing.run_hashes(self.lines.tokens, words, self.token_offsets[self.line_offsets])
        counted = self.line_hashes != 0
        return Fingerprints.of(texts, self.line_hashes[counted], self.holders[counted])

    def corpus(self, documents: NDArray[np.bool_], lines: NDArray[np.bool_]) -> Corpus:
        """The given lines of the given documents, over just their words."""
        lines = lines & documents[self.holders]
        taken = self.lines.take_documents(lines)
        bounds = offsets_of(lines)[self.line_offsets][np.append(documents, True)]
        return replace(taken, document_offsets=taken.document_offsets[bounds]).compacted()

    def save(self, folder: Path) -> None:
        self.lines.save(folder / _TEXT, narrow=True)
        arrays: arrayfile.Arrays = {"offsets": self.line_offsets, "hashes": self.line_hashes}
        arrayfile.save(folder / _LINES, FORMAT, arrays)

    @classmethod
    def load(cls, folder: Path) -> "Draft":
        arrays = arrayfile.load(folder / _LINES, FORMAT).arrays
        return cls(Corpus.load(folder / _TEXT), arrays["offsets"], arrays["hashes"])


def _line_hashes(lines: Corpus) -> hashing.Hashes:
    offsets = lines.document_bounds()
    hashes = hashing.run_hashes(lines.tokens, hashing.word_hashes(lines.vocabulary), offsets)
    lengths = np.diff(offsets)
    short = np.flatnonzero((lengths > 0) & (lengths <= _UTTERANCE_TOKENS))
    ends = lines.vocabulary.ids([".", "!", "?", "..."])
    hashes[short[np.isin(lines.tokens[offsets[short + 1] - 1], ends)]] = 0
    return hashes
