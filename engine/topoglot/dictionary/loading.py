"""Reading the files of dictionaries and of translation memories."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from topoglot.dictionary.cache import compiled
from topoglot.dictionary.index import Dictionary
from topoglot.dictionary.memory import Memory
from topoglot.dictionary.readers import is_ding, read_articles
from topoglot.errors import InputError
from topoglot.text.languages import primary_code
from topoglot.text.parallel.reading import read_pairs

Pairs = Memory | Mapping[str, str] | Sequence[str | Path] | str | Path
Entries = Dictionary | Mapping[str, str] | Sequence[str | Path] | str | Path


def load_dictionary(entries: Entries, languages: tuple[str, str]) -> Dictionary:
    """Make one dictionary of files or of terms.

    Args:
        entries: A path or a list of paths (TSV, CSV, TBX, TMX or Ding files), a mapping from
            terms to their translations, or a `Dictionary`, which is returned as it is.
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
    return compiled(
        Dictionary, "dictionaries", files, languages, lambda: _compile(files, languages)
    )


def load_memory(pairs: Pairs, languages: tuple[str, str]) -> Memory:
    """Make one translation memory of files or of pairs. A source's last translation holds.

    Args:
        pairs: A path or a list of paths, in any format that `train --corpus` reads; a mapping from
            sources to their translations; or a `Memory`, which is returned as it is.
        languages: The source and the target language.

    Raises:
        InputError: A file cannot be read, or has no pair in both languages.
    """
    if isinstance(pairs, Memory):
        return pairs
    if isinstance(pairs, Mapping):
        return Memory.from_pairs(pairs.items(), near=True)
    files = [Path(pairs)] if isinstance(pairs, str | Path) else list(map(Path, pairs))

    def read() -> Iterator[tuple[str, str]]:
        for path in files:
            found = (pair for pair in read_pairs(path, languages) if all(map(str.strip, pair)))
            if (first := next(found, None)) is None:
                raise InputError("this file holds no translated pairs", "check the path", path)
            yield first
            yield from found

    return compiled(
        Memory, "memories", files, languages, lambda: Memory.from_pairs(read(), near=True)
    )


def _compile(files: list[Path], languages: tuple[str, str]) -> Dictionary:
    articles = [article for path in files for article in read_articles(path, languages)]
    return Dictionary.build(articles, languages)
