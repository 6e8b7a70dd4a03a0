"""Finding the phrase pairs that are consistent with a word alignment, and counting them.

No phrase is ever spelled out: it is a place in the training text, and a 64-bit hash.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel
from topoglot.kernels.intrinsics import multiply_high, prefetch

MONOTONE, SWAP, DISCONTINUOUS = range(3)

_signed: Any = np.int64  # In Numba, even `int` leaves a byte unsigned.

_PLACE = [
    ("sentence", np.int32),
    ("source_start", np.uint8),
    ("source_length", np.uint8),
    ("target_start", np.uint8),
    ("target_length", np.uint8),
    ("source_lexical", np.float32),  # ln lex(source | target)
    ("target_lexical", np.float32),
]
OCCURRENCE = np.dtype([*_PLACE, ("previous", np.uint8), ("next", np.uint8)], align=True)
# A distinct pair, at the occurrence with the best lexical weights.
PAIR = np.dtype(
    [
        *_PLACE,
        ("count", np.int32),
        ("orientations", np.int32, (2, 2)),  # Previous, next; monotone, swap
        ("target_count", np.int32),
        ("target_types", np.int32),  # The distinct source phrases seen with the target phrase
        ("n_groups", np.int32),
    ],
    align=True,
)


class AlignedText(NamedTuple):
    sources: NDArray[np.int32]
    source_offsets: NDArray[np.int64]  # (n_sentences + 1,)
    source_factors: NDArray[np.float32]  # Per token, its term of the log lexical weight
    targets: NDArray[np.int32]
    target_offsets: NDArray[np.int64]
    target_factors: NDArray[np.float32]
    links: NDArray[np.uint8]  # (n_links, 2)
    link_offsets: NDArray[np.int64]


@inline
def _chain(key: np.uint64, word: int) -> np.uint64:
    key = (key + np.uint64(word) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    key = (key ^ key >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return key ^ key >> np.uint64(29)


@inline
def _orientation(monotone: bool, swapped: bool) -> int:
    return DISCONTINUOUS if monotone == swapped else _signed(swapped)


@kernel
def extract(
    text: AlignedText,
    start: int,
    stop: int,
    max_length: int,
    shard: int,
    n_shards: int,
    grid: NDArray[np.uint8],
    reach: NDArray[np.int64],
    occurrences: NDArray[Any],
    keys: NDArray[np.uint64],
) -> tuple[int, int]:
    """Write the occurrences in whole sentences, with a pair's and its target's hash in `keys`.

    The first two words of the target phrase choose the shard. `grid` is zero, with a border of one
    cell. Returns the first sentence that did not fit, and the number of occurrences.
    """
    first_target, last_target, first_source, last_source = reach[0], reach[1], reach[2], reach[3]
    size = 0
    for sentence in range(start, stop):
        source_at, target_at = text.source_offsets[sentence], text.target_offsets[sentence]
        n = text.source_offsets[sentence + 1] - source_at
        m = text.target_offsets[sentence + 1] - target_at
        sources, targets = text.sources[source_at:], text.targets[target_at:]
        source_factors, target_factors = (
            text.source_factors[source_at:],
            text.target_factors[target_at:],
        )
        links = text.links[text.link_offsets[sentence] : text.link_offsets[sentence + 1]]
        for k in range(max(n, m)):
            first_target[k], last_target[k], first_source[k], last_source[k] = m, -1, n, -1
        for link in range(len(links)):
            i, j = _signed(links[link, 0]), _signed(links[link, 1])
            grid[i + 1, j + 1] = 1
            first_target[i], last_target[i] = min(first_target[i], j), max(last_target[i], j)
            first_source[j], last_source[j] = min(first_source[j], i), max(last_source[j], i)
        grid[0, 0] = grid[n + 1, m + 1] = 1
        size_before = size
        for j in range(m):
            target_key, target_lexical, low, high, wanted = (
                np.uint64(0),
                np.float32(0),
                n,
                -1,
                False,
            )
            for end in range(j, min(j + max_length, m)):
                target_key = _chain(target_key, targets[end])
                if end < j + 2:
                    wanted = multiply_high(target_key, n_shards) == shard
                    if end > j and not wanted:
                        break
                target_lexical += target_factors[end]
                low, high = min(low, first_source[end]), max(high, last_source[end])
                if high < 0 or not wanted:
                    continue
                if high - low >= max_length:
                    break
                consistent = True
                for i in range(low, high + 1):
                    consistent &= (first_target[i] >= j or last_target[i] < 0) and last_target[
                        i
                    ] <= end
                if not consistent:
                    continue
                # Unaligned source words may join at either edge.
                for i in range(low, max(high - max_length, -1), -1):
                    if i < low and last_target[i] >= 0:
                        break
                    key, source_lexical = ~target_key, np.float32(0)
                    for last in range(i, min(i + max_length, n)):
                        if last > high and last_target[last] >= 0:
                            break
                        key = _chain(key, sources[last])
                        source_lexical += source_factors[last]
                        if last < high:
                            continue
                        if size == len(occurrences):
                            return sentence, size_before
                        found = occurrences[size]
                        found.sentence = sentence
                        found.source_start, found.source_length = i, last + 1 - i
                        found.target_start, found.target_length = j, end + 1 - j
                        found.source_lexical, found.target_lexical = source_lexical, target_lexical
                        found.previous = _orientation(grid[i, j] != 0, grid[last + 2, j] != 0)
                        found.next = _orientation(
                            grid[last + 2, end + 2] != 0, grid[i, end + 2] != 0
                        )
                        keys[0, size], keys[1, size] = key, target_key
                        size += 1
        for link in range(len(links)):
            grid[_signed(links[link, 0]) + 1, _signed(links[link, 1]) + 1] = 0
        grid[n + 1, m + 1] = 0
    return stop, size


@kernel
def tally(occurrences: NDArray[Any], ids: NDArray[np.int32], pairs: NDArray[Any]) -> None:
    """Add each occurrence to its pair, which starts as zeros."""
    for index in range(len(ids)):
        found, pair = occurrences[index], pairs[ids[index]]
        lexical = found.source_lexical + found.target_lexical
        if pair.count == 0 or lexical > pair.source_lexical + pair.target_lexical:
            pair.sentence = found.sentence
            pair.source_start, pair.source_length = found.source_start, found.source_length
            pair.target_start, pair.target_length = found.target_start, found.target_length
            pair.source_lexical, pair.target_lexical = found.source_lexical, found.target_lexical
        pair.count += 1
        if found.previous != DISCONTINUOUS:
            pair.orientations[0, found.previous] += 1
        if found.next != DISCONTINUOUS:
            pair.orientations[1, found.next] += 1


@kernel
def spell_targets(
    text: AlignedText,
    pairs: NDArray[Any],
    words: NDArray[np.int32],
    masks: NDArray[np.uint32],
    unaligned: NDArray[np.int32],
) -> None:
    """Write the pairs' target words and links end to end, and each side's unaligned words."""
    size = 0
    for index in range(len(pairs)):
        near = pairs[min(index + 8, len(pairs) - 1)]
        prefetch(text.targets, text.target_offsets[near.sentence] + near.target_start)
        prefetch(text.links, 2 * (text.link_offsets[near.sentence] + near.source_start))
        pair = pairs[index]
        first, length = _signed(pair.target_start), _signed(pair.target_length)
        for j in range(length):
            words[size + j] = text.targets[text.target_offsets[pair.sentence] + first + j]
            masks[size + j] = 0
        loose_sources, loose_targets, previous = _signed(pair.source_length), length, -1
        for link in range(text.link_offsets[pair.sentence], text.link_offsets[pair.sentence + 1]):
            i = _signed(text.links[link, 0]) - _signed(pair.source_start)
            if i >= pair.source_length:
                break
            if i >= 0:
                at = size + _signed(text.links[link, 1]) - first
                loose_sources -= i != previous
                loose_targets -= masks[at] == 0
                masks[at] |= 1 << i
                previous = i
        unaligned[index, 0], unaligned[index, 1] = loose_sources, loose_targets
        size += length
