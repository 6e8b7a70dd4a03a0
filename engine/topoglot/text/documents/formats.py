"""Telling a file's format from its first bytes and its name."""

import codecs
import re
import zlib
from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.documents.settings import Format
from topoglot.text.files import check_expansion, open_binary, plain_name

_SNIFFED_BYTES = 4 << 10
_HEAD_BYTES = 64 << 10
_SUSPECT_RATIO = 40
_SKIMMED_BYTES = 256 << 20
_BY_SUFFIX: dict[str, Format] = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".warc", ".wet", ".arc"), "warc"),
    **dict.fromkeys((".vert", ".vrt"), "vertical"),
    **dict.fromkeys((".html", ".htm", ".xhtml"), "html"),
    **{".parquet": "parquet", ".csv": "csv", ".tsv": "tsv"},
}
_WARC = re.compile(rb"WARC/\d\.\d+\r?\n|filedesc://")
_SDEWAC = re.compile(rb"(<\w+>?=[^<\n]*)*<source>?=[^\n]*>[ \t]*[^<\s]")
_STRUCTURE = re.compile(rb"<(\?xml|!--|corpus|doc|text|sentence|p|s)[ >]")


def format_of(path: Path, given: Format = "auto") -> Format:
    """Raises `InputError` for a file that is a compression bomb from its start."""
    head = _head_of(path).removeprefix(codecs.BOM_UTF8).lstrip()[:_SNIFFED_BYTES]
    if given != "auto":
        return given
    if _WARC.match(head):
        return "warc"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    if _is_vertical(head):
        return "vertical"
    if _SDEWAC.match(head):
        return "sdewac"
    return _BY_SUFFIX.get(plain_name(path).suffix, "jsonl" if head[:2] == b'{"' else "text")


def _head_of(path: Path) -> bytes:
    """Parsing a bomb's short lines until it shows itself takes a minute; skimming them does not."""
    head = b""
    try:
        with open_binary(path) as file:
            head = file.read(_SNIFFED_BYTES)
            head += file.read(_HEAD_BYTES)
            size = len(head)
            if size > _HEAD_BYTES and len(zlib.compress(head, 1)) < size // _SUSPECT_RATIO:
                while size < _SKIMMED_BYTES and (block := file.read(1 << 20)):
                    size += len(block)
                    check_expansion(file, size)
    except InputError as error:
        if error.__cause__ is None:  # Damage is left to the reader, which can tell its place.
            raise InputError(error.cause, error.fix, path) from None
    return head


def _is_vertical(head: bytes) -> bool:
    """Whether structure comes first, and nearly every other line starts with a lone token."""
    if not _STRUCTURE.match(head):
        return False
    lines = [line.strip() for line in head.splitlines()[:-1]]
    tokens = [line.split(b"\t")[0] for line in lines if line and not line.startswith(b"<")]
    return 10 * sum(b" " in token for token in tokens) < len(tokens)
