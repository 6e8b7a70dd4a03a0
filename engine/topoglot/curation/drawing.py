"""Choosing each domain's rows in the order of their keys, without holding all the keys at once."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime

_FORMAT = arrayfile.Format("index of labelled rows", 1)
_BIN_BITS = 12  # The first so many bits of a key are its bin.
_BINS = 1 << _BIN_BITS
# Once a row does not fit, so many further rows of the domain are tried for the words that are left.
_FURTHER_ROWS = 500


class RowIndex(NamedTuple):
    """What sampling needs to know about some rows."""

    keys: NDArray[np.uint64]
    words: NDArray[np.int64]
    domains: NDArray[np.int32]  # These are positions in `names`.
    reasons: NDArray[np.uint8]  # This is 0 for a row that may be chosen.
    names: list[str]

    @classmethod
    def of(cls, keys: Any, words: Any, domains: Any, reasons: Any, names: list[str]) -> "RowIndex":
        arrays = np.asarray(keys, np.uint64), np.asarray(words, np.int64)
        return cls(*arrays, np.asarray(domains, np.int32), np.asarray(reasons, np.uint8), names)

    def save(self, path: Path) -> None:
        arrays = self._asdict()
        meta = {"names": arrays.pop("names")}
        arrayfile.save(path, _FORMAT, arrays, meta)

    @classmethod
    def load(cls, path: Path) -> "RowIndex":
        arrays, meta, _ = arrayfile.load(path, _FORMAT)
        return cls(**arrays, names=meta["names"])


def draw(
    indexes: Callable[[], Iterable[RowIndex]], budgets: Mapping[str, int]
) -> Iterator[tuple[RowIndex, NDArray[np.bool_]]]:
    """Yield each index with a mask of its chosen rows. No domain exceeds its budget of words.

    A first pass over the indexes counts the words in each bin of keys. The bins that fit whole are
    taken, so the second pass holds only the rows of the next few bins.
    """
    numbers = {domain: number for number, domain in enumerate(budgets)}

    def placed() -> Iterator[tuple[RowIndex, NDArray[np.int64], NDArray[np.int64]]]:
        """Yield each index with its rows' domains and bins. Rows that are out get a last domain."""
        for index in indexes():
            runtime.checkpoint()
            own = np.array([numbers.get(name, len(numbers)) for name in index.names], np.int64)
            domains = np.where(index.reasons == 0, own[index.domains], len(numbers))
            yield index, domains, (index.keys >> np.uint64(64 - _BIN_BITS)).astype(np.int64)

    words, rows = np.zeros((2, len(numbers) + 1, _BINS + 1), np.int64)
    for index, domains, bins in placed():
        np.add.at(words, (domains, bins + 1), index.words)
        np.add.at(rows, (domains, bins + 1), 1)
    words, rows = words.cumsum(1), rows.cumsum(1)  # Column b now counts all the bins before b.
    whole, tried = np.zeros((2, len(numbers) + 1), np.int64)
    left = []
    for domain, budget in enumerate(budgets.values()):
        whole[domain] = stop = int(np.searchsorted(words[domain], budget, "right")) - 1
        enough = rows[domain, min(stop + 1, _BINS)] + _FURTHER_ROWS
        tried[domain] = np.searchsorted(rows[domain], enough)
        left.append(budget - int(words[domain, stop]))

    candidates: list[tuple[int, ...]] = []
    for number, (index, domains, bins) in enumerate(placed()):
        at = np.flatnonzero((whole[domains] <= bins) & (bins < tried[domains]))
        columns = index.keys[at], np.full(len(at), number), at, domains[at], index.words[at]
        candidates += zip(*(column.tolist() for column in columns), strict=True)
    further: dict[int, list[int]] = {}
    for _, number, row, domain, size in sorted(candidates):
        if size <= left[domain]:
            left[domain] -= size
            further.setdefault(number, []).append(row)

    for number, (index, domains, bins) in enumerate(placed()):
        chosen = bins < whole[domains]
        chosen[further.get(number, [])] = True
        yield index, chosen
