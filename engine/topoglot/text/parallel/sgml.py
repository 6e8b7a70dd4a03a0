"""The SGML of the WMT test sets, which is not XML: `&` and `<` may stand bare."""

import re
from collections.abc import Mapping
from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.files import numbered_blocks, plain_name, read_lines
from topoglot.text.tags import attributes_of, unescaped

_ROOT = re.compile(rb"\s*<(src|ref|tst)set\s", re.IGNORECASE)
_TAG = re.compile(r"<(doc|seg|/seg)((?:\s[^<>]*)?)>", re.IGNORECASE)

Key = tuple[str, str]  # The ids of a document and of a segment in it


def is_sgml(path: Path) -> bool:
    _, start = next(numbered_blocks(path, 100), (1, b""))
    return plain_name(path).suffix in (".sgm", ".sgml") or bool(_ROOT.match(start))


def read_segments(path: Path) -> dict[Key, str]:
    """The text of each segment, by document and segment id. Of several references, the first."""
    text = "\n".join(read_lines(path))
    segments: dict[Key, str] = {}
    document, systems, system, opened, key = "", [], "", None, ("", "")

    def fault(cause: str, tag: re.Match[str]) -> InputError:
        return InputError(cause, "correct the tag", path, text.count("\n", 0, tag.start()) + 1)

    for tag in _TAG.finditer(text):
        kind = tag[1].lower()
        attributes = attributes_of(tag[2])
        if opened and kind != "/seg":
            break
        if kind == "doc":
            document, system = attributes.get("docid", ""), attributes.get("sysid", "")
            systems.append(system)
        elif kind == "seg":
            opened, key = tag, (document, attributes.get("id", str(len(segments) + 1)))
        elif opened:
            if key not in segments:
                words = " ".join(text[opened.end() : tag.start()].split())
                segments[key] = unescaped(words)
            elif not systems or system == systems[0]:
                raise fault(f"segment {key[1]} of document {key[0]!r} occurs twice", opened)
            opened = None
    if opened:
        raise fault("this <seg> is never closed", opened)
    if not segments:
        raise InputError("this file has no <seg> elements", "give WMT SGML for both sides", path)
    return segments


def in_order_of(
    first: Mapping[Key, str], other: Mapping[Key, str], paths: tuple[Path, Path]
) -> list[str]:
    """The segments of `other` that have the ids of those of `first`, which must be all."""
    if unmatched := first.keys() ^ other.keys():
        document, segment = min(unmatched)
        raise InputError(
            f"has {len(first)} segments and {paths[1]} has {len(other)}; "
            f"only one has segment {segment} of document {document!r}",
            "give files of one test set",
            paths[0],
        )
    return [other[key] for key in first]
