"""Lines that come wrapped in `<s> … </s>`, as recipes for SRILM, IRSTLM and Sphinx write them.

A model adds these markers itself. Anywhere else in a line they are text, such as HTML's tag for
striking out.
"""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence

_BLANK = "(?:[ \t]|\N{NO-BREAK SPACE})"
_WRAPPED = (
    rf"(?im)^{_BLANK}*<s>(?:{_BLANK}((?:(?!</?s>).)*))?{_BLANK}</s>"
    rf"(?:{_BLANK}+\(\S+\))?"  # A Sphinx transcript names the recording here.
    rf"{_BLANK}*\r?$"
)
_WRAPPED_LINE, _WRAPPED_BYTES = re.compile(_WRAPPED), re.compile(_WRAPPED.encode())
_MARKER_BYTES = re.compile(rb"</?[sS]>")  # This is many times as quick to search for.
_MARKED_BYTES = re.compile(rb"(?im)^(?:[ \t]*<s>|.*</s>[ \t\r]*$)")

log = logging.getLogger("topoglot")


def unwrapped_blocks(blocks: Iterable[bytes], source: object) -> Iterator[bytes]:
    """Take the markers off the wrapped lines in blocks of whole lines from the file `source`.

    Markers that stand at only one end of most lines, or touch the words, get a warning.
    """
    wrapped, mostly_marked = 0, False
    for block in blocks:
        if b"<" in block and _MARKER_BYTES.search(block):
            block, count = _WRAPPED_BYTES.subn(rb"\1", block)
            wrapped += count
            mostly_marked |= 2 * len(_MARKED_BYTES.findall(block)) > block.count(b"\n")
        yield block
    _report(wrapped, source)
    if mostly_marked:
        log.warning(
            "Many lines of %s begin with <s> or end with </s>, which count as words there. "
            "If they mark sentences, remove them or write each line as `<s> words </s>`.",
            source,
        )


def unwrapped_lines(lines: Iterable[str]) -> Iterator[str]:
    """Take the markers off the lines that are wrapped in them."""
    wrapped = 0
    for line in lines:
        if ">" in line and (match := _WRAPPED_LINE.fullmatch(line.rstrip())):
            line, wrapped = match[1] or "", wrapped + 1
        yield line
    _report(wrapped, "the text")


def unwrapped_words(sentences: Iterable[Sequence[str]]) -> Iterator[Sequence[str]]:
    """Take the markers off the lists of words that are wrapped in them."""
    wrapped = 0
    for words in sentences:
        if len(words) > 1 and words[0] == "<s>" and words[-1] == "</s>":
            words, wrapped = words[1:-1], wrapped + 1
        yield words
    _report(wrapped, "the text")


def _report(wrapped: int, source: object) -> None:
    if wrapped:
        message = "Took <s> and </s> off %d line(s) of %s, since the model adds these markers."
        log.warning(message, wrapped, source)
