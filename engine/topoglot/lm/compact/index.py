"""The index through which kernels find a compact model's tables, in whichever files they lie.

It is an array of 64-bit numbers. First comes a description for each layer, then one for each table.
A layer has shards, a shard has two tables for each order, and the n-grams' table comes before that
of the contexts. A single backoff model is one layer of one shard that has no tables of contexts.
"""

from collections.abc import Sequence
from types import SimpleNamespace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline
from topoglot.lm.compact.columns import number_at, read_at
from topoglot.lm.compact.tables import TABLE_FIELDS

WORDS, SHARDS, FIRST_TABLE, SHARD_STEP, LAYER_FIELDS = range(5)
CONTEXTS = TABLE_FIELDS  # This is the distance from an order's table of n-grams to its contexts.
ORDER_STEP = 2 * TABLE_FIELDS  # This is the distance from one order's tables to the next order's.
NO_TABLE = [0] * TABLE_FIELDS


class Layer(NamedTuple):
    shards: NDArray[np.uint8]  # The shard of each word that the layer knows
    tables: list[list[int]]  # What `describe_table` gave, for all the shards
    n_shards: int


def make_index(layers: Sequence[Layer], owners: object) -> NDArray[np.uint8]:
    """Return the index as bytes. It keeps alive the `owners` of the memory that it points to."""
    numbers: list[int] = []
    first = LAYER_FIELDS * len(layers)
    padded = [np.append(layer.shards, np.zeros(8, np.uint8)) for layer in layers]
    for layer, shards in zip(layers, padded, strict=True):
        size = TABLE_FIELDS * len(layer.tables)
        numbers += [len(layer.shards), shards.ctypes.data, first, size // layer.n_shards]
        first += size
    numbers += [number for layer in layers for table in layer.tables for number in table]
    index = np.array(numbers, np.int64).view(np.uint8)
    holder: Any = SimpleNamespace(
        __array_interface__=index.__array_interface__, owners=(index, padded, owners)
    )
    return np.asarray(holder)


@inline
def knows(index: NDArray[np.uint8], layer: int, word: int) -> bool:
    """Tell whether a word was in the vocabulary when the layer was made."""
    return word < number_at(index, LAYER_FIELDS * layer + WORDS)


@inline
def table_of(index: NDArray[np.uint8], layer: int, word: int, order: int) -> int:
    """Return the table of n-grams in a word's shard. An unknown word gets some valid table."""
    at = LAYER_FIELDS * layer
    word = min(word, number_at(index, at + WORDS))
    shard = read_at(number_at(index, at + SHARDS) + word) & 0xFF
    first = number_at(index, at + FIRST_TABLE) + shard * number_at(index, at + SHARD_STEP)
    return first + (order - 1) * ORDER_STEP
