"""A model as a list of n-grams: what estimators and readers give, and what writers take."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from topoglot.text.vocabulary import Vocabulary


class Ngrams(NamedTuple):
    """Some n-grams of one order. Only one that no other continues may have a backoff of +0.0."""

    words: NDArray[np.int32]  # (n, order), C order
    log10_probs: NDArray[np.float32]  # (n,)
    log10_backoffs: NDArray[np.float32]  # (n,)

    @classmethod
    def concatenate(cls, parts: Sequence["Ngrams"]) -> "Ngrams":
        return cls(*map(np.concatenate, zip(*parts, strict=True)))

    def take(self, rows: Any) -> "Ngrams":
        return Ngrams(*(array[rows] for array in self))


def linear(log10_values: NDArray[np.float32]) -> NDArray[np.float64]:
    return np.exp(log10_values.astype(np.float64) * math.log(10))


class NgramSource(Protocol):
    """Any model that can list its n-grams in blocks.

    Every suffix and context of an n-gram is present. Unigrams are one block, in id order. Every
    order has a block, if only an empty one.
    """

    @property
    def vocabulary(self) -> Vocabulary: ...

    @property
    def counts(self) -> list[int]:
        """The number of n-grams of each order."""

    def n_blocks(self, order: int) -> int: ...

    def block(self, order: int, index: int) -> Ngrams:
        """Return one block of an order's n-grams. Several threads may call this at once."""


@runtime_checkable
class TextOrdered(Protocol):
    """An `NgramSource` whose blocks are stretches of a text, the same ones for each order from 2.

    A block has the n-grams that first occur in its stretch. So if an n-gram and one of the order
    below end at the same position, the shorter is the suffix of the longer.
    """

    def block_with_ends(self, order: int, index: int) -> tuple[Ngrams, NDArray[np.uint32]]:
        """Return a block, and the ascending positions in its stretch at which its n-grams end."""
