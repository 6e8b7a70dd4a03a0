"""A model as kernels see it, and the search for one n-gram. `layout` describes the bytes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline
from topoglot.kernels.intrinsics import load_u64, multiply_high, prefetch, to_int
from topoglot.lm.keys import LOW_HALF
from topoglot.lm.layout import MAX_COMPONENTS, Section, padded_components
from topoglot.lm.settings import MAX_ORDER

# The header has one row per order. Row 0 describes the whole model; the vectors follow the rows.
ROW = 8
ORDER, WIDTH, TOTAL_WEIGHT, LAYERS = range(4)  # Only a compact model has layers.
START, HOMES, STRIDE, VALUE_MASK, POSTINGS_START, POSTINGS, LAST_SLOT = range(7)
VECTORS = ROW * (MAX_ORDER + 1)

LN_10 = np.float32(np.log(10))


class Scorer(NamedTuple):
    """A language model, or a mixture with its weights. Kernels only read it."""

    data: NDArray[np.uint8]  # The hash tables, or a compact model's `compact.index`
    header: NDArray[np.int64]


def make_header(
    sections: Sequence[Section], unseen: NDArray[np.float32], weights: NDArray[Any] | None
) -> NDArray[np.int64]:
    """Describe a model's tables, and a mixture's weights, in one array for kernels.

    `unseen` is each cluster's probability of a word that it lacks. `weights` has one more entry,
    the total model's.
    """
    width = 0 if weights is None else padded_components(len(unseen))
    header = np.zeros(VECTORS + width, np.int64)
    header[[ORDER, WIDTH]] = len(sections), width
    for order, part in enumerate(sections, 1):
        mask = -1 if order < len(sections) else int(LOW_HALF)
        row = part.start, part.homes, part.stride, mask, part.postings_start, part.postings
        header[ROW * order : ROW * order + LAST_SLOT + 1] = *row, part.slots - 1
    if weights is not None:
        header[TOTAL_WEIGHT:].view(np.float32)[0] = weights[-1]
        vectors = header[VECTORS:].view(np.float32).reshape(2, width)
        vectors[:, : len(unseen)] = unseen, weights[:-1]
    return header


def make_layered_header(
    order: int, roots: NDArray[np.float32], components: NDArray[np.int64], weights: NDArray[Any]
) -> NDArray[np.int64]:
    """Describe a mixture of a layered model's components.

    `roots` has a column for each component, with its backoff to the total model's unigrams and the
    total of its unigram counts. The last column has the total model's probability of a word that it
    lacks, and its total. `components` has a row for each layer, which gives the mixture's number
    for each of the layer's own components, or -1.
    """
    vectors = np.zeros((4, padded_components(len(weights))), np.float32)
    vectors[:3, : len(weights) - 1] = roots[0, :-1], weights[:-1], roots[1, :-1]
    vectors[[0, 2], -1] = roots[:, -1]
    header = np.concatenate([np.zeros(VECTORS, np.int64), *vectors.view(np.int64), *components])
    header[[ORDER, WIDTH, LAYERS]] = order, vectors.shape[1], len(components)
    header[TOTAL_WEIGHT:].view(np.float32)[0] = weights[-1]
    return header


def layer_vectors(lm: Scorer) -> tuple[NDArray[np.float32], NDArray[np.int64]]:
    """Return a layered model's padded totals of unigram counts, and its layers' components."""
    width = lm.header[WIDTH]
    totals = lm.header[VECTORS + width :].view(np.float32)[:width]
    return totals, lm.header[VECTORS + 2 * width :].reshape(-1, MAX_COMPONENTS)


def mixture_vectors(lm: Scorer) -> tuple[NDArray[np.float32], NDArray[np.float32], np.float32]:
    """Return the header's padded `unseen` and `weights`, and then the total model's weight."""
    unseen, weights = lm.header[VECTORS:][: lm.header[WIDTH]].view(np.float32).reshape(2, -1)
    return unseen, weights, lm.header[TOTAL_WEIGHT:].view(np.float32)[0]


@inline
def field(lm: Scorer, order: int, name: int) -> Any:
    """Read one number of the header. Order 0 holds those that describe the whole model."""
    return to_int(load_u64(lm.header, ROW * order + name))


@inline
def slot_offset(lm: Scorer, order: int, slot: int) -> int:
    return field(lm, order, START) + slot * field(lm, order, STRIDE)


@inline
def home_slot(lm: Scorer, order: int, key: Any) -> int:
    return multiply_high(key, field(lm, order, HOMES))


@inline
def prefetch_key(lm: Scorer, order: int, key: Any) -> None:
    """Start loading a key's home. Most searches end within three cache lines of it."""
    offset = slot_offset(lm, order, home_slot(lm, order, key))
    prefetch(lm.data, offset)
    prefetch(lm.data, offset + 64)
    prefetch(lm.data, offset + 128)


@inline
def slot_key(lm: Scorer, order: int, slot: int) -> Any:
    return load_u64(lm.data, slot_offset(lm, order, slot))


@inline
def seek_slot(lm: Scorer, order: int, key: Any) -> int:
    """Return the one slot that could hold `key`.

    Three steps of bisection take no branch; only one search in twenty has further to go.
    """
    slot, last = home_slot(lm, order, key), field(lm, order, LAST_SLOT)
    slot += 4 * (slot_key(lm, order, min(slot + 3, last)) < key)
    slot += 2 * (slot_key(lm, order, min(slot + 1, last)) < key)
    slot += slot_key(lm, order, slot) < key
    while slot_key(lm, order, slot) < key:
        slot += 1
    return slot


@inline
def find_slot(lm: Scorer, order: int, key: Any) -> int:
    """Return the slot that holds `key`, or -1."""
    slot = seek_slot(lm, order, key)
    return slot if slot_key(lm, order, slot) == key else -1


@inline
def slot_values(lm: Scorer, order: int, slot: int) -> Any:
    """Return the bits of the log10 probability (low half) and the log10 backoff (high half)."""
    values = load_u64(lm.data, slot_offset(lm, order, slot) + 8)
    return values & np.uint64(field(lm, order, VALUE_MASK))
