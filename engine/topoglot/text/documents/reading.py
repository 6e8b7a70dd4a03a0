"""Reading any file as documents, or as lines of text."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from topoglot.errors import InputError
from topoglot.kernels.batching import batched
from topoglot.text.documents.dropped import Dropped, note_dropped, warn_of_dropped
from topoglot.text.documents.formats import format_of
from topoglot.text.documents.settings import Format, ReadSettings
from topoglot.text.documents.source import Document, Source, is_damage
from topoglot.text.files import BLOCK_BYTES, read_blocks

DEFAULTS = ReadSettings()
_READERS = {  # Readers are given by name, so that a format's library loads on first use.
    "jsonl": ("jsonl", "read_jsonl"),
    "warc": ("warc", "read_warc"),
    "parquet": ("parquet", "read_parquet"),
    "csv": ("tables", "read_csv"),
    "tsv": ("tables", "read_tsv"),
    "vertical": ("vertical", "read_vertical"),
    "sdewac": ("sdewac", "read_sdewac"),
    "html": ("plain", "read_html"),
    "text": ("plain", "read_text"),
    "lines": ("plain", "read_lines"),
}


def read_documents(
    path: Path,
    name: str | None = None,
    settings: ReadSettings = DEFAULTS,
    dropped: Counter[str] | None = None,
) -> Iterator[Document]:
    """The documents of a file. A file with none is an error.

    A document without an id gets `name` (by default the path) and its position. Records that give
    no document are counted in `dropped` by reason, as is an empty text file if that is given.
    Without `dropped`, a warning in the log counts them.
    """
    if dropped is not None:
        yield from extracted(read_raw(path, name, settings, dropped), dropped)
        return
    source = Source(path, name or str(path), settings, salvage=settings.skip_bad)
    yield from extracted(_read_all(source, may_be_empty=False), source.dropped)
    warn_of_dropped(source.dropped, source.name)


def read_raw(
    path: Path,
    name: str | None,
    settings: ReadSettings,
    dropped: Counter[str],
    *,
    with_fields: bool = False,
) -> Iterator[Document]:
    """The quick part of `read_documents`: web pages are left as HTML."""
    source = Source(path, name or str(path), settings, dropped, settings.skip_bad, with_fields)
    return _read_all(source, may_be_empty=True)


def extracted(documents: Iterable[Document], dropped: Counter[str]) -> Iterator[Document]:
    """The rest of `read_documents`."""
    for document in documents:
        if not document.is_html:
            yield document
            continue
        from topoglot.text.documents.pages import main_text

        if (page := main_text(document)) is not None:
            yield page
        else:
            note_dropped(dropped, Dropped(document.id, "unreadable page", document.url))


def _read_all(source: Source, may_be_empty: bool) -> Iterator[Document]:
    """With `may_be_empty`, a file is no error if all its records are accounted for as dropped."""
    format_, before = _checked_format(source.path, source.settings), source.dropped.total()
    found = False
    try:
        for document in _read(source, format_):
            found = True
            yield document
    except InputError as error:
        if is_damage(error):  # Fail again, at the exact place.
            deque(_read(replace(source, salvage=True, dropped=Counter()), format_), 0)
        raise
    has_records = source.dropped.total() > before
    if found or (may_be_empty and has_records):
        return
    if may_be_empty and (format_ == "text" or source.settings.skip_bad):
        source.drop(Dropped(source.name, "empty"))
        return
    cause = "no record in this file holds text" if has_records else "this file is empty"
    raise InputError(cause, "give a file that holds text", source.path)


def holds_records(path: Path) -> bool:
    """Whether the file lists documents, as opposed to being the text of one."""
    return format_of(path) not in ("text", "html")


def sentence_blocks(
    path: Path, settings: ReadSettings = DEFAULTS, dropped: Counter[str] | None = None
) -> Iterator[bytes]:
    """The text of a file of any format, in runs of whole lines. Documents are not kept apart."""
    format_ = _checked_format(path, settings)
    if format_ in ("text", "lines"):
        yield from read_blocks(path)
        return
    texts: Iterable[str]
    if format_ in ("vertical", "sdewac"):  # They need no documents, which have a limit on size.
        source = Source(path, "", settings, Counter() if dropped is None else dropped)
        texts = (text for _, text in import_module(f"{__package__}.{format_}").sentences(source))
    else:
        texts = (d.text.rstrip("\r\n") for d in read_documents(path, None, settings, dropped))
    for batch in batched(filter(None, texts), len, BLOCK_BYTES):
        yield "\n".join([*batch, ""]).encode(errors="replace")


def _checked_format(path: Path, settings: ReadSettings) -> Format:
    format_ = format_of(path, settings.format)
    if settings.column != "form" and format_ != "vertical":
        cause = f"only a vertical file has columns, and this one reads as {format_}"
        raise InputError(cause, "leave out --column, or add --format vertical", path)
    return format_


def _read(source: Source, format_: Format) -> Iterator[Document]:
    module, function = _READERS[format_]
    return getattr(import_module(f"{__package__}.{module}"), function)(source)
