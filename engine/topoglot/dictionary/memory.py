"""A translation memory: stored translations, found by the hash of their source."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from hashlib import shake_128
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from topoglot import arrayfile, runtime
from topoglot.dictionary.near_matches import likely_rows, most_similar, postings_of
from topoglot.kernels.batching import batched
from topoglot.kernels.ragged import are_offsets, offsets_of

FORMAT = arrayfile.Format("memory", 2)
_BATCH_PAIRS = 50_000


class NearMatch(NamedTuple):
    source: str
    target: str
    similarity: float  # This is the share of tokens that the sources have in common.


@dataclass(frozen=True, eq=False)
class Memory:
    """A source matches if it differs from a stored one at most in spaces and Unicode's forms.

    Sources are found by their 64-bit hashes. With a million pairs, about one lookup in 10^13 finds
    another sentence's translation. Their text is kept only if near matches are wanted. Otherwise
    each translation is sealed with its source as the key, so the pairs cannot be listed.
    """

    keys: NDArray[np.uint64]  # These are sorted. A source has a second key for its normal form.
    rows: NDArray[np.int64]  # This is the translation of each key.
    offsets: NDArray[np.int64]  # (n_rows + 1,), into `data`
    data: NDArray[np.uint8]  # The translations, in UTF-8
    # The sources are laid out like the translations, and `postings` is the index of their words.
    source_offsets: NDArray[np.int64] = field(default_factory=lambda: np.zeros(1, np.int64))
    source_data: NDArray[np.uint8] = field(default_factory=lambda: np.empty(0, np.uint8))
    postings: NDArray[np.uint64] = field(default_factory=lambda: np.empty(0, np.uint64))
    is_sealed: bool = False

    @classmethod
    def from_pairs(
        cls, pairs: Iterable[tuple[str, str]], by_frequency: bool = False, near: bool = False
    ) -> "Memory":
        """Store pairs of a source and its translation, but none with an empty side.

        Args:
            pairs: If a source occurs again, its last translation holds.
            by_frequency: Let its most frequent translation hold instead.
            near: Keep the sources' text, which `near_matches` needs.
        """
        lengths: list[int] = []
        source_lengths: list[int] = []
        columns, data = [np.empty((0, 3), np.uint64)], bytearray()
        postings, source_data = [np.empty(0, np.uint64)], bytearray()
        usable = ((s, t.encode(errors="replace")) for s, t in pairs if s.strip() and t.strip())
        for batch in batched(usable, lambda _: 1, _BATCH_PAIRS):
            runtime.checkpoint()
            hashes = [(_hash(s), _hash(_normal(s)), xxh3_64_intdigest(t)) for s, t in batch]
            columns.append(np.array(hashes, np.uint64))
            if near:
                sources = [_normal(source) for source, _ in batch]
                postings.append(postings_of(sources, len(lengths)))
                encoded = [source.encode(errors="replace") for source in sources]
                source_lengths += [*map(len, encoded)]
                source_data += b"".join(encoded)
            for source, target in batch:
                data += target if near else _sealed(target, source, len(lengths))
                lengths.append(len(target))
        exact, normal, targets = np.concatenate(columns).T
        counts = np.zeros(len(exact), np.int64)
        if by_frequency:
            _, inverse, counts = np.unique(
                normal * np.uint64(31) + targets, return_inverse=True, return_counts=True
            )
            counts = counts[inverse]
        keys, rows = np.append(normal, exact), np.tile(np.arange(len(exact)), 2)
        # The last row of each key wins, and a source that is written just so beats its variants.
        order = np.lexsort((rows, counts[rows], keys == exact[rows], keys))
        keys, rows = keys[order], rows[order]
        last = np.append(keys[1:] != keys[:-1], True)[: len(keys)]
        index = np.concatenate(postings)
        index.sort()
        return cls(
            keys[last],
            rows[last],
            offsets_of(lengths),
            np.frombuffer(data, np.uint8),
            offsets_of(source_lengths),
            np.frombuffer(source_data, np.uint8),
            index,
            is_sealed=not near,
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def translations(self, sources: Sequence[str]) -> list[str | None]:
        """Return each source's stored translation, or None.

        If a source matches only in its normal form, its own leading and trailing spaces are kept.
        """
        found = self._find(sources)
        odd = {i: n for i, s in enumerate(sources) if found[i] is None and (n := _normal(s)) != s}
        for index, target in zip(odd, self._find(list(odd.values())), strict=True):
            if target is not None:
                before, _, after = sources[index].partition(sources[index].strip())
                found[index] = before + target.strip() + after
        return found

    def near_matches(self, sources: Sequence[str]) -> list[NearMatch | None]:
        """Return for each source the most similar stored pair, or None if there is no near one."""
        offsets, found = self.source_offsets, list[NearMatch | None]()
        for source in map(_normal, sources):
            rows = (row for row in likely_rows(self.postings, source) if row < len(offsets) - 1)
            stored = (self.source_data[offsets[row] : offsets[row + 1]].tobytes() for row in rows)
            best = most_similar(source, (each.decode(errors="replace") for each in stored))
            target = self._find([best[1]])[0] if best else None
            found.append(NearMatch(best[1], target.strip(), best[0]) if best and target else None)
        return found

    def _find(self, sources: Sequence[str]) -> list[str | None]:
        if not len(self.keys) or not sources:
            return [None] * len(sources)
        keys = np.fromiter(map(_hash, sources), np.uint64, len(sources))
        places = np.searchsorted(self.keys[:-1], keys)
        rows = np.where(self.keys[places] == keys, self.rows[places], -1).tolist()
        return [
            self._translation(source, row) if 0 <= row < len(self) else None
            for source, row in zip(sources, rows, strict=True)
        ]

    def _translation(self, source: str, row: int) -> str:
        stored = self.data[self.offsets[row] : self.offsets[row + 1]].tobytes()
        return (_sealed(stored, source, row) if self.is_sealed else stored).decode(errors="replace")

    def save(self, path: Path) -> None:
        arrays = dict(vars(self))
        meta = {"sealed": arrays.pop("is_sealed")}
        arrayfile.save(path, FORMAT, arrays, meta)

    @classmethod
    def load(cls, path: Path) -> "Memory":
        with arrayfile.checking(path, FORMAT):
            stored = arrayfile.load(path, FORMAT)
            memory = cls(**stored.arrays, is_sealed=bool(stored.meta.get("sealed")))
            arrayfile.require_array(memory.keys, np.uint64, (None,))
            arrayfile.require_array(memory.rows, np.int64, memory.keys.shape)
            arrayfile.require_array(memory.data, np.uint8, (None,))
            arrayfile.require(are_offsets(memory.offsets, len(memory.data)))
            arrayfile.require_array(memory.postings, np.uint64, (None,))
            arrayfile.require_array(memory.source_data, np.uint8, (None,))
            arrayfile.require(are_offsets(memory.source_offsets, len(memory.source_data)))
            return memory


def _sealed(text: bytes, source: str, row: int) -> bytes:
    """Encrypt or decrypt. The row keeps two translations of one source from sharing a key."""
    key = shake_128(f"{row} {_normal(source)}".encode(errors="replace")).digest(len(text))
    return (int.from_bytes(text) ^ int.from_bytes(key)).to_bytes(len(text))


def _hash(text: str) -> int:
    return xxh3_64_intdigest(text.encode(errors="replace"))


def _normal(text: str) -> str:
    return normalize("NFC", " ".join(text.split()))
