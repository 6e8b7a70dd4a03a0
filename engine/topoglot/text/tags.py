"""The tags of formats that look like XML but are not: `&` and `<` may stand bare in their text."""

import re
from html import unescape

_ATTRIBUTE = re.compile(r"""(?<![\w:.-])([\w:.-]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s>]+))""")
_ENTITY = re.compile(r"&(?:lt|gt|amp|quot|apos);")
_MAX_TAG_CHARACTERS = 1 << 16


def attributes_of(tag: str) -> dict[str, str]:
    """By name in lower case. Values need no quotation marks."""
    found = _ATTRIBUTE.findall(tag[:_MAX_TAG_CHARACTERS])
    return {name.lower(): unescaped("".join(values)) for name, *values in found}


def unescaped(text: str) -> str:
    """With XML's five entities as characters. Any other `&` is text."""
    return _ENTITY.sub(lambda match: unescape(match[0]), text)
