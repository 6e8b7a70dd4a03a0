"""Puts a line's tags back around the translations of the words that they held."""

import re
from collections.abc import Iterable, Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.translate.engine import Segment
from topoglot.translate.parts import Parts, Placed, text_of

_NAME = re.compile(r"</?([^\s/>]*)")


class Tag(NamedTuple):
    text: str
    position: int  # This is how many of its line's words precede it.
    space_before: bool = False
    space_after: bool = False
    span: int = 0  # This is its index among the segment's spans.


def tags_of(segment: Segment, positions: Iterable[int]) -> list[Tag]:
    """Return a segment's markup, given how many words precede each piece of it."""
    text, found = segment.text, [(i, s) for i, s in enumerate(segment.spans) if s.kind == "markup"]
    return [
        Tag(text[a:b], position, text[a - 1 : a].isspace(), text[b : b + 1].isspace(), index)
        for (index, (a, b, *_)), position in zip(found, positions, strict=True)
    ]


def with_tags(words: Sequence[Parts], gaps: Sequence[str], tags: Sequence[Tag]) -> Parts:
    """Join words, each after its gap, with placed tags in the gaps."""
    groups = {position: list(group) for position, group in groupby(tags, lambda tag: tag.position)}
    parts: Parts = []
    for position, (gap, word) in enumerate(zip([*gaps, ""], [*words, []], strict=True)):
        if position in groups:
            after_word = position > 0 and text_of(words[position - 1])[-1:].isalnum()
            filled = _filled_gap(gap, groups[position], after_word)
            parts += filled[position == 0 : len(filled) - (position == len(words))]
        else:
            parts.append(gap)
        parts += word
    return parts


def _filled_gap(gap: str, tags: list[Tag], after_word: bool) -> Parts:
    """Return tags between spaces, which stand as in the source where the gap allows."""
    inner = [left.space_after or right.space_before for left, right in pairwise(tags)]
    spaces = [tags[0].space_before, *inner, tags[-1].space_after]
    closes = [tag.text.startswith("</") for tag in tags]
    if not gap:
        spaces[0] &= after_word or tags[0].space_after
        spaces[-1] &= not closes[-1]
    elif not any(spaces):
        spaces[[*closes, False].index(False)] = True
    parts: Parts = [" " * spaces[0]]
    for tag, space in zip(tags, spaces[1:], strict=True):
        parts += [Placed(tag.span, tag.text), " " * space]
    return parts


def place_tags(
    tags: Sequence[Tag], links: NDArray[np.integer], n_source: int, n_target: int
) -> list[Tag]:
    """Return the tags in their new order, with positions among the target words.

    `links` holds (source, target) rows. Elements follow their content, unless that would make them
    overlap or change their nesting; then all tags keep their order.
    """
    # A lone tag goes before the first translation of any word that followed it.
    firsts, ends = np.full(n_source, n_target), np.zeros(n_source, np.int64)
    np.minimum.at(firsts, links[:, 0], links[:, 1])
    np.maximum.at(ends, links[:, 0], links[:, 1] + 1)
    following = np.minimum.accumulate(np.append(firsts, n_target)[::-1])[::-1]
    following[0] = 0
    positions = [int(following[tag.position]) for tag in tags]

    elements = _elements(tags, range(len(tags)))
    closes_words = set()
    for opening, closing, _ in elements:
        start, stop = tags[opening].position, tags[closing].position
        if start < stop and n_target and not ends[start:stop].any():
            # Its words have no translation of their own, but an empty link would be lost.
            first = min(positions[opening], n_target - 1)
            positions[opening], positions[closing] = first, first + 1
            closes_words.add(closing)
        elif ends[start:stop].any() and stop - start < n_source:
            positions[opening] = int(firsts[start:stop].min())
            positions[closing] = int(ends[start:stop].max())
            closes_words.add(closing)

    order = sorted(range(len(tags)), key=lambda i: (positions[i], i not in closes_words, i))
    # A tag whose partner is in another line may be crossed by nothing.
    paired = {index for element in elements for index in element[:2]}
    lone = [i for i, tag in enumerate(tags) if i not in paired and not tag.text.endswith("/>")]
    highest = list(accumulate(order, max))
    if _elements(tags, order) != elements or any(not order[i] == highest[i] == i for i in lone):
        order, positions = list(range(len(tags))), np.maximum.accumulate(positions).tolist()
    return [tags[i]._replace(position=positions[i]) for i in order]


def in_their_elements(segment: Segment, parts: Parts) -> Parts:
    """Move each span that stands alone into the element that held it, if it has left that.

    Otherwise an image that stood beside a link might become a part of it.
    """
    tags = tags_of(segment, (0 for span in segment.spans if span.kind == "markup"))
    pairs = {tags[a].span: tags[b].span for a, b, _ in _elements(tags, range(len(tags)))}

    def parents(items: Sequence[str | Placed]) -> list[int]:
        """Return the opening tag of the element around the place before each item, and the end."""
        opened, found = [-1], [-1]
        for item in items:
            if isinstance(item, Placed) and item.span in pairs:
                opened.append(item.span)
            elif isinstance(item, Placed) and item.span == pairs.get(opened[-1]):
                opened.pop()
            found.append(opened[-1])
        return found

    if not pairs:
        return parts
    wanted = parents([Placed(index, "") for index in range(len(segment.spans))])
    result, found, closings = parts.copy(), parents(parts), set(pairs.values())
    for at, part in enumerate(parts):
        if isinstance(part, str) or part.span in pairs or part.span in closings:
            continue
        if found[at] != wanted[part.span]:
            result.pop(now := result.index(part))
            places = [i for i, parent in enumerate(parents(result)) if parent == wanted[part.span]]
            to = min(places, key=lambda place: abs(place - now), default=now)
            space = "" if segment.spans[part.span].kind == "markup" else " "
            result[to:to] = [space, part] if to <= now else [part, space]
    return result


def _elements(tags: Sequence[Tag], order: Sequence[int]) -> set[tuple[int, int, int]]:
    """(opening tag, closing tag, depth) of each element, reading the tags in the given order."""
    names = ["".join(_NAME.findall(tag.text)[:1]).lower() for tag in tags]
    closed = {name for name, tag in zip(names, tags, strict=True) if tag.text.startswith("</")}
    elements: set[tuple[int, int, int]] = set()
    pending: list[int] = []
    for index in order:
        if not tags[index].text.startswith("</"):
            if names[index] in closed and not tags[index].text.endswith("/>"):
                pending.append(index)
        elif pending and names[pending[-1]] == names[index]:
            elements.add((pending.pop(), index, len(pending)))
    return elements
