"""Finding what a crawl repeats: boilerplate lines, and duplicate and near-duplicate documents.

Documents are numbered through all parts in input order, and the first of a kind stays. So neither
the cut into parts nor the number of threads changes the outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.kernels.ragged import offsets_of
from topoglot.text.cleaning import hashing
from topoglot.text.cleaning.draft import Draft
from topoglot.text.cleaning.fingerprints import Fingerprints
from topoglot.text.cleaning.settings import CleanSettings

FORMAT = arrayfile.Format("verdict on documents", 1)
REASONS = ("", "empty", "duplicate", "near duplicate", "boilerplate")
KEPT, EMPTY, DUPLICATE, NEAR_DUPLICATE, BOILERPLATE = range(len(REASONS))

BOILERPLATE_DOCUMENTS = 10  # A line in so many documents stays only in the first.
SIMILARITY = 0.75  # Near-duplicates have at least this share of their shingles in common.

# A longer line counts towards similarity even if it is common: else many copies of one article
# would hide each other.
_MENU_TOKENS = 25
# A band has four bins. At SIMILARITY, a pair agrees in some band with probability 0.998.
_BANDS = 16
_PASS_LINES = 1 << 21
_BLOCK = 1 << 14


class Boilerplate(NamedTuple):
    lines: hashing.Hashes  # The hashes are sorted.
    keepers: NDArray[np.int64]  # This is the first document that has each line.

    def keepers_of(self, lines: hashing.Hashes) -> NDArray[np.int64]:
        """-1 for a line that is not boilerplate."""
        if not len(self.lines):
            return np.full(len(lines), -1)
        at = np.minimum(np.searchsorted(self.lines, lines), len(self.lines) - 1)
        return np.where(self.lines[at] == lines, self.keepers[at], -1)


@dataclass(frozen=True, eq=False)
class Verdict:
    """What stays of one draft."""

    reasons: NDArray[np.uint8]  # (documents,), into REASONS
    lines: NDArray[np.bool_]  # (lines,)
    signatures: NDArray[np.uint16]  # (documents, BINS)

    def dropped(self) -> dict[str, int]:
        counts = np.bincount(self.reasons, minlength=len(REASONS)).tolist()
        return dict(zip(REASONS[1:], counts[1:], strict=True))

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, vars(self))

    @classmethod
    def load(cls, path: Path) -> "Verdict":
        return cls(**arrayfile.load(path, FORMAT).arrays)


def judge(
    fingerprints: Sequence[Path], drafts: Sequence[Path], settings: CleanSettings
) -> list[Verdict]:
    """A verdict for each folder in `drafts`, to which the last files of `fingerprints` belong.

    Those before them are of documents that an atlas already holds. Parts are opened one at a time;
    what is held is about 300 bytes a document and one a line.
    """
    texts = [Fingerprints.load(path).texts.copy() for path in fingerprints]
    starts, n_old = offsets_of([*map(len, texts)]), len(fingerprints) - len(drafts)
    boilerplate = find_boilerplate(fingerprints if settings.boilerplate else [], starts)
    signatures = np.empty((starts[-1], hashing.BINS), np.uint16)
    reasons = np.zeros(starts[-1], np.uint8)
    runs = [slice(*bounds) for bounds in pairwise(starts)]
    for path, run in zip(fingerprints[:n_old], runs, strict=False):
        signatures[run] = Fingerprints.load(path).signatures

    def inspect(index: int) -> NDArray[np.bool_]:
        draft, run = Draft.load(drafts[index]), runs[n_old + index]
        keepers = boilerplate.keepers_of(draft.line_hashes)
        lines = (keepers < 0) | (keepers == draft.holders + run.start)
        telling = (keepers < 0) | (np.diff(draft.token_offsets) > _MENU_TOKENS)
        telling |= (draft.words_in(telling) == 0)[draft.holders]
        signatures[run] = hashing.signatures(draft.lines, draft.line_offsets, telling)
        reasons[run][draft.words_in(lines) == 0] = BOILERPLATE
        reasons[run][draft.words_in(np.ones_like(lines)) == 0] = EMPTY
        runtime.checkpoint(0.8 * index / len(drafts))
        return lines

    lines = runtime.parallel_map(inspect, range(len(drafts)))
    distinct = np.zeros(starts[-1], bool)
    distinct[np.unique(np.concatenate(texts), return_index=True)[1]] = True
    if settings.duplicates:
        reasons[~distinct & (reasons != EMPTY)] = DUPLICATE
    if settings.near_duplicates:
        candidates = np.flatnonzero(distinct & (reasons != EMPTY))
        reasons[near_duplicates(signatures, candidates)] = NEAR_DUPLICATE
    return [
        Verdict(reasons[run], kept, signatures[run])
        for run, kept in zip(runs[n_old:], lines, strict=True)
    ]


def find_boilerplate(fingerprints: Sequence[Path], starts: NDArray[np.int64]) -> Boilerplate:
    """Each pass counts one range of hashes, so that the lines need not fit in memory."""
    n_passes = sum(len(Fingerprints.load(path).lines) for path in fingerprints) // _PASS_LINES + 1
    limits = [np.uint64(2**64 * step // n_passes - 1) for step in range(1, n_passes + 1)]
    found = []
    for low, high in pairwise([np.uint64(0), *limits]):
        hashes, holders = [np.empty(0, np.uint64)], [np.empty(0, np.int64)]
        for path, start in zip(fingerprints, starts, strict=False):
            part = Fingerprints.load(path)
            run = slice(*np.searchsorted(part.lines, np.array([low, high]), "right"))
            hashes.append(part.lines[run].copy())
            holders.append(part.holders[run] + start)
        lines, firsts, counts = np.unique(np.concatenate(hashes), True, return_counts=True)
        common = counts >= BOILERPLATE_DOCUMENTS
        found.append((lines[common], np.concatenate(holders)[firsts[common]]))
        runtime.checkpoint()
    return Boilerplate(*map(np.concatenate, zip(*found, strict=True)))


def near_duplicates(
    signatures: NDArray[np.uint16], documents: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Those of the ascending `documents` that resemble an earlier one.

    Each is compared with the first and the latest document that agrees with it in a whole band.
    """
    similar = np.zeros(len(signatures), bool)
    for band in range(_BANDS):
        # Neighbouring bins of a short document hold one shingle, so a band's bins lie apart.
        bins = signatures[:, band :: hashing.BINS // 4][documents]
        keys = np.ascontiguousarray(bins).view(np.uint64).ravel()
        order = np.argsort(keys, kind="stable")
        keys, ranked = keys[order], documents[order]
        followers = np.flatnonzero(keys[1:] == keys[:-1]) + 1
        for start in range(0, len(followers), _BLOCK):
            at = followers[start : start + _BLOCK]
            for earlier in (np.searchsorted(keys, keys[at]), at - 1):
                open_ = ~similar[ranked[at]]
                later = ranked[at[open_]]
                agreed = np.count_nonzero(
                    signatures[later] == signatures[ranked[earlier[open_]]], 1
                )
                similar[later[agreed >= SIMILARITY * hashing.BINS]] = True
        runtime.checkpoint()
    return np.flatnonzero(similar)
