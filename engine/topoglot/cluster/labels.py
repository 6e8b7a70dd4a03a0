"""What an atlas's rule says of each document."""

from collections.abc import Mapping, Sequence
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
    # This is at most 1, and higher for the more typical documents of one topic.
    typicality: NDArray[np.float32]

    @classmethod
    def of(
        cls, topics: NDArray[np.int32], typicality: NDArray[np.float32], owners: Mapping[int, int]
    ) -> "Labels":
        """Add each topic's domain from `owners`. A topic that has none counts as no topic."""
        domains = domains_of(topics, owners)
        return cls(domains, np.where(domains == NONE, domains, topics), typicality)

    @classmethod
    def concatenate(cls, parts: Sequence["Labels"]) -> "Labels":
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def take(self, chosen: Any) -> "Labels":
        """Return the labels of some documents, given as positions, a mask or a slice."""
        return Labels(*(array[chosen] for array in self))

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, self._asdict())

    @classmethod
    def load(cls, path: Path) -> "Labels":
        arrays = arrayfile.load(path, FORMAT).arrays
        with arrayfile.checking(path, FORMAT):
            labels = cls(**arrays)
            for array, kind in zip(labels, (np.int32, np.int32, np.float32), strict=True):
                arrayfile.require_array(array, kind, (len(labels.domains),))
            arrayfile.require(np.isfinite(labels.typicality).all())
        return labels


def domains_of(topics: NDArray[np.int32], owners: Mapping[int, int]) -> NDArray[np.int32]:
    """Return the domain that `owners` gives each topic, or `NONE`."""
    ids, inverse = np.unique(topics, return_inverse=True)
    return np.array([owners.get(id_, NONE) for id_ in ids.tolist()], np.int32)[inverse]
