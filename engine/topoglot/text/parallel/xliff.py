"""The translated segments of an XLIFF 1.2 or 2 file."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from topoglot.text.parallel.direction import is_reversed
from topoglot.text.parallel.tmx import text_without_codes
from topoglot.text.parallel.xmlfile import elements

UNFINISHED = ("new", "needs-translation")  # A target in these states is no translation yet.


def read_xliff(path: Path, languages: tuple[str, str]) -> Iterator[tuple[str, str]]:
    """Yield a pair for each segment that has a translation. Inline codes are dropped."""
    stated = ("", "")

    def note_languages(element: Element) -> None:
        nonlocal stated
        if element.tag == "file" and "source-language" in element.attrib:
            stated = element.attrib["source-language"], element.get("target-language", "")
        elif element.tag == "xliff":
            stated = element.get("srcLang", ""), element.get("trgLang", "")

    for unit in elements(path, ["trans-unit", "segment"], note_languages):
        target = unit.find("target")
        if target is not None and target.get("state") not in UNFINISHED:
            pair = text_without_codes(unit.find("source")), text_without_codes(target)
            if all(pair):
                yield (pair[1], pair[0]) if is_reversed(stated, languages, path) else pair
