"""The message catalogues of gettext, as PO text or compiled to MO."""

import re
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from topoglot.errors import InputError
from topoglot.text.files import open_binary, plain_name, read_lines
from topoglot.text.parallel.direction import is_reversed


def parse_po(text: str, path: Path) -> Any:
    """Return the catalogue as polib holds it."""
    import polib

    try:
        # polib takes a string for a path if there is such a file, and splits lines at form feeds.
        return polib.pofile(text.translate(_NOT_LINE_ENDS) + "\n\n", encoding="utf-8")
    except (OSError, ValueError, IndexError, KeyError) as error:
        line = re.search(r"\(line (\d+)\)", str(error))
        fix = "correct it; `msgfmt -c` describes the fault"
        raise InputError("this is not a valid PO file", fix, path, line and int(line[1])) from error


_NOT_LINE_ENDS = {ord("\f"): r"\f", ord("\v"): r"\v"} | dict.fromkeys(
    map(ord, "\x1c\x1d\x1e\x85\u2028\u2029"), " "
)


def read_catalogue(path: Path, languages: tuple[str, str]) -> Iterator[tuple[str, str]]:
    """Yield each translated message, and its plural. Fuzzy and obsolete ones are left out."""
    if plain_name(path).suffix in (".po", ".pot"):
        catalogue = parse_po("\n".join(read_lines(path)), path)
    else:
        catalogue = _parse_mo(path)
    step = -1 if is_reversed(("", catalogue.metadata.get("Language", "")), languages, path) else 1
    for entry in catalogue:
        if not entry.obsolete and "fuzzy" not in entry.flags:
            forms = entry.msgstr_plural or {0: entry.msgstr}
            pairs = [(entry.msgid, forms.get(0, ""))]
            if entry.msgid_plural:
                pairs.append((entry.msgid_plural, forms.get(1, forms.get(0, ""))))
            yield from ((pair[::step][0], pair[::step][1]) for pair in pairs if all(pair))


def _parse_mo(path: Path) -> Any:
    import polib

    with open_binary(path) as file:
        data = file.read()
    try:
        return polib.mofile(data)
    except (OSError, ValueError, LookupError, struct.error) as error:
        fix = "compile it again with msgfmt, or give the PO file"
        raise InputError("this is not a valid MO file", fix, path) from error
