"""The best paths through a lattice, found from its end by A* search with an exact heuristic.

A path is the best one with some detours, each with a known loss. Paths that reach a node with the
same words after it can only give the same translations, so all but the first stop there. That makes
a list of distinct translations cost about as much as one of derivations.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, subroutine
from topoglot.kernels.intrinsics import SPREAD, multiply_high, to_int
from topoglot.mt.decoder.chart import Chart
from topoglot.mt.decoder.lattice import NO_ARC, Lattice
from topoglot.mt.decoder.ranking import Choices

_END = -1

# An arc of a path, linked to the step after it.
STEP = np.dtype(
    (
        np.record,
        [("suffix", np.int64), ("arc", np.int32), ("next", np.int32), ("slot", np.int64)],
    )
)
DETOUR = np.dtype((np.record, [("score", np.float64), ("arc", np.int32), ("next", np.int32)]))


class Paths(NamedTuple):
    """Scratch space."""

    steps: NDArray[Any]  # STEP; `suffix` is a hash of the words from this arc on
    detours: NDArray[Any]  # DETOUR; a binary heap, best first, from index 1
    seen: NDArray[np.int64]  # Hash set of (node, orientation, suffix); all 0 between sentences


class Derivations(NamedTuple):
    """Results, as the phrases of each translation in target order."""

    scores: NDArray[np.float64]
    segment_offsets: NDArray[np.int64]  # (len(scores) + 1,)
    segments: NDArray[np.int32]  # (n, 3): option, first source word, number of source words


def new_paths(n_steps: int, n_detours: int) -> Paths:
    seen = np.zeros(2 << n_steps.bit_length(), np.int64)
    return Paths(np.empty(n_steps, STEP), np.empty(n_detours, DETOUR), seen)


@inline
def _push(heap: NDArray[Any], place: int, score: float, arc: int, next_step: int) -> None:
    while place > 1 and heap[place >> 1].score < score:
        heap[place] = heap[place >> 1]
        place >>= 1
    heap[place].score, heap[place].arc, heap[place].next = score, arc, next_step


@inline
def _drop_best(heap: NDArray[Any], size: int) -> None:
    place = 1
    while 2 * place < size:
        child = 2 * place
        child += heap[child + 1].score > heap[child].score
        if heap[child].score <= heap[size].score:
            break
        heap[place] = heap[child]
        place = child
    heap[place] = heap[size]


@inline
def _extend_hash(value: int, item: int) -> int:
    value = (value + item + 1) * SPREAD
    return value ^ value >> 32


@inline
def _enter(seen: NDArray[np.int64], key: int) -> int:
    """Add a key to the set and return its slot, or -1 if it was there."""
    slot = multiply_high(key * SPREAD, len(seen))
    while seen[slot] != 0:
        if seen[slot] == key:
            return -1
        slot = (slot + 1) & (len(seen) - 1)
    seen[slot] = key
    return slot


@subroutine
def _write(
    out: Derivations,
    index: int,
    steps: NDArray[Any],
    step: int,
    arcs: NDArray[Any],
    spans: NDArray[Any],
    choices: NDArray[Any],
) -> None:
    row = out.segment_offsets[index]
    while step != _END:
        arc = arcs[steps[step].arc]
        out.segments[row, 0] = choices[arc.choice].option
        out.segments[row, 1], out.segments[row, 2] = spans[arc.span].start, spans[arc.span].length
        row += 1
        step = steps[step].next
    out.segment_offsets[index + 1] = row


@subroutine
def write_best(
    out: Derivations,
    first: int,
    paths: Paths,
    lattice: Lattice,
    chart: Chart,
    choices: Choices,
    final: int,
    n_best: int,
    distinct: bool,
) -> int:
    """Write the best paths into node `final` from index `first` of `out`, and return their count.

    Returns -1, and leaves `paths` unusable, if that is too small.
    """
    steps, heap, nodes, arcs = paths.steps, paths.detours, lattice.nodes, lattice.arcs
    if final == 0:  # An empty sentence.
        out.scores[first], out.segment_offsets[first + 1] = 0.0, out.segment_offsets[first]
        return 1
    found = n_steps = n_detours = 0
    node, side, step, score = nodes[final], 0, _END, nodes[final].score[0]
    at_node = True
    while found < n_best:
        if at_node:
            taken = node.best_arc[side]
            other = node.last_arc if found + 1 < n_best else NO_ARC
            while other != NO_ARC:
                if other != taken:
                    n_detours += 1
                    if n_detours == len(heap):
                        return -1
                    forward = choices.rows[arcs[other].choice].forward[side] if step >= 0 else 0.0
                    loss = node.score[side] - (arcs[other].score + forward)
                    _push(heap, n_detours, score - loss, other, step)
                other = arcs[other].previous
        elif n_detours:
            score, taken, step = heap[1].score, heap[1].arc, heap[1].next
            _drop_best(heap, n_detours)
            n_detours -= 1
        else:
            break

        arc = arcs[taken]
        suffix = steps[step].suffix if step != _END else 0
        if distinct:
            choice = choices.rows[arc.choice]
            for position in range(to_int(choice.word_stop), to_int(choice.word_start), -1):
                suffix = _extend_hash(suffix, choices.words[position - 1])
        else:
            suffix = _extend_hash(suffix, taken)
        if n_steps == len(steps):
            return -1
        place = 3 * to_int(arc.tail) + arc.orientation if arc.tail else 0
        slot = _enter(paths.seen, _extend_hash(suffix * SPREAD, place) | 1)
        at_node = False
        if slot < 0:
            continue
        new = steps[n_steps]
        new.suffix, new.arc, new.next, new.slot = suffix, taken, step, slot
        step = n_steps
        n_steps += 1
        if arc.tail:
            node, side, at_node = nodes[arc.tail], to_int(arc.orientation), True
        else:
            out.scores[first + found] = score
            _write(out, first + found, steps, step, arcs, chart.spans, choices.rows)
            found += 1
    for index in range(n_steps):
        paths.seen[steps[index].slot] = 0
    return found
