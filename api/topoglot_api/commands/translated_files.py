"""Where `translate --out` writes the translation of each file."""

import logging
from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.files import COMPRESSION_SUFFIXES, expand, plain_name
from topoglot.translate.formats.reading import document_format, is_translatable
from topoglot.translate.settings import DocumentFormat

_log = logging.getLogger("topoglot")
_FILLED_IN = ("po", "xliff")  # These keep their source text, so they may be written over.


def destinations(names: list[str], out: Path, format_: DocumentFormat) -> dict[str, Path]:
    """Return the path for each file's translation. `out` is a folder unless one file is named."""
    single = names[0] == "-" or Path(names[0]).is_file()
    if len(names) == 1 and single and not out.is_dir():
        found = {names[0]: out}
    elif out.is_file():
        raise InputError("this is a file, but there are several to write", "give a folder", out)
    else:
        found = {
            str(file): out / _translated_name(place)
            for name in names
            for file, place in _files(name, out, format_)
        }
    sources = {Path(name).resolve(): name for name in found}
    owners: dict[Path, str] = {}
    for name, path in found.items():
        is_filled_in = document_format(name, format_) in _FILLED_IN
        if (source := sources.get(path.resolve())) and not (source == name and is_filled_in):
            raise InputError("a translation would replace this file", "give another --out", source)
        if (other := owners.setdefault(path, name)) != name:
            cause = f"it and {other} would both be written to {path}"
            raise InputError(cause, "give the folder that holds them both", name)
    return found


def _files(name: str, out: Path, format_: DocumentFormat) -> list[tuple[Path, Path]]:
    """Return the files that a name means, each with its place in the folder of translations."""
    if name == "-" or "://" in name:
        fix = "give files or folders of this machine, or leave out --out"
        raise InputError("this has no name in a folder of translations", fix, name)
    files, folder = expand([name]), Path(name).expanduser()
    if not folder.is_dir():
        return [(file, Path(file.name)) for file in files]
    if folder.resolve() != out.resolve():  # An earlier run may have written into the folder.
        files = [file for file in files if not file.resolve().is_relative_to(out.resolve())]
    chosen = [file for file in files if format_ != "auto" or is_translatable(file.name)]
    if not chosen:
        raise InputError("this folder holds no documents", "name the files, or give --format", name)
    if others := sorted({file.suffix or file.name for file in {*files} - {*chosen}}):
        _log.warning("%s: left out the files that end in %s.", name, ", ".join(others))
    return [(file, file.relative_to(folder)) for file in chosen]


def _translated_name(path: Path) -> Path:
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSION_SUFFIXES else path
    return plain.with_suffix(".po") if plain_name(plain).suffix == ".pot" else plain
