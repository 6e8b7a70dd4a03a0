import re
from xml.etree import ElementTree

import numpy as np
import pytest

from topoglot.translate.markup import Tag, place_tags


def reordered(text, order):
    """The line's words in another order, with the tags placed among them."""
    source, tags = [], []
    for token in re.findall(r"<.*?>|\w+", text):
        tags += [Tag(token, len(source))] if token[0] == "<" else []
        source += [] if token[0] == "<" else [token]
    links = np.column_stack([order, range(len(order))]).astype(int)
    words = [source[position] for position in order]
    for tag in reversed(place_tags(tags, links, len(source), len(order))):
        words.insert(tag.position, tag.text)
    return " ".join(words)


@pytest.mark.parametrize(
    ("text", "order", "expected"),
    [
        ("a <b>b c</b> d", [0, 3, 1, 2], "a d <b> b c </b>"),
        ("<i>a</i> <b>b</b>", [1, 0], "<b> b </b> <i> a </i>"),
        ("<p>a <b>b</b></p>", [1, 0], "<p> <b> b </b> a </p>"),
        ("a <br> b c", [0, 2, 1], "a <br> c b"),
        ("<i>a</i> <u>b", [1, 0], "b <i> a </i> <u>"),
        ("a <b></b> b", [0, 1], "a <b> </b> b"),
        ("<b>a</b> b", [1], "<b> b </b>"),
        ("</b> a <b>", [0], "</b> a <b>"),
        ("<hr/>", [], "<hr/>"),
    ],
)
def test_tags_follow_their_words(text, order, expected):
    assert reordered(text, order) == expected


def test_any_reordering_keeps_the_elements_and_their_nesting():
    text = "<p>a <b>b <i>c</i> d</b> <u>e f</u><br/> g <b>h</b></p>"
    random = np.random.default_rng(0)
    for _ in range(200):
        tree = ElementTree.fromstring(reordered(text, random.permutation(8)[: random.integers(9)]))
        assert sorted(element.tag for element in tree.iter()) == ["b", "b", "br", "i", "p", "u"]
        assert tree.find("b/i") is not None
