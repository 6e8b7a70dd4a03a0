"""What an atlas's rule says of each document."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile

FORMAT = arrayfile.Format("set of labels", 1)
NONE = 0  # This stands for an id where a document has no known word. Ids count from 1.


class Labels(NamedTuple):
    """One item for each document in every array."""

    domains: NDArray[np.int32]
    topics: NDArray[np.int32]
    # This is the cosine between a document and the centre of its topic: higher is more typical.
    typicality: NDArray[np.float32]

    @classmethod
    def concatenate(cls, parts: Sequence["Labels"]) -> "Labels":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: Any) -> "Labels":
        """Return the labels of some documents, given as positions, a mask or a slice."""
        return self._make(array[chosen] for array in self)

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, self._asdict())

    @classmethod
    def load(cls, path: Path) -> "Labels":
        return cls(**arrayfile.load(path, FORMAT).arrays)
