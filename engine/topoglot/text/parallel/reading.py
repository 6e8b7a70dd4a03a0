"""Sentence pairs from a file that holds both languages, in the format that its name stands for."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.files import plain_name
from topoglot.text.parallel.gettext import read_catalogue
from topoglot.text.parallel.jrc import read_jrc
from topoglot.text.parallel.tables import read_csv, read_jsonl, read_tsv
from topoglot.text.parallel.tmx import read_tmx
from topoglot.text.parallel.xliff import read_xliff

_READERS = {
    **dict.fromkeys((".tsv", ".tab", ".txt"), read_tsv),
    ".csv": read_csv,
    **dict.fromkeys((".jsonl", ".json"), read_jsonl),
    ".tmx": read_tmx,
    **dict.fromkeys((".po", ".mo", ".gmo"), read_catalogue),
    **dict.fromkeys((".xlf", ".xliff"), read_xliff),
}


def read_pairs(
    path: Path, languages: tuple[str, str], documents: Sequence[Path] = ()
) -> Iterator[tuple[str, str]]:
    """Read a table, TMX, PO, MO, XLIFF, or JRC-Acquis links into the TEI `documents`."""
    suffix = plain_name(path).suffix
    if suffix == ".xml":
        return read_jrc(path, documents, languages)
    if suffix not in _READERS:
        fix = "name it .tsv, .csv, .jsonl, .tmx, .po, .mo, .xlf or .xml"
        fix += "; to train, you may instead give each language with --src and --tgt"
        raise InputError("this name does not tell the format of a parallel corpus", fix, path)
    return _READERS[suffix](path, languages)
