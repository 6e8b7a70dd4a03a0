"""Word alignments, stored and as the `i-j` text that other tools exchange."""

import re
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.errors import InputError
from topoglot.kernels.ragged import offsets_of, owners_of, positions_of
from topoglot.mt.alignment.settings import MAX_WORDS
from topoglot.text.corpus import Corpus
from topoglot.text.files import read_lines

FORMAT = arrayfile.Format("word alignment", 1)

_LINK = re.compile(r"(\d{1,9})-(\d{1,9})", re.ASCII)


@dataclass(frozen=True, eq=False)
class Alignment:
    links: NDArray[np.uint8]  # (n_links, 2): source and target position, sorted within a pair
    offsets: NDArray[np.int64]  # (n_pairs + 1,), into the links

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, pair: int) -> list[tuple[int, int]]:
        return [(i, j) for i, j in self.links[self.offsets[pair] : self.offsets[pair + 1]].tolist()]

    @classmethod
    def from_pairs(cls, pairs: Iterable[Iterable[tuple[int, int]]]) -> "Alignment":
        rows = [sorted(set(links)) for links in pairs]
        links = np.array([link for row in rows for link in row], np.uint8).reshape(-1, 2)
        return cls(links, offsets_of([len(row) for row in rows]))

    @classmethod
    def concatenate(cls, parts: Sequence["Alignment"]) -> "Alignment":
        counts = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(np.concatenate([part.links for part in parts]), offsets_of(counts))

    def check(self, source: Corpus, target: Corpus) -> None:
        """Raise `ValueError` unless the links fit the sentences of the two corpora."""
        for positions, side in zip(self.links.T, (source, target), strict=True):
            lengths = np.diff(side.sentence_offsets)
            if len(lengths) != len(self) or lengths.max(initial=0) > MAX_WORDS:
                raise ValueError(f"expected {len(self)} sentences of at most {MAX_WORDS} words")
            if (positions >= np.repeat(lengths.astype(np.uint8), np.diff(self.offsets))).any():
                raise ValueError("a link points past the end of its sentence")

    def take(self, pairs: NDArray[np.integer]) -> "Alignment":
        counts = np.diff(self.offsets)[pairs]
        return Alignment(self.links[positions_of(self.offsets[pairs], counts)], offsets_of(counts))

    def spread(self, kept: NDArray[np.bool_]) -> "Alignment":
        """Insert a pair without links wherever `kept` is false."""
        counts = np.zeros(len(kept), np.int64)
        counts[kept] = np.diff(self.offsets)
        return Alignment(self.links, offsets_of(counts))

    def lines(self) -> Iterator[str]:
        """One line of 0-based `i-j` links per pair."""
        size = int(self.links.max(initial=0)) + 1
        names = np.array([[f"{i}-{j}" for j in range(size)] for i in range(size)], object)
        for first in range(0, len(self), 50_000):
            offsets = self.offsets[first : first + 50_001]
            words = names[tuple(self.links[offsets[0] : offsets[-1]].T)].tolist()
            for start, stop in pairwise((offsets - offsets[0]).tolist()):
                yield " ".join(words[start:stop])

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, vars(self))

    @classmethod
    def load(cls, path: Path) -> "Alignment":
        return cls(**arrayfile.load(path, FORMAT).arrays)


class _Links(dict[str, int]):
    """`source << 32 | target` by a link's text, parsed once for each distinct text."""

    def __missing__(self, text: str) -> int:
        if (match := _LINK.fullmatch(text)) is None:
            raise KeyError(text)
        return self.setdefault(text, int(match[1]) << 32 | int(match[2]))


def read_alignment(path: Path, lengths: NDArray[np.int64], kept: NDArray[np.bool_]) -> Alignment:
    """The `kept` lines of a file of `i-j` links, checked against the (2, n) sentence lengths."""
    parsed, packed, counts = _Links(), array("q"), array("q")
    for number, line in enumerate(read_lines(path), 1):
        try:
            links = sorted({parsed[text] for text in line.split()})
        except KeyError as error:
            fix = "write source and target positions from 0, as in: 0-0 1-2 2-1"
            raise InputError(f"{error.args[0][:40]!r} is not a link", fix, path, number) from None
        packed.extend(links)
        counts.append(len(links))
    if not any(counts[len(kept) :]):  # Blank lines at the end are ignored.
        del counts[len(kept) :]
    if len(counts) != len(kept):
        cause = f"has {len(counts)} lines, but its corpus has {len(kept)} sentence pairs"
        raise InputError(cause, "give one line of links per pair", path)
    pairs = owners_of(counts)
    positions = np.stack(np.divmod(np.asarray(packed), 1 << 32))
    for link in np.flatnonzero((positions >= lengths[:, pairs]).any(axis=0))[:1]:
        (i, j), (n, m) = positions[:, link], lengths[:, pairs[link]]
        raise InputError(
            f"link {i}-{j} is outside a pair of {n} and {m} words",
            "count positions from 0, with the source first, in the same tokenisation",
            path,
            int(pairs[link]) + 1,
        )
    return Alignment(positions.T.astype(np.uint8, order="C"), offsets_of(counts)).take(
        np.flatnonzero(kept)
    )
