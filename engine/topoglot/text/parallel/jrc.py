"""The JRC-Acquis: TEI documents of numbered paragraphs, and link files that pair those."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from xml.etree.ElementTree import Element

from topoglot.errors import InputError
from topoglot.text.files import plain_name
from topoglot.text.languages import best_match
from topoglot.text.parallel.xmlfile import elements, text_of

_DOCUMENT_NAME = re.compile(r"(?:jrc)?(.+)-([a-z]{2})\.xml")


def read_jrc(
    links: Path, documents: Sequence[Path], languages: tuple[str, str]
) -> Iterator[tuple[str, str]]:
    """A pair per link. Documents are found by their names, such as `jrc31958R0001-en.xml`."""
    files: dict[str, dict[str, Path]] = {}
    for path in documents:
        if match := _DOCUMENT_NAME.fullmatch(plain_name(path).name):
            files.setdefault(_key(match[1]), {})[match[2]] = path
    n_documents = 0
    for division in elements(links, ["div"]):
        if division.get("type") != "body" or division.find(".//link") is None:
            continue
        n_documents += 1
        name = division.get("n", "")
        versions = files.get(_key(name), {})
        paths = []
        for language in languages:
            if (tag := best_match(language, versions)) is None:
                cause = f"this links document {name}, which was not given in {language}"
                raise InputError(cause, "give the folder of TEI files with --documents", links)
            paths.append(versions[tag])
        sides = [_paragraphs(path) for path in paths]
        step = -1 if _is_reversed(division, links, languages) else 1
        for link in division.iter("link"):
            numbers = link.get("xtargets", "").split(";")[::step]
            if len(numbers) != 2:
                cause = f"a link of document {name} has xtargets={link.get('xtargets')!r}"
                raise InputError(cause, 'write two lists of paragraphs, as in "2;2 3"', links)
            source, target = map(_joined, numbers, sides, paths)
            yield source, target
    if not n_documents:
        cause = 'this is no JRC-Acquis link file: it has no <div type="body"> with links'
        raise InputError(cause, "give links with --corpus and TEI files with --documents", links)


def _key(name: str) -> str:
    """Document 31958D1006(01) is in the file jrc31958D1006_01."""
    return re.sub("[^a-z0-9]", "", name.lower()).removeprefix("jrc")


def _is_reversed(division: Element, links: Path, languages: tuple[str, str]) -> bool:
    """Whether links list the target first, going by `select`, or else by the file's name."""
    orders = [element.get("select", "").split() for element in division.iter()]
    for tags in [*orders, re.split("[^a-z]+", plain_name(links).name)]:
        source, target = (best_match(language, tags) for language in languages)
        if source and target:
            return tags.index(source) > tags.index(target)
    cause = "nothing says which language its links list first"
    raise InputError(cause, f"put both in its name, as in jrc-{'-'.join(languages)}.xml", links)


def _paragraphs(path: Path) -> dict[str | None, str]:
    return {element.get("n"): text_of(element) for element in elements(path, ["p", "head"])}


def _joined(numbers: str, paragraphs: dict[str | None, str], path: Path) -> str:
    try:
        return " ".join(paragraphs[number] for number in numbers.split())
    except KeyError as error:
        cause = f"paragraph {error.args[0]} is linked, but missing"
        raise InputError(cause, "use links and documents of one release", path) from error
