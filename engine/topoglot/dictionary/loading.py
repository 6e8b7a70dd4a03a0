"""Reading the files of dictionaries and of translation memories."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from topoglot.dictionary.cache import compiled
from topoglot.dictionary.index import Dictionary
from topoglot.dictionary.memory import Memory
from topoglot.dictionary.readers import in_order, is_ding, read_articles
from topoglot.errors import InputError
from topoglot.text.languages import primary_code
from topoglot.text.parallel.faults import Reject
from topoglot.text.parallel.reading import read_pairs

Pairs = Memory | Mapping[str, str] | Sequence[str | Path] | str | Path
Entries = Dictionary | Mapping[str, str] | Sequence[str | Path] | str | Path


def load_dictionary(
    entries: Entries, languages: tuple[str, str], skip_bad: bool = False
) -> Dictionary:
    """Make one dictionary of files or of terms.

    Args:
        entries: A path or a list of paths (TSV, CSV, TBX, TMX or Ding files), a mapping from
            terms to their translations, or a `Dictionary`, which is returned as it is.
        languages: The source and the target language. They choose the columns of a file that
            names its languages, and the rules for tokens and lemmas.
        skip_bad: Whether to pass over bad records, with a warning.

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
    if target == "de" != source and all(map(is_ding, files)):  # One copy serves both ways.
        return load_dictionary(files, ("de", source), skip_bad).reversed()

    def build(reject: Reject) -> Dictionary:
        articles = [each for path in files for each in read_articles(path, languages, reject)]
        return Dictionary.build(articles, languages)

    return compiled(Dictionary, "dictionaries", files, languages, build, skip_bad)


def load_memory(pairs: Pairs, languages: tuple[str, str], skip_bad: bool = False) -> Memory:
    """Make one translation memory of files or of pairs. A source's last translation holds.

    Args:
        pairs: A path or a list of paths, in any format that `train --corpus` reads; a mapping from
            sources to their translations; or a `Memory`, which is returned as it is.
        languages: The source and the target language.
        skip_bad: Whether to pass over bad records, with a warning.

    Raises:
        InputError: A file cannot be read, has no pair in both languages, or has them swapped.
    """
    if isinstance(pairs, Memory):
        return pairs
    if isinstance(pairs, Mapping):
        return Memory.from_pairs(pairs.items(), near=True)
    files = [Path(pairs)] if isinstance(pairs, str | Path) else list(map(Path, pairs))

    def read(reject: Reject) -> Iterator[tuple[str, str]]:
        for path in files:
            rows = read_pairs(path, languages, reject=reject)
            found = in_order((pair for pair in rows if all(map(str.strip, pair))), languages, path)
            if (first := next(found, None)) is None:
                raise InputError("this file holds no translated pairs", "check the path", path)
            yield first
            yield from found

    def build(reject: Reject) -> Memory:
        return Memory.from_pairs(read(reject), near=True)

    return compiled(Memory, "memories", files, languages, build, skip_bad)
