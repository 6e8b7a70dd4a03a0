"""Stack decoding with cube pruning (Huang and Chiang 2007), a stack at a time.

Each node of an earlier stack and each span that it may translate next form one row of a grid, whose
cells are that span's choices. The `pop_limit` best cells by estimate are found first and then
scored together, so that the language models' memory accesses overlap instead of waiting on a heap.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, subroutine
from topoglot.kernels.intrinsics import SPREAD, multiply_high, trailing_zeros
from topoglot.mt.decoder.chart import NO_SPAN, Chart, cover
from topoglot.mt.decoder.lattice import NO_ARC, Lattice
from topoglot.mt.decoder.lm_cache import START_STATE, LmCache, score_queries
from topoglot.mt.decoder.ranking import DISCONTINUOUS, MONOTONE, SWAP, Choices
from topoglot.mt.decoder.selection import count_above, cutoff

CELL = np.dtype(
    (
        np.record,
        [("node", np.uint32), ("choice", np.uint32), ("span", np.uint32), ("side", np.uint32)],
    )
)
# A beam narrower than this share of a score might vanish in rounding, and the best cell with it.
_LEAST_BEAM = np.float32(1e-6)


class Rules(NamedTuple):
    pop_limit: int
    distortion_limit: int
    distortion_weight: float
    lexicalised: bool
    beam: float  # A cell whose estimate is this far below the best of its stack is not scored.


class Cells(NamedTuple):
    """The candidates for the open stack."""

    rows: NDArray[Any]  # CELL
    estimates: NDArray[np.float32]


def new_cells(pop_limit: int, most_choices: int) -> Cells:
    size = 2 * pop_limit + most_choices + 1
    return Cells(np.empty(size, CELL), np.empty(size, np.float32))


@inline
def _jumps_left(rules: Rules, n_words: int, covered: int, gap: int, mask: int, end: int) -> float:
    """The distortion that a coverage has yet to pay (Moore and Quirk 2007)."""
    if gap == n_words:
        return 0.0
    skips = (mask != 0) & (mask >> min(n_words - 1 - gap, 63) == 0)
    distance = abs(end - gap) + skips * (covered - gap)
    return -rules.distortion_weight * distance


@subroutine
def _keep_best(cells: Cells, count: int, keep: int, floor: np.float32) -> tuple[int, np.float32]:
    """Keep the best cells, none below `floor`. Returns their count and the new floor."""
    rows, estimates = cells
    threshold, ties = floor, keep - count_above(estimates[:count], floor)
    if ties < 0:
        threshold, ties = cutoff(estimates[:count], keep)
    kept = 0
    for index in range(count):
        estimate = estimates[index]
        rows[np.uint32(kept)], estimates[np.uint32(kept)] = rows[index], estimate
        tied = (estimate == threshold) & (ties > 0)
        ties -= tied
        kept += (estimate > threshold) | tied
    return kept, threshold


@inline
def _open_offsets(chart: Chart, rules: Rules, node: Any, length: int) -> int:
    """Bit i is set if `node` may translate `length` words from `node.gap + i` next.

    The limit binds both the jump and the way back to the gap.
    """
    taken = node.mask
    for _ in range(1, length):
        taken |= taken >> 1
    reach = max(0, rules.distortion_limit + min(-length, node.end - node.gap))
    return chart.starts[length, np.uint32(node.gap)] & ~taken & ((2 << reach) - 1)


@subroutine
def _pick_cells(
    lattice: Lattice,
    chart: Chart,
    choices: NDArray[Any],
    cells: Cells,
    rules: Rules,
    n_words: int,
    longest: int,
    covered: int,
) -> int:
    """Fill `cells` with the best ways into stack `covered`, and return their count."""
    count, floor = 0, np.float32(-np.inf)
    n_lengths = min(longest, covered)
    crowded, beam = 2 * rules.pop_limit, np.float32(rules.beam)
    # The leaders of all stacks go first: they raise the floor, which rules out most other nodes.
    for visit in range(2 * n_lengths):
        leading, length = visit < n_lengths, visit % n_lengths + 1
        stack = covered - length
        leader_rank = lattice.leader_ranks[stack]
        low = leader_rank if leading else np.float32(-np.inf)
        high = np.float32(np.inf) if leading else leader_rank
        first, stop = lattice.stack_offsets[stack], lattice.stack_offsets[stack + 1]
        for index in range(np.uint32(first), np.uint32(stop)):
            rank = lattice.ranks[index]
            if not (rank > max(low, floor)) & (rank <= high):
                continue
            node = lattice.nodes[index]
            offsets = _open_offsets(chart, rules, node, length)
            while offsets:
                offset = trailing_zeros(offsets)
                offsets &= offsets - 1
                start = node.gap + offset
                end = start + length
                side = SWAP if end == node.swap_end else DISCONTINUOUS
                side = MONOTONE if start == node.end else side
                gap, mask, change = cover(chart.future, node.gap, node.mask, offset, length)
                base = np.float32(
                    node.score[side]
                    + node.future
                    + change
                    - rules.distortion_weight * abs(start - node.end)
                    + _jumps_left(rules, n_words, covered, gap, mask, end)
                )
                span_index = chart.span_at[length, np.uint32(start)]
                while span_index != NO_SPAN:
                    span = chart.spans[np.uint32(span_index)]
                    best = np.float32(base + span.bound[side])
                    if best > floor:
                        floor = max(floor, best - max(beam, _LEAST_BEAM * abs(best)))
                        for choice in range(span.first_choice, span.stop_choice):
                            if base + choices[choice].bound[side] <= floor:
                                break
                            estimate = base + choices[choice].estimate[side]
                            cell = cells.rows[np.uint32(count)]
                            cell.node, cell.choice = index, choice
                            cell.span, cell.side = span_index, side
                            cells.estimates[np.uint32(count)] = estimate
                            count += estimate > floor
                        if count > crowded:
                            count, floor = _keep_best(cells, count, rules.pop_limit, floor)
                    span_index = span.next
    return _keep_best(cells, count, rules.pop_limit, floor)[0]


@inline
def _find_node(lattice: Lattice, first: int, new: int) -> int:
    """The node from `first` on that equals node `new`, which is entered if there is none."""
    node, slots = lattice.nodes[np.uint32(new)], lattice.slots
    key = (node.mask * SPREAD + (node.end << 40) + (node.swap_end << 24) + node.lm_state) * SPREAD
    slot = multiply_high(key, len(slots))
    while slots[np.uint32(slot)] >= first:
        other = lattice.nodes[np.uint32(slots[np.uint32(slot)])]
        if (  # In one stack, the mask gives the gap.
            (other.lm_state == node.lm_state)
            & (other.mask == node.mask)
            & (other.end == node.end)
            & (other.swap_end == node.swap_end)
        ):
            return slots[np.uint32(slot)]
        slot = (slot + 1) & (len(slots) - 1)
    slots[np.uint32(slot)] = new
    return new


@subroutine
def _recombine(
    lattice: Lattice,
    chart: Chart,
    choices: NDArray[Any],
    cells: NDArray[Any],
    queries: NDArray[Any],
    rules: Rules,
    n_words: int,
    covered: int,
    first_arc: int,
) -> None:
    """Make an arc of each scored cell, and the nodes of stack `covered`."""
    nodes = lattice.nodes
    first = new = lattice.stack_offsets[covered]
    for index in range(len(cells)):
        cell, query = cells[index], queries[index]
        tail, choice, span = nodes[cell.node], choices[cell.choice], chart.spans[cell.span]
        offset = span.start - tail.gap
        gap, mask, change = cover(chart.future, tail.gap, tail.mask, offset, span.length)
        node = nodes[np.uint32(new)]
        node.gap, node.mask, node.future = gap, mask, tail.future + change
        node.end, node.lm_state = span.start + span.length, query.state
        swappable = rules.lexicalised & (offset > 0) & (tail.mask << 1 >> offset & 1 == 0)
        node.swap_end = span.start if swappable else -1
        if covered == n_words:
            node.end = node.lm_state = node.swap_end = 0
        node.last_arc = NO_ARC
        for side in range(3):
            node.score[side] = -np.inf
        found = _find_node(lattice, first, new)
        new += found == new

        head, arc_index = nodes[np.uint32(found)], first_arc + index
        arc = lattice.arcs[np.uint32(arc_index)]
        arc.tail, arc.choice, arc.span, arc.orientation = (
            cell.node,
            cell.choice,
            cell.span,
            cell.side,
        )
        arc.previous, head.last_arc = head.last_arc, arc_index
        arc.score = (
            tail.score[cell.side]
            + choice.score[cell.side]
            + query.score
            - rules.distortion_weight * abs(span.start - tail.end)
        )
        for side in range(3):
            score = arc.score + (choice.forward[side] if covered < n_words else 0.0)
            head.best_arc[side] = arc_index if score > head.score[side] else head.best_arc[side]
            head.score[side] = max(score, head.score[side])
    lattice.stack_offsets[covered + 1] = new


@subroutine
def _rank_nodes(lattice: Lattice, rules: Rules, n_words: int, covered: int) -> None:
    first, stop = lattice.stack_offsets[covered], lattice.stack_offsets[covered + 1]
    ranks = lattice.ranks[first:stop]
    for index, node in enumerate(lattice.nodes[first:stop]):
        score = max(node.score[MONOTONE], node.score[SWAP], node.score[DISCONTINUOUS])
        jumps = _jumps_left(rules, n_words, covered, node.gap, node.mask, node.end)
        ranks[index] = score + node.future + jumps
    lattice.leader_ranks[covered] = cutoff(ranks, 1 + rules.pop_limit // 20)[0]


@subroutine
def search(
    lattice: Lattice,
    chart: Chart,
    choices: Choices,
    cells: Cells,
    cache: LmCache,
    rules: Rules,
    n_words: int,
    longest: int,
) -> bool:
    """Build a sentence's lattice; its last stack is one node. False if the cache is too small."""
    root = lattice.nodes[0]
    root.gap = root.mask = root.end = 0
    root.swap_end, root.lm_state, root.future = -1, START_STATE, 0.0
    for side in range(3):
        root.score[side] = 0.0
    lattice.stack_offsets[0], lattice.stack_offsets[1] = 0, 1
    for slot in range(len(lattice.slots)):
        lattice.slots[slot] = 0
    n_arcs = 0
    for covered in range(1, n_words + 1):
        _rank_nodes(lattice, rules, n_words, covered - 1)
        count = _pick_cells(lattice, chart, choices.rows, cells, rules, n_words, longest, covered)
        for index in range(count):
            cell, query = cells.rows[index], cache.queries[index]
            choice = choices.rows[cell.choice]
            query.state, query.score = lattice.nodes[cell.node].lm_state, 0.0
            query.position, query.stop = choice.word_start, choice.word_stop
        if not score_queries(cache, choices.words, count, covered == n_words):
            return False
        picked = cells.rows[:count]
        _recombine(
            lattice, chart, choices.rows, picked, cache.queries, rules, n_words, covered, n_arcs
        )
        n_arcs += count
    return True
