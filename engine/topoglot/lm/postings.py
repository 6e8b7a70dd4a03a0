"""Applying an n-gram's postings to a vector of per-component probabilities."""

from typing import Any

from topoglot.jit import inline
from topoglot.kernels.intrinsics import load_u64, prefetch, to_int
from topoglot.kernels.simd import LINE_FLOATS, load_f32, override_line, scale_line, stack_buffer
from topoglot.lm.keys import LOW_HALF
from topoglot.lm.layout import MAX_COMPONENTS, POSTING_BYTES
from topoglot.lm.table import POSTINGS, POSTINGS_START, STRIDE, WIDTH, Scorer, field, slot_offset

component_buffer = stack_buffer(MAX_COMPONENTS)  # It has room for one float per component.


@inline
def posting_list(lm: Scorer, order: int, slot: int) -> tuple[int, int]:
    """Return the offset and length of a slot's postings, which stay in bounds in a damaged file."""
    offset, limit = slot_offset(lm, order, slot + 1) - 4, field(lm, order, POSTINGS)
    first = min(to_int(load_u64(lm.data, offset) & LOW_HALF), limit)
    stop = min(to_int(load_u64(lm.data, offset + field(lm, order, STRIDE)) & LOW_HALF), limit)
    return field(lm, order, POSTINGS_START) + first * POSTING_BYTES, stop - first


@inline
def prefetch_postings(lm: Scorer, order: int, slot: int) -> None:
    offset, length = posting_list(lm, order, slot)
    size = length * (8 if length == field(lm, 0, WIDTH) else POSTING_BYTES)
    for line in range(offset & -64, offset + size, 64):
        prefetch(lm.data, line)


@inline
def component_at(lm: Scorer, offset: int, length: int, index: int) -> int:
    return to_int(load_u64(lm.data, offset + 8 * length + 4 * index)) & (MAX_COMPONENTS - 1)


@inline
def apply_probabilities(lm: Scorer, order: int, slot: int, probs: Any) -> None:
    """Replace the entries of `probs` for the components that hold the n-gram by its probability."""
    offset, length = posting_list(lm, order, slot)
    if length == field(lm, 0, WIDTH):
        for first in range(0, length, LINE_FLOATS):
            override_line(probs, first, lm.data, offset + 4 * first)
    else:
        for index in range(length):
            probs[component_at(lm, offset, length, index)] = load_f32(lm.data, offset + 4 * index)


@inline
def apply_backoffs(lm: Scorer, order: int, slot: int, probs: Any) -> None:
    """Multiply the entries of `probs` for the components that hold the context by its backoff."""
    offset, length = posting_list(lm, order, slot)
    backoffs = offset + 4 * length
    if length == field(lm, 0, WIDTH):
        for first in range(0, length, LINE_FLOATS):
            scale_line(probs, first, lm.data, backoffs + 4 * first)
    else:
        for index in range(length):
            probs[component_at(lm, offset, length, index)] *= load_f32(
                lm.data, backoffs + 4 * index
            )
