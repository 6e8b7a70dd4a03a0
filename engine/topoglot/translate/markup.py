"""Puts a line's tags back around the translations of the words that they held."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from topoglot.adapt.source import Tag

_NAME = re.compile(r"</?([^\s/>]*)")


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
        if ends[start:stop].any() and stop - start < n_source:
            positions[opening] = int(firsts[start:stop].min())
            positions[closing] = int(ends[start:stop].max())
            closes_words.add(closing)

    order = sorted(range(len(tags)), key=lambda i: (positions[i], i not in closes_words, i))
    if _elements(tags, order) != elements:
        order, positions = list(range(len(tags))), np.maximum.accumulate(positions).tolist()
    return [tags[i]._replace(position=positions[i]) for i in order]


def _elements(tags: Sequence[Tag], order: Sequence[int]) -> set[tuple[int, int, int]]:
    """(opening tag, closing tag, depth) of each element, reading the tags in the given order."""
    names = [_NAME.findall(tag.text)[0].lower() for tag in tags]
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
