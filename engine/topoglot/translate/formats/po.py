"""The PO files of gettext. Empty translations are filled in, and the header is completed."""

import re
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import polib

from topoglot.errors import InputError
from topoglot.text.languages import UNDETERMINED, primary_code
from topoglot.text.parallel.gettext import parse_po
from topoglot.translate.engine import Segment, Span
from topoglot.translate.formats.document import Document, IfDoubtful, Languages, Template, Unit
from topoglot.translate.formats.plurals import plural_forms, singular_index
from topoglot.translate.parts import Parts

_STRINGS = r'[ \t]*".*"[ \t\r]*(?:\n\s*".*"[ \t\r]*)*'
_MSGSTR = rf"msgstr(?:\[\d+\])?{_STRINGS}"
_TRANSLATIONS = re.compile(rf"^[ \t]*{_MSGSTR}(?:\n\s*{_MSGSTR})*", re.MULTILINE)
_LINE = re.compile(r".*\n|.+")
# polib leaves these escapes as they are, so they have to be written back as they are.
_OTHER_ESCAPE = re.compile(r"\\(?:a|[0-7]{1,3}|x[0-9a-fA-F]{1,2})")
# In a message that is marked as a format, `% d` is a directive and not a percentage.
_SPACE_FLAG = re.compile(r"%%|(% [-+#0]*[\d*]*(?:\.[\d*]+)?[hlLzjt]*[diouxXeEfFgGaAcsp])")
_PERCENT_FORMATS = {f"{name}-format" for name in ("c", "objc", "python", "perl", "php", "awk")}
_FUZZY = re.compile(r"^#, fuzzy\n", re.MULTILINE)
_FLAGS_PLACE = re.compile(r"^[ \t]*(?:(#,)|#\||msgctxt|msgid)", re.MULTILINE)
_OBSOLETE = re.compile(r"(?s).*^#~[^\n]*\n", re.MULTILINE)
_HEADER = "Content-Type: text/plain; charset=UTF-8\n"


def parse(text: str, path: Path) -> Document:
    catalogue, blocks = parse_po(text, path), list(_TRANSLATIONS.finditer(text))
    entries = [entry for entry in catalogue if not entry.obsolete]
    metadata, n_headers = catalogue.metadata, len(blocks) - len(entries)
    if not blocks and not entries:
        raise InputError("this PO file holds no messages", "export the catalogue again", path)
    if n_headers not in (0, 1) or not blocks:
        fix = "give every msgid a msgstr; `msgfmt -c` tells the line"
        raise InputError("this is not a valid PO file", fix, path)
    stated = re.search(r"nplurals\s*=\s*([1-6])\b", metadata.get("Plural-Forms", ""))

    def rule(languages: Languages) -> str:
        if found := metadata["Plural-Forms"] if stated else plural_forms(languages[1]):
            return str(found)
        fix = "state them in the header's Plural-Forms, as msginit does"
        raise InputError(f"the plural forms of {languages[1]} are not known", fix, path)

    def header(block: str, languages: Languages) -> Template:
        has_plurals = any(entry.msgid_plural for entry in entries)
        return [_completed(block, languages[1], rule(languages) if has_plurals else None)]

    template: Template = []
    units, cursor = [], 0
    if not n_headers:
        template = ['msgid ""\n', partial(header, f"msgstr {_quoted(_HEADER)}"), "\n\n"]
    for block, entry in zip(blocks, [None] * n_headers + entries, strict=True):
        before, cursor = text[cursor : block.start()], block.end()
        if entry is None:
            # Babel compiles no catalogue whose header is fuzzy, as that of a template is.
            is_template = not metadata.get("Language")
            template += [_FUZZY.sub("", before) if is_template else before]
            template.append(partial(header, block[0]))
            continue
        given = entry.msgstr_plural or {0: entry.msgstr}
        if all(given.values()):
            template += [before, block[0]]
            continue
        escapes = set(_OTHER_ESCAPE.findall(before.replace("\\\\", "")))
        own = [
            _unit(source, entry, escapes) for source in (entry.msgid, entry.msgid_plural) if source
        ]
        units += own
        template.append(before if entry.fuzzy else IfDoubtful(own, _as_fuzzy(before), before))
        template += (
            [partial(_plurals, own, given, rule)]
            if own[1:]
            else ["msgstr ", own[0] if own else '""']
        )
    return Document([*template, text[cursor:]], units, ("", metadata.get("Language", "")))


def _as_fuzzy(before: str) -> str:
    """Add the flag to the text between the last entry's translation and this one's."""
    obsolete = _OBSOLETE.match(before)
    place = _FLAGS_PLACE.search(before, obsolete.end() if obsolete else 0)
    if place is None:
        return before
    at, mark = (place.end(), " fuzzy,") if place[1] else (place.start(), "#, fuzzy\n")
    return before[:at] + mark + before[at:]


def _unit(source: str, entry: Any, escapes: set[str]) -> Unit:
    is_format = not _PERCENT_FORMATS.isdisjoint(entry.flags)
    spans = [
        Span(*m.span(), "code", (m[0],)) for m in _OTHER_ESCAPE.finditer(source) if m[0] in escapes
    ]
    if is_format:
        spans += [
            Span(*m.span(), "argument", (m[0],)) for m in _SPACE_FLAG.finditer(source) if m[1]
        ]

    def write(parts: Parts, _: Sequence[str]) -> str:
        plain = (
            _without_lone_percents(p) if is_format and isinstance(p, str) else p for p in parts
        )
        text = "".join(part if isinstance(part, str) else part.text for part in plain)
        # msgfmt requires a line break at either end just where the source has one.
        start, end = (re.search(edge, source)[0] for edge in (r"\A\n*", r"(?<!\n)\n*\Z"))  # type: ignore[index]
        if (text[:1] == "\n", text[-1:] == "\n") != (bool(start), bool(end)):
            text = start + text.strip("\n") + end
        quoted = _quoted(text)
        for escape in escapes:
            quoted = quoted.replace("\\" + escape, escape)
        return quoted

    return Unit(Segment(source, sorted(spans)), write)


def _without_lone_percents(text: str) -> str:
    """The word `percent` may have become a sign, which a format has to double."""
    return re.sub(r"%%|%(?=[\s,;:)]|\.(?![\d*\w])|$)", "%%", text)


def _quoted(text: str) -> str:
    lines = [f'"{polib.escape(line)}"' for line in _LINE.findall(text)]
    return "\n".join(lines if len(lines) == 1 else ['""', *lines])


def _plurals(
    units: list[Unit], given: dict[int, str], rule: Callable[[Languages], str], languages: Languages
) -> Template:
    forms = rule(languages)
    template: Template = []
    for index in range(int(re.findall(r"nplurals\s*=\s*(\d)", forms)[0])):
        unit = units[index != singular_index(forms)]
        template += ["\n" * (index > 0), f"msgstr[{index}] "]
        template.append(_quoted(given[index]) if given.get(index) else unit)
    return template


def _completed(block: str, language: str, plural_rule: str | None) -> str:
    """Fill in what a template's header leaves open. The text is now in UTF-8."""
    block = re.sub(r"charset=(?!(?i:utf-8))[\w-]+", "charset=UTF-8", block)
    tag = language.replace("-", "_") if primary_code(language) != UNDETERMINED else ""
    block = re.sub(r'"Language: *\\n"', lambda _: f'"Language: {tag}\\n"', block)
    if plural_rule and not re.search(r"nplurals\s*=\s*\d", block):
        line = f'"Plural-Forms: {plural_rule}\\n"'
        block, found = re.subn(r'"Plural-Forms:.*"', lambda _: line, block)
        block += "" if found else f"\n{line}"
    return block
