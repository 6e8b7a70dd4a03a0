"""Training in this process."""

import logging
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from topoglot.errors import InputError
from topoglot.mt.settings import TrainingSettings
from topoglot.mt.system import MANIFEST_FILE, System
from topoglot.mt.training.inputs import ParallelFiles, paired
from topoglot.mt.training.plan import plan_training
from topoglot.planning import File
from topoglot.planning.local import local_file, run_plan
from topoglot.text.files import expand
from topoglot.text.languages import normal_tag
from topoglot.text.tokenizer import Tokenizer

Paths = str | Path | Sequence[str | Path]


def train(
    sources: Iterable[str] | Path | Iterable[Path],
    targets: Iterable[str] | Path | Iterable[Path],
    folder: str | Path,
    *,
    languages: tuple[str, str],
    corpus: Paths = (),
    documents: Paths = (),
    alignment: Paths = (),
    skip_bad: bool = False,
    **options: Any,
) -> System:
    """Train the untuned system that `topoglot train` gives. `topoglot.adapt.tune` tunes it.

    Args:
        sources: Raw sentences, such as a list or an open file. A `Path`, or a list of them, names
            files or folders instead, as `--src` does. It may be empty if `corpus` is given.
        targets: Their translations, in the same order.
        folder: Where to store the system. An earlier system there is replaced.
        languages: The tags of the source and the target language, such as `("de", "en-GB")`.
        corpus: Files that hold both languages: TSV, CSV, JSON Lines, TMX or JRC-Acquis links.
        documents: The TEI files into which JRC-Acquis links point.
        alignment: A file of word links for each corpus, to use in place of the aligner's.
        skip_bad: Whether to pass over bad records, and any number of shifted pairs.
        options: The options of `topoglot train`, such as `order=3`, `clusters=8` or
            `max_phrase_length=7`. `TrainingSettings` declares them.

    Returns:
        The system, loaded from `folder`.

    Raises:
        InputError: An option or a file is wrong, or no pair is fit for training.
    """
    settings, folder = TrainingSettings.from_options(**options), Path(folder)
    if folder.is_file():
        raise InputError("this is a file, and a system is a folder", "give another path", folder)
    tokenizer = Tokenizer.whitespace if settings.pretokenized else Tokenizer
    source, target = (tokenizer(normal_tag(tag)) for tag in languages)
    folder.parent.mkdir(parents=True, exist_ok=True)
    beside = folder if folder.exists() else folder.parent
    with tempfile.TemporaryDirectory(prefix=".topoglot-", dir=beside) as name:
        work = Path(name)
        sides = _side(sources, work / "sources"), _side(targets, work / "targets")
        files = ParallelFiles(
            tokenizers=(source, target),
            pairs=paired(*sides, "sources", "targets"),
            corpora=_files(corpus),
            documents=_files(documents),
            alignments=_files(alignment),
            skip_bad=skip_bad,
        )
        summary = run_plan(lambda plan: plan_training(plan, files, settings), work / "system")
        for warning in summary["warnings"]:
            logging.getLogger("topoglot").warning("%s", warning)
        folder.mkdir(exist_ok=True)
        replaces = (folder / MANIFEST_FILE).exists()
        for path in sorted((work / "system").iterdir(), key=lambda p: p.name == MANIFEST_FILE):
            path.replace(folder / path.name)
    system = System.load(folder)
    if replaces:
        system.remove_leftovers(folder)
    return system


def _side(given: Iterable[str] | Path | Iterable[Path], spool: Path) -> list[File]:
    """Return the files of one language. Sentences are first written to the file `spool`."""
    if isinstance(given, str) or hasattr(given, "columns"):
        cause = f"{spool.name} is one {type(given).__name__}, not a list of sentences"
        raise InputError(cause, "give a list, one column of a table, or a file as a pathlib.Path")
    paths = []
    with spool.open("w", encoding="utf-8", errors="replace", newline="\n") as file:
        for number, item in enumerate([given] if isinstance(given, Path) else given, 1):
            if isinstance(item, str):
                file.write(item.replace("\n", " ") + "\n")
            elif isinstance(item, Path):
                paths.append(item)
            else:
                cause = f"{item!r:.40} is not a sentence"
                raise InputError(cause, "give a string for each pair", spool.name, number)
    return _files(paths) + ([local_file(spool, spool.name)] if spool.stat().st_size else [])


def _files(paths: Paths) -> list[File]:
    return [*map(local_file, expand([paths] if isinstance(paths, str | Path) else paths))]
