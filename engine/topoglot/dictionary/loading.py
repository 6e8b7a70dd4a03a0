"""Reading dictionary files, of which large ones are compiled once into the user's cache."""

import logging
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

import xxhash
from platformdirs import user_cache_path

from topoglot.codedigest import ENGINE, digest_of_code
from topoglot.dictionary.index import Dictionary
from topoglot.dictionary.readers import is_ding, read_articles
from topoglot.errors import InputError
from topoglot.text.files import plain_name
from topoglot.text.languages import primary_code

_CACHED_FROM_BYTES = 50_000
_KEPT = 8  # The cache keeps this many dictionaries, and drops the least recently used.
_COMPILING = threading.Lock()
# Taken on import, so that it describes the running code even if an upgrade follows.
_CODE = digest_of_code(ENGINE / "dictionary", ENGINE / "kernels", ENGINE / "text")


Entries = Dictionary | Mapping[str, str] | Sequence[str | Path] | str | Path


def load_dictionary(entries: Entries, languages: tuple[str, str]) -> Dictionary:
    """Make one dictionary of files or of terms.

    Args:
        entries: A path or a list of paths (TSV, CSV, TBX or Ding files), a mapping from terms to
            their translations, or a `Dictionary`, which is returned as it is.
        languages: The source and the target language. They choose the columns of a file that
            names its languages, and the rules for tokens and lemmas.

    Returns:
        The dictionary. One from large files is compiled once and kept in the user's cache.

    Raises:
        InputError: A file cannot be read, or has no entry in both languages.
    """
    if isinstance(entries, Dictionary):
        return entries
    if isinstance(entries, Mapping):
        return Dictionary.from_pairs(entries.items(), languages)
    files = [Path(entries)] if isinstance(entries, str | Path) else list(map(Path, entries))
    source, target = map(primary_code, languages)
    if target == "de" != source and all(map(is_ding, files)):
        return load_dictionary(files, ("de", source)).reversed()  # One copy serves both ways.
    digest, size = _fingerprint(files, languages)
    if size < _CACHED_FROM_BYTES:
        return _compile(files, languages)
    cached = user_cache_path("topoglot") / "dictionaries" / f"{digest}.bin"
    with _COMPILING:
        with suppress(InputError):
            dictionary = Dictionary.load(cached)
            with suppress(OSError):
                cached.touch()
            return dictionary
        logging.getLogger("topoglot").info("Compiling the dictionary; this happens only once.")
        dictionary = _compile(files, languages)
        with suppress(OSError):
            cached.parent.mkdir(parents=True, exist_ok=True)
            dictionary.save(cached)
            by_age = sorted(cached.parent.glob("[!.]*.bin"), key=lambda path: path.stat().st_mtime)
            for path in by_age[:-_KEPT]:
                path.unlink()
        return dictionary


def _compile(files: list[Path], languages: tuple[str, str]) -> Dictionary:
    articles = [article for path in files for article in read_articles(path, languages)]
    return Dictionary.build(articles, languages)


def _fingerprint(files: list[Path], languages: tuple[str, str]) -> tuple[str, int]:
    digest, size = xxhash.xxh3_128(repr((_CODE, languages)).encode()), 0
    for path in files:
        try:
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
                    size += len(block)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", "check the path", path) from error
        digest.update(f"{plain_name(path).suffix} {size}".encode(errors="replace"))
    return digest.hexdigest(), size
