"""Finding what a crawl repeats: boilerplate lines, and duplicate and near-duplicate documents.

Documents are numbered through the whole crawl in input order, and the first of a kind stays. Each
function here needs only one draft, or only the hashes that fall into one shard, so the outcome does
not depend on how the crawl is divided. `atlas.pipeline.repeats` passes the hashes between them.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.text.cleaning import hashing
from topoglot.text.cleaning.draft import Draft

Numbers = NDArray[np.int64]  # These are the numbers of documents in the whole crawl.

FORMAT = arrayfile.Format("verdict on documents", 1)
REASONS = ("", "empty", "duplicate", "near duplicate", "boilerplate")
KEPT, EMPTY, DUPLICATE, NEAR_DUPLICATE, BOILERPLATE = range(len(REASONS))

BOILERPLATE_DOCUMENTS = 10  # A line in so many documents stays only in the first.
SIMILARITY = 0.75  # Near-duplicates have at least this share of their shingles in common.

# A longer line counts towards similarity even if it is common: else many copies of one article
# would hide each other.
_MENU_TOKENS = 25
# A band has four bins. At SIMILARITY, a pair agrees in some band with probability 0.998.
BANDS = 16
_BLOCK = 1 << 14


class Boilerplate(NamedTuple):
    lines: hashing.Hashes  # The hashes are sorted.
    keepers: Numbers  # This is the first document that has each line.

    @classmethod
    def among(cls, lines: hashing.Hashes, holders: Numbers) -> "Boilerplate":
        """Find the common lines, given each distinct line of each document in any order."""
        ascending = np.sort(lines)
        reach = BOILERPLATE_DOCUMENTS - 1
        common = np.unique(ascending[reach:][ascending[reach:] == ascending[:-reach]])
        at = hashing.look_up(common, lines)
        keepers = np.full(len(common), np.iinfo(np.int64).max)
        np.minimum.at(keepers, at[at >= 0], holders[at >= 0])
        return cls(common, keepers)

    def keepers_of(self, lines: hashing.Hashes) -> NDArray[np.int64]:
        """-1 for a line that is not boilerplate."""
        return np.append(self.keepers, -1)[hashing.look_up(self.lines, lines)]


@dataclass(frozen=True, eq=False)
class Verdict:
    """What stays of one draft."""

    reasons: NDArray[np.uint8]  # (documents,), into REASONS
    lines: NDArray[np.bool_]  # (lines,)
    signatures: NDArray[np.uint16]  # (documents, BINS)

    @classmethod
    def of(cls, draft: Draft, start: int, boilerplate: Boilerplate) -> "Verdict":
        """Judge the lines of a draft whose first document has the number `start`."""
        keepers = boilerplate.keepers_of(draft.line_hashes)
        lines = (keepers < 0) | (keepers == draft.holders + np.int64(start))
        telling = (keepers < 0) | (np.diff(draft.token_offsets) > _MENU_TOKENS)
        telling |= (draft.words_in(telling) == 0)[draft.holders]
        reasons = np.zeros(draft.n_documents, np.uint8)
        reasons[draft.words_in(lines) == 0] = BOILERPLATE
        reasons[draft.words_in(np.ones_like(lines)) == 0] = EMPTY
        return cls(reasons, lines, hashing.signatures(draft.lines, draft.line_offsets, telling))

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, vars(self))

    @classmethod
    def load(cls, path: Path) -> "Verdict":
        return cls(**arrayfile.load(path, FORMAT).arrays)


class Pairs(NamedTuple):
    """Documents, each with an earlier one that it repeats or may repeat."""

    later: Numbers
    earlier: Numbers

    @classmethod
    def with_equal_keys(
        cls, keys: hashing.Hashes, documents: Numbers, and_latest: bool = False
    ) -> "Pairs":
        """Pair each of the ascending `documents` with the first one that has its key.

        With `and_latest`, it is also paired with the last one before it that has its key.
        """
        order = np.argsort(keys, kind="stable")
        keys, documents = keys[order], documents[order]
        followers = np.flatnonzero(keys[1:] == keys[:-1]) + 1
        earlier = np.searchsorted(keys, keys[followers])
        if and_latest:
            followers, earlier = np.tile(followers, 2), np.append(earlier, followers - 1)
        later, earlier = documents[followers], documents[earlier]
        order = np.lexsort((earlier, later))
        later, earlier = later[order], earlier[order]
        is_new = (np.diff(later, prepend=-1) != 0) | (np.diff(earlier, prepend=-1) != 0)
        return cls(later[is_new], earlier[is_new])


def band_keys(signatures: NDArray[np.uint16]) -> hashing.Hashes:
    """Return (documents, BANDS) keys. Documents that share one may be near-duplicates."""
    # Neighbouring bins of a short document hold one shingle, so a band's bins lie apart.
    bins = signatures.reshape(len(signatures), 4, hashing.BINS // 4)[:, :, :BANDS]
    keys = np.ascontiguousarray(bins.transpose(0, 2, 1)).view(np.uint64)[:, :, 0]
    return keys + np.arange(BANDS, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)


def are_similar(
    ours: NDArray[np.uint16], rows: Numbers, theirs: NDArray[np.uint16], their_rows: Numbers
) -> NDArray[np.bool_]:
    """Whether each given row of some signatures nearly duplicates its row of some others."""
    similar = np.empty(len(rows), bool)
    for start in range(0, len(rows), _BLOCK):
        run = slice(start, start + _BLOCK)
        agreed = np.count_nonzero(ours[rows[run]] == theirs[their_rows[run]], 1)
        similar[run] = agreed >= SIMILARITY * hashing.BINS
    return similar
