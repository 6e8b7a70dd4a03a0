"""German compounds, split by the geometric mean of the parts' counts (Koehn and Knight 2003)."""

import math
from collections.abc import Callable, Iterator, Sequence

SHORTEST_PART = 3
LONGEST_WORD = 50

_LINKS = ("", "s", "es", "n", "en", "e")  # These may follow a part that is not the last.
_DROPPED = ("e", "en")  # These may be missing from the end of such a part.
_SHORTEST_WORD = 8
_EXTRA_PART_NATS = 2.0


def split_compounds(
    words: Sequence[str], count: Callable[[list[str]], Sequence[float]]
) -> list[tuple[str, ...]]:
    """Each word's best two or three parts, or none. `count` gives 0 for what cannot be a part."""
    pieces = {
        (word[start:stop], stop == len(word))
        for word in words
        if len(word) <= LONGEST_WORD
        for start in (0, *range(SHORTEST_PART, len(word)))
        for stop in (*range(start + SHORTEST_PART, len(word) - SHORTEST_PART + 1), len(word))
    }
    stems = list({stem for piece, last in pieces for stem in stems_of(piece, last)})
    scores = {
        stem: math.log(seen) for stem, seen in zip(stems, count(stems), strict=True) if seen > 0
    }
    best = {}
    for piece, last in pieces:
        # A piece that is a word as it stands is taken for that word.
        found = [stem for stem in stems_of(piece, last) if stem in scores]
        if found:
            best[piece, last] = piece if piece in scores else max(found, key=scores.__getitem__)

    def splits(word: str, most: int) -> Iterator[tuple[str, ...]]:
        for cut in range(SHORTEST_PART, len(word) - SHORTEST_PART + 1):
            if first := best.get((word[:cut], False)):
                if last := best.get((word[cut:], True)):
                    yield first, last
                if most > 2:
                    yield from ((first, *rest) for rest in splits(word[cut:], most - 1))

    def merit(parts: tuple[str, ...]) -> float:
        return sum(map(scores.__getitem__, parts)) / len(parts) - _EXTRA_PART_NATS * len(parts)

    return [
        max(splits(word, 3), key=merit, default=()) if len(word) >= _SHORTEST_WORD else ()
        for word in words
    ]


def stems_of(piece: str, last: bool) -> list[str]:
    """The words that a piece of a compound may stand for."""
    if last:
        stems = [piece]
    else:
        stems = [piece.removesuffix(link) for link in _LINKS if piece.endswith(link)]
        stems += [piece + ending for ending in _DROPPED if len(piece) > SHORTEST_PART]
    return [stem for stem in stems if len(stem) >= SHORTEST_PART]
