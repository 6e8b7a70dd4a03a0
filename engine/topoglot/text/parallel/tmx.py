"""Translation memories in TMX 1.1 to 1.4."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from topoglot.errors import InputError
from topoglot.text.languages import best_match
from topoglot.text.parallel.xmlfile import elements, language_tag, text_of

_CODES = ("bpt", "ept", "it", "ph", "ut")  # These hold the original's markup, not its text.


def read_tmx(path: Path, languages: tuple[str, str]) -> Iterator[tuple[str, str]]:
    """A pair per translation unit. A language that the unit lacks is an empty side."""
    seen: set[str] = set()
    n_complete = 0
    for unit in elements(path, ["tu"]):
        segments: dict[str, Element | None] = {}
        for variant in unit.iter("tuv"):
            segments.setdefault(language_tag(variant), variant.find("seg"))
        seen.update(segments)
        tags = [best_match(language, segments) for language in languages]
        source, target = (
            text_without_codes(segments[tag]) if tag and tags[0] != tags[1] else "" for tag in tags
        )
        n_complete += bool(source and target)
        yield source, target
    if seen and not n_complete:
        cause = (
            f"no unit has both {' and '.join(languages)}; the file has {', '.join(sorted(seen))}"
        )
        raise InputError(cause, "choose two of those with --src-lang and --tgt-lang", path)


def text_without_codes(segment: Element | None) -> str:
    if segment is None:
        return ""
    for code in [element for element in segment.iter() if element.tag in _CODES]:
        code.text, code[:] = None, []
    return text_of(segment)
