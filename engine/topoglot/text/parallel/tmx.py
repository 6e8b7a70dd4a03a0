"""Translation memories in TMX 1.1 to 1.4."""

from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from topoglot.errors import InputError
from topoglot.text.languages import best_match
from topoglot.text.parallel.faults import Reject, refuse
from topoglot.text.parallel.xmlfile import language_tag, records, text_of

_CODES = ("bpt", "ept", "it", "ph", "ut")  # These hold the original's markup, not its text.


def read_tmx(
    path: Path, languages: tuple[str, str], reject: Reject = refuse
) -> Iterator[tuple[str, str]]:
    """A pair per translation unit. A language that the unit lacks is an empty side."""
    seen: set[str] = set()
    n_bilingual = n_complete = 0
    for unit in records(path, "tu", reject):
        segments: dict[str, Element | None] = {}
        for variant in unit.iter("tuv"):
            segments.setdefault(language_tag(variant), _segment_of(variant))
        seen.update(segments)
        tags = [best_match(language, segments) for language in languages]
        source, target = (
            text_without_codes(segments[tag]) if tag and tags[0] != tags[1] else "" for tag in tags
        )
        n_bilingual += all(tags) and tags[0] != tags[1]
        n_complete += bool(source and target)
        yield source, target
    if n_complete or not seen:
        return
    both = " and ".join(languages)
    if n_bilingual:
        cause = f"every unit with {both} has an empty or missing <seg> in one of them"
        raise InputError(cause, "export the memory again, with its translations", path)
    if seen == {""}:
        raise InputError("no <tuv> states its language", "give each an xml:lang attribute", path)
    cause = f"no unit has both {both}; the file has {', '.join(sorted(seen - {''}))}"
    raise InputError(cause, "choose two of those with --src-lang and --tgt-lang", path)


def _segment_of(variant: Element) -> Element:
    """Its `<seg>`. Some scripts leave that out, and write the text straight into the `<tuv>`."""
    if (segment := variant.find("seg")) is not None:
        return segment
    for child in variant:
        if child.tag in ("note", "prop"):
            child.text = None
    return variant


def text_without_codes(segment: Element | None) -> str:
    if segment is None:
        return ""
    for code in [element for element in segment.iter() if element.tag in _CODES]:
        code.text, code[:] = None, []
    return text_of(segment)
