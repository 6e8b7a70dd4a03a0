"""Sentence pairs from a file that holds both languages, in the format that its name stands for."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.files import open_binary, plain_name
from topoglot.text.parallel.faults import Reject, refuse
from topoglot.text.parallel.gettext import read_catalogue
from topoglot.text.parallel.jrc import read_jrc
from topoglot.text.parallel.tables import has_bars, read_csv, read_jsonl, read_tsv
from topoglot.text.parallel.tmx import read_tmx
from topoglot.text.parallel.xliff import read_xliff

_RECORD_READERS = {  # These can pass over a bad record.
    **dict.fromkeys((".tsv", ".tab", ".txt"), read_tsv),
    ".csv": read_csv,
    **dict.fromkeys((".jsonl", ".json"), read_jsonl),
    ".tmx": read_tmx,
}
CATALOGUE_READERS = {
    **dict.fromkeys((".po", ".pot", ".mo", ".gmo"), read_catalogue),
    **dict.fromkeys((".xlf", ".xliff"), read_xliff),
}
_XML_ROOTS = {b"<tmx": ".tmx", b"<xliff": ".xlf"}


def read_pairs(
    path: Path, languages: tuple[str, str], documents: Sequence[Path] = (), reject: Reject = refuse
) -> Iterator[tuple[str, str]]:
    """Read a table, TMX, PO, MO, XLIFF, or JRC-Acquis links into the TEI `documents`."""
    suffix = plain_name(path).suffix
    if suffix not in _RECORD_READERS and suffix not in CATALOGUE_READERS:
        suffix = _suffix_by_content(path) or suffix
    if suffix in _RECORD_READERS:
        return _RECORD_READERS[suffix](path, languages, reject)
    if suffix in CATALOGUE_READERS:
        return CATALOGUE_READERS[suffix](path, languages)
    if suffix == ".xml":
        return read_jrc(path, documents, languages)
    fix = "if it is TSV, CSV, JSON Lines, TMX, PO, MO or XLIFF, give it that format's suffix"
    fix += ", and otherwise export it as one; to train, give a file of one language with --src"
    fix += " and --tgt"
    raise InputError("this name does not tell the format of a parallel corpus", fix, path)


def _suffix_by_content(path: Path) -> str | None:
    with open_binary(path) as file:
        start = file.read(4 << 10)
    if has_bars(start.decode(errors="replace").splitlines()):
        return ".txt"
    return next((suffix for root, suffix in _XML_ROOTS.items() if root in start), None)
