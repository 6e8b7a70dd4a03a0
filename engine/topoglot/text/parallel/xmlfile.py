"""Streaming through XML. Expat loads nothing external, and bounds the expansion of entities."""

from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from xml.etree import ElementTree
from xml.parsers import expat

from topoglot.errors import InputError
from topoglot.text.files import open_binary

MAX_DEPTH = 100


def elements(
    path: Path, tags: Collection[str], on_start: Callable[[ElementTree.Element], None] | None = None
) -> Iterator[ElementTree.Element]:
    """Each outermost element with one of `tags`, whole and without namespaces in its tags.

    `on_start` sees every element as it opens, with its attributes but not yet its content.
    """
    ancestors: list[ElementTree.Element] = []
    wanted = None
    try:
        with open_binary(path) as file:
            for event, element in ElementTree.iterparse(file, ("start", "end")):
                if event == "start":
                    element.tag = element.tag.rpartition("}")[2]
                    ancestors.append(element)
                    if on_start:
                        on_start(element)
                    if len(ancestors) > MAX_DEPTH:
                        cause = f"elements are nested more than {MAX_DEPTH} deep"
                        raise InputError(cause, "check the file", path)
                    if wanted is None and element.tag in tags:
                        wanted = element
                    continue
                ancestors.pop()
                if wanted is not None and element is wanted:
                    yield element
                    wanted = None
                if wanted is None and ancestors:
                    ancestors[-1].remove(element)
    except ElementTree.ParseError as error:
        cause = f"this is not valid XML: {expat.ErrorString(error.code)}"
        fix = "if the file was cut short, copy it again; otherwise correct this line"
        raise InputError(cause, fix, path, error.position[0]) from error
    except InputError:
        raise
    except (LookupError, ValueError) as error:
        raise InputError(f"this XML cannot be read: {error}", "save it as UTF-8", path) from error


def text_of(element: ElementTree.Element) -> str:
    return " ".join("".join(element.itertext()).split())


def language_tag(element: ElementTree.Element) -> str:
    """Its `xml:lang`, or the plain `lang` of older files."""
    return element.get("{http://www.w3.org/XML/1998/namespace}lang") or element.get("lang", "")
