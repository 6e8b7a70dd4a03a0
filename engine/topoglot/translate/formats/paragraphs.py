"""Plain text whose lines were wrapped, and are joined into paragraphs to be translated."""

import re
from pathlib import Path

from topoglot.translate.formats.document import Document, Run, Template, escaping, units_of

_PARAGRAPH_BREAK = re.compile(r"(\n(?:[^\S\n]*\n)+)")
_STANDS_ALONE = re.compile(r"\s*(?:[-*•–]\s|\d{1,2}[.)]\s|[-=_*#~]{3}|.*\S(?:\t|   ))")
_SHORT_LINE = 0.5  # A line under this share of the longest was not ended for want of room.


def parse(text: str, path: Path) -> Document:
    template: Template = []
    run, write = Run(), escaping(str)
    for index, paragraph in enumerate(_PARAGRAPH_BREAK.split(text)):
        if index % 2:
            template.append(paragraph)
            continue
        lines = paragraph.split("\n")
        width, previous, gap = max(len(line.rstrip()) for line in lines), "", ""
        for line in lines:
            words = line.strip()
            indent, _, end = line.partition(words) if words else (line, "", "")
            is_wrapped = (
                len(previous.rstrip()) >= _SHORT_LINE * width and "\t" not in previous.strip()
            )
            if previous and words and is_wrapped and not _STANDS_ALONE.match(line):
                run.line_break(gap + indent)
            else:
                template += [*run.finished(write), gap + indent]
            run.text(words, words)
            previous, gap = line, end + "\n"
        template += [*run.finished(write), gap[:-1]]
    return Document(template, units_of(template))
