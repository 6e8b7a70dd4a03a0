"""A system as a Moses model: `moses.ini`, text tables and ARPA language models."""

import logging
import re
import tempfile
from collections.abc import Callable, Iterator
from copy import copy
from pathlib import Path

import numpy as np
import xopen

from topoglot import arrayfile, runtime
from topoglot.errors import InputError
from topoglot.lm import layout
from topoglot.lm.arpa.writer import write_arpa
from topoglot.lm.editing.stored import ngrams_of
from topoglot.mt import features
from topoglot.mt.decoder.collection import find_phrases
from topoglot.mt.moses.config import COUNTING_FEATURES
from topoglot.mt.moses.writing import Run, TableWriter
from topoglot.mt.phrases.settings import MAX_SOURCE_WORDS
from topoglot.mt.system import System
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import MARKERS, Vocabulary

INI_FILE = "moses.ini"
INPUT_FILE = "input.txt"

_REORDERING_FILE = "reordering-table.gz"
_ESCAPES = str.maketrans(
    {"&": "&amp;", "|": "&#124;", "<": "&lt;", ">": "&gt;", "[": "&#91;", "]": "&#93;"}
    | {"'": "&apos;", '"': "&quot;"}
)
# Moses would read such a word as factors, or as a non-terminal.
_MISREAD = re.compile(r"\||^\[.*\]$", re.MULTILINE)

log = logging.getLogger("topoglot")


def export_system(system: System, folder: Path, text: Corpus | None = None) -> bool:
    """Write the unadapted model into a new or empty folder. Returns whether words were escaped.

    Given source `text`, the tables hold only its phrases, and it is written as Moses takes it.
    """
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError("this holds something already", "choose a new or empty folder", folder)
    if system.dictionary is not None:
        log.warning("The system's dictionary is not exported.")
    if sum(table.has_reordering for table in system.tables) > 1:
        log.warning("Moses has one reordering table: a pair in several tables gets one's scores.")
    escaped = _needs_escaping(system)
    folder = folder.resolve()
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as temporary:
        draft = Path(temporary)
        _write_files(system, draft, text, _escape if escaped else lambda vocabulary: vocabulary)
        (draft / INI_FILE).write_text(_ini(system, folder), encoding="utf-8")
        for path in sorted(draft.iterdir(), key=lambda path: path.name == INI_FILE):
            path.rename(folder / path.name)
    return escaped


def _needs_escaping(system: System) -> bool:
    """Text that came tokenised is probably escaped already, so it is changed only if it must be."""
    vocabularies = [v for t in system.tables for v in (t.source_vocabulary, t.target_vocabulary)]
    return not system.source_tokenizer.pretokenized or any(
        _MISREAD.search("\n".join(vocabulary.words())) for vocabulary in vocabularies
    )


def _escape(vocabulary: Vocabulary) -> Vocabulary:
    words = vocabulary.words()[len(MARKERS) :]
    escaped = Vocabulary.from_words(word.translate(_ESCAPES) for word in words)
    arrayfile.require(len(escaped) == len(vocabulary))  # Only damage makes two words alike.
    return escaped


def _write_files(
    system: System, folder: Path, text: Corpus | None, spell: Callable[[Vocabulary], Vocabulary]
) -> None:
    steps = len(system.tables) + len(system.language_models)
    for index, table in enumerate(system.tables):
        nodes = None if text is None else np.unique(find_phrases(table, text)[:, 2])
        with runtime.stage(index / steps, (index + 1) / steps), table.checking():
            spelled = map(spell, (table.source_vocabulary, table.target_vocabulary))
            writer = TableWriter(table, *spelled)
            runs = list(writer.runs(nodes))
            files = [(folder / _table_file(index), False)]
            files += [(folder / _REORDERING_FILE, True)] * table.has_reordering
            runtime.parallel_map(lambda file: _append(writer, runs, *file), files)  # noqa: B023
    for index, model in enumerate(system.language_models):
        ngrams = copy(ngrams_of(model))
        with arrayfile.checking(model.path or Path(), layout.FORMAT):
            ngrams.vocabulary = spell(model.vocabulary)  # type: ignore[misc]
        first = len(system.tables) + index
        with runtime.stage(first / steps, (first + 1) / steps):
            write_arpa(folder / _lm_file(index), ngrams)
    if text is not None:
        words = spell(text.vocabulary).words()
        lines = (map(words.__getitem__, text.sentence(i).tolist()) for i in range(text.n_sentences))
        (folder / INPUT_FILE).write_bytes("".join(f"{' '.join(line)}\n" for line in lines).encode())


def _append(writer: TableWriter, runs: list[Run], path: Path, reordering: bool) -> None:
    with xopen.xopen(path, "ab", compresslevel=1, threads=0) as file:
        for done, run in enumerate(runs):
            runtime.checkpoint(None if reordering else done / len(runs))
            file.write(writer.text(run, reordering))


def _table_file(index: int) -> str:
    return f"phrase-table-{index}.gz"


def _lm_file(index: int) -> str:
    return f"lm-{index}.arpa"


def _ini(system: System, folder: Path) -> str:
    if re.search(r"[\s#=$]", str(folder)):
        log.warning("moses.ini cannot spell this folder's path; run Moses from inside it.")
        folder = Path()
    declared = dict(_features(system, folder))
    search = system.search
    sections: dict[str, list[object]] = {
        "input-factors": [0],
        "mapping": [f"{index} T {index}" for index in range(len(system.tables))],
        "distortion-limit": [search.distortion_limit],
        "max-phrase-length": [MAX_SOURCE_WORDS],
        "search-algorithm": [1],
        "cube-pruning-pop-limit": [search.pop_limit],
        "feature": [f"{line} name={name}" for name, line in declared.items()],
        "weight": [f"{name}= {' '.join(map(repr, system.weights[name]))}" for name in declared],
    }
    return "\n".join(
        "".join(f"{line}\n" for line in [f"[{name}]", *lines]) for name, lines in sections.items()
    )


def _features(system: System, folder: Path) -> Iterator[tuple[str, str]]:
    factors = "input-factor=0 output-factor=0"
    for kind, name in COUNTING_FEATURES.items():
        if name in system.weights:
            yield name, kind
    for index, table in enumerate(system.tables):
        sizes = f"num-features={table.n_scores} table-limit={system.search.table_limit}"
        line = f"PhraseDictionaryMemory {sizes} {factors} path={folder / _table_file(index)}"
        yield features.table_feature(index), line
    if features.REORDERING in system.weights and any(t.has_reordering for t in system.tables):
        kind = "LexicalReordering type=wbe-msd-bidirectional-fe-allff num-features=6"
        yield features.REORDERING, f"{kind} {factors} path={folder / _REORDERING_FILE}"
    for index, model in enumerate(system.language_models):
        line = f"KENLM factor=0 order={model.order} path={folder / _lm_file(index)}"
        yield features.lm_feature(index), line
