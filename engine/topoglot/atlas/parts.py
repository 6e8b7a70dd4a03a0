"""Writing the parts that hold an atlas's documents."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.atlas import layout
from topoglot.atlas.documents import Entry, read_entries
from topoglot.text.cleaning.draft import Draft
from topoglot.text.cleaning.fingerprints import Fingerprints
from topoglot.text.cleaning.repeats import KEPT, Verdict
from topoglot.text.cleaning.settings import CleanSettings
from topoglot.text.corpus import Corpus
from topoglot.text.documents import Document
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.urls import without_url_secrets


class Size(NamedTuple):
    documents: int
    words: int


def write_draft(
    folder: Path, documents: Iterable[Document], tokenizer: Tokenizer, settings: CleanSettings
) -> Size:
    """The first step towards a part. See `Draft.of`."""
    folder.mkdir(exist_ok=True)
    with (folder / layout.PART_ENTRIES).open("wb") as entries:

        def noted(document: Document) -> str:
            entries.write(orjson.dumps(tuple(Entry.of(document))) + b"\n")
            return without_url_secrets(document.text)

        draft = Draft.of(map(noted, documents), tokenizer, settings)
    draft.save(folder)
    draft.fingerprints().save(folder / layout.PART_FINGERPRINTS)
    return Size(draft.n_documents, len(draft.lines.tokens))


def finish_draft(draft: Path, verdict: Verdict, out: Path) -> Size:
    kept = verdict.reasons == KEPT
    prints = Fingerprints.load(draft / layout.PART_FINGERPRINTS)
    prints = replace(prints, signatures=verdict.signatures)
    return _write(out, Draft.load(draft).corpus(kept, verdict.lines), prints, draft, kept)


def check_part(folder: Path, n_documents: int) -> Size:
    """Make sure that a part of a user's atlas can be built upon."""
    corpus = Corpus.load(folder / layout.PART_TEXT)
    Fingerprints.load(folder / layout.PART_FINGERPRINTS, n_documents)
    n_entries = sum(1 for _ in read_entries(folder / layout.PART_ENTRIES))
    if not corpus.n_documents == n_entries == n_documents:
        raise arrayfile.damaged(folder, layout.FORMAT)
    return Size(n_documents, len(corpus.tokens))


def write_subset(part: Path, kept: NDArray[np.bool_], out: Path) -> Size:
    """Write a part without some of its documents. Words that only they used go with them."""
    corpus = Corpus.load(part / layout.PART_TEXT).take_documents(kept).compacted()
    return _write(out, corpus, Fingerprints.load(part / layout.PART_FINGERPRINTS), part, kept)


def _write(
    out: Path, corpus: Corpus, prints: Fingerprints, source: Path, kept: NDArray[np.bool_]
) -> Size:
    out.mkdir(parents=True, exist_ok=True)
    corpus.save(out / layout.PART_TEXT, narrow=True)
    prints.take(kept).save(out / layout.PART_FINGERPRINTS)
    with (
        (source / layout.PART_ENTRIES).open("rb") as entries,
        (out / layout.PART_ENTRIES).open("wb") as file,
    ):
        file.writelines(compress(entries, kept.tolist()))
    return Size(corpus.n_documents, len(corpus.tokens))
