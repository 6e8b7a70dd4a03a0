"""The files that the steps exchange. Each step writes a folder of its own."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.arrayfile import ArrayFile, Arrays, Format

FORMAT = Format("language model in the making", 2)

MOST_SHORT_POSITIONS = 2**31 - 1  # A count is signed, and cannot exceed the number of positions.


def save(path: Path, arrays: Arrays, meta: dict[str, Any] | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    arrayfile.save(path, FORMAT, arrays, meta)


def load(path: Path) -> ArrayFile:
    return arrayfile.load(path, FORMAT)


@dataclass(frozen=True, kw_only=True)
class Outline:
    """How a text is divided, and what is known before counting.

    Attributes:
        thresholds: The pruning threshold of each order.
        last_counts: The correction that `last_ngram` describes.
        block_starts: The text position at which each block starts, and then the text's end.
        word_counts: How often each word occurs. `</s>` is counted and `<s>` is not.
        is_split: Whether each word's n-grams are spread over several cells.
        is_kept: Whether each word survives pruning.
    """

    order: int
    thresholds: list[int]
    last_counts: list[tuple[int, int]]
    shards: int
    cells_per_shard: int
    block_tokens: int
    block_starts: NDArray[np.int64]
    word_counts: NDArray[np.int64]
    is_split: NDArray[np.bool_]
    is_kept: NDArray[np.bool_]

    @property
    def is_long(self) -> bool:
        """Whether the text's positions and counts need 64 bits."""
        return bool(self.block_starts[-1] > MOST_SHORT_POSITIONS)

    @property
    def count_type(self) -> type[np.signedinteger]:
        """The type of a count that is summed over cells."""
        return np.int64 if self.is_long else np.int32

    def cells(self, shard: int) -> range:
        return range(shard * self.cells_per_shard, (shard + 1) * self.cells_per_shard)

    def save(self, path: Path) -> None:
        arrays = {name: v for name, v in vars(self).items() if isinstance(v, np.ndarray)}
        save(path, arrays, {name: v for name, v in vars(self).items() if name not in arrays})

    @classmethod
    def load(cls, path: Path) -> "Outline":
        stored = load(path)
        fields: dict[str, Any] = stored.arrays | stored.meta
        return cls(**fields)
