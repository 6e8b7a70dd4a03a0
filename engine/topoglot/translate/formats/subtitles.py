"""Subtitles in SubRip (SRT) and WebVTT. Only the text of each cue changes."""

import html
import re
from collections.abc import Callable
from pathlib import Path

from topoglot.errors import InputError
from topoglot.translate.formats.document import Document, Run, Template, escaping, units_of

_TIMING = re.compile(r"\s*(?:\d+:)?\d+:\d+[.,:]\d+\s*-->")
_TAG = re.compile(r"(</?[A-Za-z0-9][^<>]{0,200}>|\{\\[^{}]{0,200}\})")
_ELEMENT = re.compile(r"<(/?)([A-Za-z]+)")
_NEW_SPEAKER = re.compile(r"\s*(?:<[^<>]*>|\{[^{}]*\})*\s*[-–]|\s*<v[ .]")
_ENDS_SENTENCE = re.compile(r"[.!?♪\]][\"”“»]?(?:</\w+>)*\s*$")


def parse_srt(text: str, path: Path) -> Document:
    if text.strip() and not any(map(_TIMING.match, text.split("\n"))):
        fix = "give SubRip subtitles, or translate the file with --format text"
        raise InputError("no line holds a timing such as 00:00:01,000 --> 00:00:04,250", fix, path)
    return _parse(text, str, _harmless)


def parse_vtt(text: str, path: Path) -> Document:
    if not text.startswith("WEBVTT"):
        fix = "add that line, or translate the file with --format srt or --format text"
        raise InputError("a WebVTT file starts with WEBVTT", fix, path, 1)
    return _parse(text, html.unescape, lambda part: html.escape(part, quote=False))


def _harmless(text: str) -> str:
    """SubRip has no escapes, so what would be read as markup becomes a similar sign."""
    text = re.sub(r"<(?=[/\w])", "‹", text.replace("-->", "→"))
    return text.replace("{\\", "(\\")


def _parse(text: str, decode: Callable[[str], str], escape: Callable[[str], str]) -> Document:
    template: Template = []
    run, write, lines = Run(), escaping(escape), text.split("\n")
    in_cue, previous, gap = False, "", ""
    for line, following in zip(lines, [*lines[1:], ""], strict=True):
        words, is_timing = line.strip(), bool(_TIMING.match(line))
        # Some files leave out the blank line before a cue's number.
        is_number = words.isdigit() and _TIMING.match(following)
        if not in_cue or not words or is_timing or is_number:
            template += [*run.finished(write), gap + line]
            in_cue, previous, gap = is_timing, "", "\n"
            continue
        indent, _, end = line.partition(words)
        if previous and not _NEW_SPEAKER.match(line) and not _ENDS_SENTENCE.search(previous):
            run.line_break(gap + indent)
        else:
            template += [*run.finished(write), gap + indent]
        for index, piece in enumerate(_TAG.split(words)):
            if index % 2 == 0:
                run.text(decode(piece), piece)
            elif element := _ELEMENT.match(piece):
                (run.closing if element[1] else run.opening)(element[2], [piece])
            else:
                run.mark([piece])
        previous, gap = line, end + "\n"
    template += [*run.finished(write), gap[:-1]]
    return Document(template, units_of(template))
