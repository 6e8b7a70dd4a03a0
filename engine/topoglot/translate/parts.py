"""A translation as a list of parts, in which it can be edited without losing its spans' places."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple

Places = list[tuple[int, int]]


class Placed(NamedTuple):
    """The translation of a protected span."""

    span: int  # This is an index into the segment's spans.
    text: str


Parts = list[str | Placed]

# A line may be broken only before a letter, since a sign or a number may start a list or a heading.
_BREAK = re.compile(r"(?<=\S) (?=[^\W\d_])")


def text_of(parts: Iterable[str | Placed]) -> str:
    return "".join([part if isinstance(part, str) else part.text for part in parts])


def assembled(parts: Parts) -> tuple[str, Places]:
    """Return the text, and the place of each span in the order of the spans."""
    places, cursor = {}, 0
    for part in parts:
        if isinstance(part, str):
            cursor += len(part)
        else:
            places[part.span] = cursor, (cursor := cursor + len(part.text))
    return text_of(parts), [places[span] for span in sorted(places)]


def parts_of(text: str, places: Sequence[tuple[int, int]], first_span: int = 0) -> Parts:
    """Undo `assembled`. Plain text and spans alternate, with plain text first and last."""
    parts: Parts = []
    cursor = 0
    for (start, stop), span in sorted((place, i) for i, place in enumerate(places, first_span)):
        parts += [text[cursor:start], Placed(span, text[start:stop])]
        cursor = stop
    return [*parts, text[cursor:]]


def wrapped(parts: Parts, breaks: Sequence[tuple[float, str]]) -> Parts:
    """Put line breaks in place of spaces in the plain text, as far as there are spaces for them.

    Args:
        parts: The translation.
        breaks: For each break, the share of the source that preceded it, and its characters.
    """
    if not breaks:
        return parts
    text, places = assembled(parts)
    covered = {at for start, stop in places for at in range(start, stop)}
    spaces = [found.start() for found in _BREAK.finditer(text) if found.start() not in covered]
    chosen, first = {}, 0
    for share, characters in breaks:
        if first < len(spaces):
            goal = share * len(text)
            after = min(bisect_left(spaces, goal, first), len(spaces) - 1)
            nearest = min((max(after - 1, first), after), key=lambda i: abs(spaces[i] - goal))
            chosen[spaces[nearest]], first = characters, nearest + 1
    result: Parts = []
    cursor = 0
    for part in parts:
        if isinstance(part, str):
            result.append("".join(chosen.get(at, letter) for at, letter in enumerate(part, cursor)))
        else:
            result.append(part)
        cursor += len(text_of([part]))
    return result
