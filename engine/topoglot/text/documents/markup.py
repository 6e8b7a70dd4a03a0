"""Small repairs to a parsed page, which keep Resiliparse from losing or changing its text.

Resiliparse's lists of nodes repeat their query for each item, so they are always copied first.
"""

import re
from typing import cast

from resiliparse.parse.html import ElementNode, HTMLTree, Node, TextNode

_NOT_TEXT = "script, style, template, svg, iframe, select"
_DIALOGS = (
    "dialog, [role=dialog], [role=alertdialog], [aria-modal=true], "
    "div:is([id^=onetrust], [id*=cookie i], [id*=consent i]):not(main *, article *, [role=main] *)"
)
_JUDGED_ATTRIBUTES = ("class", "id", "role", "style", "hidden", "aria-hidden")
# An element is taken for the content if it has this share of the prose around it.
_LANDMARKS = {
    "main:not(main *), [role=main]:not([role=main] *)": 0.25,
    "article:not(article *)": 0.5,
}
_LEAST_BYTES = 500  # A page with less prose is probably waiting for its scripts.
_DEEPEST_WRAPPER = 40
_MENU_DEPTH = 4  # Resiliparse takes any list that is nested less deeply than this for a menu.

# Ordinals, trade marks, cents, references and whole phrases are no exponents.
_PLAIN_SUPERSCRIPT = re.compile(
    r"(?i)st|nd|rd|th|e|er|re|ème|tm|sm|\W*|[.,]\d+|\[.*\]|.{13,}", re.DOTALL
)
_ONE_TERM = re.compile(r"[-+−–]?[\w.,]+|\(.*\)")


def repair(tree: HTMLTree, body: ElementNode) -> None:
    """Change a page in place, so that its body holds the content in a form that is extracted."""
    _remove(body, _NOT_TEXT)
    _resolve_noscript(body)
    _remove_dialogs(body)
    _clear_wrappers(body, _narrow(tree, body))
    # Resiliparse drops figures and dates, and lists of which a fifth is links.
    for figure in _find(body, "figure:has(table, pre, blockquote)"):
        _rename(tree, figure, "div")
    for date in _find(body, "p time, td time"):
        _rename(tree, date, "span")
    for listing in _find(body, "ul:not(ul *)"):
        if 2 * _prose(listing) > _size(listing):
            for nested in (listing, *_find(listing, "ul")):
                _rename(tree, nested, "ol")
    _mark_indices(body)


def _resolve_noscript(body: ElementNode) -> None:
    """Remove what is meant for browsers without scripts, unless that is all the content."""
    stand_ins = _find(body, "noscript:not(noscript *)")
    long = [node for node in stand_ins if _size(node) > _LEAST_BYTES]
    for node in stand_ins:
        node.remove()
    if long and _prose(body) < _LEAST_BYTES:
        body.append(*(child for node in long for child in node.child_nodes.values()))


def _remove_dialogs(body: ElementNode) -> None:
    """Remove notices, which may be longer than the content, unless the content is within them."""
    for node in _find(body, f":is({_DIALOGS}):not(:has(main, article, h1))"):
        node.remove()


def _narrow(tree: HTMLTree, body: ElementNode) -> int:
    """Leave only what the page plausibly marks as its content, and return its amount of prose."""
    root, total = body, None  # The body's links, which are many, are counted only if they matter.
    for selector, share in _LANDMARKS.items():
        sized = ((_prose(node), node) for node in _find(root, selector))
        size, node = max(sized, key=lambda pair: pair[0], default=(0, root))
        if size and total is None and size <= share * _size(body):
            total = _prose(body)
        if size > share * (total or 0):
            root, total = node, size
    if root is not body:
        content = root.child_nodes.values()
        for _ in range(_MENU_DEPTH):
            wrapper = _element(tree, "div")
            wrapper.append(*content)
            content = [wrapper]
        body.replace_children(*content)
    return _prose(body) if total is None else total


def _clear_wrappers(body: ElementNode, total: int) -> None:
    """Remove the attributes of the elements that have most of the body's `total` of prose.

    Such an element is no advert or sidebar, whatever its class says.
    """
    node, prose = body, total
    for _ in range(_DEEPEST_WRAPPER):
        for name in _JUDGED_ATTRIBUTES:
            node.remove_attribute(name)
        nodes = node.child_nodes.values()
        if not (children := [child for child in nodes if isinstance(child, ElementNode)]):
            return
        if len(children) > 1:
            children.sort(key=lambda child: len(child.text or ""))
        # The longest child gets what the others leave, so that no link is counted twice.
        sizes = [_prose(child) for child in children[:-1]]
        loose = (child for child in nodes if isinstance(child, TextNode))
        sizes.append(prose - sum(sizes) - sum(map(_size, loose)))
        prose = max(sizes)
        if 2 * prose <= total:
            return
        node = children[sizes.index(prose)]


def _mark_indices(body: ElementNode) -> None:
    """Write exponents and indices as in `10^6` and `x_i`, and remove links to footnotes."""
    _remove(body, "sup:has(a[href^='#'])")
    for node in _find(body, ":is(sup, sub):not(:has(sup, sub))"):
        text = (node.text or "").strip()
        before = (node.prev.text or "")[-1:] if node.prev is not None else ""
        if node.tag == "sup":
            mark = "" if _PLAIN_SUPERSCRIPT.fullmatch(text) else "^"
        else:  # A chemical formula, such as H2O, is clear without a mark.
            mark = "" if not text or (text.isdigit() and not before.isdigit()) else "_"
        if mark and before.strip():
            written = text if _ONE_TERM.fullmatch(text) else f"({text})"
            node.text = (node.text or "").replace(text, mark + written)


def _find(root: ElementNode, selector: str) -> list[ElementNode]:
    return root.query_selector_all(selector).values()


def _remove(root: ElementNode, selector: str) -> None:
    for node in _find(root, selector):
        node.remove()


def _element(tree: HTMLTree, tag: str) -> ElementNode:
    return cast(ElementNode, tree.create_element(tag))


def _rename(tree: HTMLTree, node: ElementNode, tag: str) -> None:
    renamed = _element(tree, tag)
    for name in _JUDGED_ATTRIBUTES:
        if node.has_attribute(name):
            renamed[name] = node.get_attribute(name) or ""
    renamed.append(*node.child_nodes.values())
    node.replace_with(renamed)


def _size(node: Node) -> int:
    """Count the bytes of a node's text, without white space."""
    return _visible(node.text or "")


def _visible(text: str) -> int:
    return len(text.encode().translate(None, b" \t\r\n"))


def _prose(node: ElementNode) -> int:
    """Count the bytes of an element's text that are not in links."""
    if not (size := _size(node)) or node.tag == "a":
        return 0
    return size - _visible("".join([link.text or "" for link in _find(node, "a")]))
