"""The main text of web pages."""

import codecs
import re
from collections import Counter
from dataclasses import replace
from functools import partial

from resiliparse.extract.html2text import extract_plain_text
from resiliparse.parse.encoding import bytes_to_str, detect_encoding, map_encoding_to_html5
from resiliparse.parse.html import HTMLTree

from topoglot.text.documents.markup import repair
from topoglot.text.documents.source import Document

MAX_PAGE_CHARACTERS = 16 << 20
MAX_DEPTH = 2000  # Parsing takes time in proportion to the square of the depth.

# These are left out of the main text, besides what Resiliparse leaves out.
_FURNITURE_NAMES = "related recommend footer sidebar breadcrumb newsletter subscribe modal popup"
_FURNITURE_CLASSES = ", ".join(f"[class*={name} i]" for name in _FURNITURE_NAMES.split())
_FURNITURE = [
    f":is(div, section, form, ul, ol):is({_FURNITURE_CLASSES}):not([class*=subscriber i])",
    *("footer", ".sr-only", ".visually-hidden", ".screen-reader-text"),
]
_LEAST_SHARE = 0.35  # A main text with less of the page's text is taken for a mistake.

_VOID = "area base br col embed hr img input link meta param path source track wbr"
_NEED_NO_END = "|".join(f"a dd dt li option p td th tr {_VOID}".split())
_TAG = re.compile(rf"<(/?)(?!(?:{_NEED_NO_END})[\s/>])([a-z][a-z0-9-]*)([^<>]*+(?<=/)>)?", re.ASCII)
_ENDS_SVG = ("blockquote", "center", "div", "dl", "menu", "ol", "pre", "span", "table", "ul")
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16", codecs.BOM_UTF16_BE: "utf-16"}


def decode_page(content: bytes, charset: str | None) -> str:
    """As in a browser: a byte-order mark wins over the server's `charset`, and that over <meta>."""
    marked = next((name for mark, name in _MARKS.items() if content.startswith(mark)), None)
    declared = marked or (charset and map_encoding_to_html5(charset, fallback_utf8=False))
    encoding = declared or detect_encoding(content, from_html_meta=True) or "utf-8"
    return bytes_to_str(content, encoding, errors="replace")


def main_text(page: Document) -> Document | None:
    """The page without markup, menus and footers, unless it is too large or too deeply nested."""
    if len(page.text) > MAX_PAGE_CHARACTERS or _is_too_deep(page.text):
        return None
    tree = HTMLTree.parse(page.text)
    title = tree.title or None
    if tree.body is not None:
        repair(tree, tree.body)
    extract = partial(extract_plain_text, tree, list_bullets=False, alt_texts=False)
    main = extract(main_content=True, skip_elements=_FURNITURE)
    whole = extract(skip_elements=["nav", "footer", "aside"])
    text = main if len(main) >= _LEAST_SHARE * len(whole) else whole
    return replace(page, text=text, title=title, is_html=False)


def _is_too_deep(html: str) -> bool:
    if html.count("<") <= 2 * MAX_DEPTH:
        return False
    depth, unclosed = 0, Counter[str]()
    # Changing the case of ASCII is several times faster than that of other text.
    lowered = html.encode("ascii", "replace").decode().lower()
    for closes, name, closes_itself in _TAG.findall(lowered):
        if closes_itself and (unclosed["svg"] or unclosed["math"]) and name not in _ENDS_SVG:
            continue
        if unclosed[name] or not closes:
            unclosed[name] += (step := -1 if closes else 1)
            depth += step
            if depth > MAX_DEPTH:
                return True
    return False
