"""The mark before the letter that selects a menu item, as in `&File`, `_Open` and `E&xit`."""

import re
from typing import NamedTuple

from topoglot.translate.protection.literals import find_literals

_LONGEST_LABEL = 100
_LETTERS = r"[^\W\d_]"
# `AT&T`, `&amp;` and `file_name` hold no such mark. An underscore needs a capital to show it.
_MARKED = re.compile(
    rf"(?<![\w&%$/.=-])(?:[A-ZÄÖÜ][a-zäöüß]*|[a-zäöüß]+(?=&))?([&_])(?:[a-zäöüß]+|(?<!\w.){_LETTERS}+)(?![\w;=(/]|\.\w)"
)


class Mnemonic(NamedTuple):
    mark: str
    letter: str


def without_mnemonic(text: str) -> tuple[str, Mnemonic | None]:
    """Return the text without its mark, so that the word can be translated."""
    if len(text) > _LONGEST_LABEL or text.count("&") + text.count("_") != 1:
        return text, None
    if not (found := _MARKED.search(text)) or (found[1] == "_" and text.lstrip("_")[:1].islower()):
        return text, None
    at = found.start(1)
    return text[:at] + text[at + 1 :], Mnemonic(found[1], text[at + 1])


def with_mnemonic(text: str, mnemonic: Mnemonic) -> str:
    """Mark the same letter at the start of a word, or else the first letter of the text."""
    code = {at for span in find_literals(text) for at in range(span.start, span.stop)}
    starts = [
        m.start() for m in re.finditer(rf"(?<![\w'’]){_LETTERS}", text) if m.start() not in code
    ]
    same = [at for at in starts if text[at].lower() == mnemonic.letter.lower()]
    at = (same or starts or [0])[0]
    return text[:at] + mnemonic.mark + text[at:]
