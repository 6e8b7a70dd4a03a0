"""What is kept of documents so that later ones can be recognised as repeating them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.text.cleaning.hashing import BINS, Hashes

FORMAT = arrayfile.Format("set of fingerprints", 1)


@dataclass(frozen=True, eq=False)
class Fingerprints:
    texts: Hashes  # (documents,), of all the tokens, boilerplate included
    lines: Hashes  # There is a hash for each distinct line of each document, in sorted order.
    holders: NDArray[np.int32]  # (lines,), that document; ascending among equal lines
    signatures: NDArray[np.uint16]  # (documents, BINS), or no rows until boilerplate is known

    @classmethod
    def of(cls, texts: Hashes, lines: Hashes, holders: NDArray[np.int32]) -> "Fingerprints":
        """From lines in the order of the text."""
        order = np.argsort(lines, kind="stable")
        lines, holders = lines[order], holders[order]
        first = np.ones(len(lines), bool)
        first[1:] = (lines[1:] != lines[:-1]) | (holders[1:] != holders[:-1])
        return cls(texts, lines[first], holders[first], np.empty((0, BINS), np.uint16))

    def take(self, kept: NDArray[np.bool_]) -> "Fingerprints":
        held, numbers = kept[self.holders], (np.cumsum(kept) - 1).astype(np.int32)
        holders = numbers[self.holders[held]]
        return Fingerprints(self.texts[kept], self.lines[held], holders, self.signatures[kept])

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, vars(self))

    @classmethod
    def load(cls, path: Path, n_documents: int | None = None) -> "Fingerprints":
        """Given `n_documents`, the file is checked in full."""
        with arrayfile.checking(path, FORMAT):
            loaded = cls(**arrayfile.load(path, FORMAT).arrays)
            if n_documents is not None:
                found = [(array.dtype, array.shape) for array in vars(loaded).values()]
                per_line = (loaded.lines.size,)
                shapes = (n_documents,), per_line, per_line, (n_documents, BINS)
                arrayfile.require(found == [*zip(("u8", "u8", "i4", "u2"), shapes, strict=True)])
                arrayfile.require((loaded.holders.view(np.uint32) < n_documents).all())
        return loaded
