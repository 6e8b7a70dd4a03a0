"""The tasks that read, clean and tokenise a crawl's files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import orjson

from topoglot import runtime
from topoglot.atlas.pipeline.reading_ids import load_used_names, unused_id
from topoglot.atlas.pipeline.repeats_tasks import NAMES_FILE
from topoglot.planning import File, Model, Ref, Summary, TaskContext, task
from topoglot.text.cleaning.settings import CleanSettings
from topoglot.text.documents import Document, ReadSettings, pieces, read_documents
from topoglot.text.documents.dropped import DROPPED_FILE, DropLog, Dropped
from topoglot.text.documents.pieces import in_pieces, open_spool, write_piece
from topoglot.text.documents.reading import extracted, read_raw
from topoglot.text.documents.records import json_line
from topoglot.text.documents.rows import standard_row, stored_schemas
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.urls import public_url, without_url_secrets

ROWS_FILE = "rows.jsonl.zst"

_SAMPLE_DOCUMENTS = 1000
_SAMPLE_CHARACTERS = 16 << 20


@dataclass(frozen=True, kw_only=True)
class ReadingRules:
    """Every setting that decides which documents and tokens a file gives."""

    tokenizer: Tokenizer
    reading: ReadSettings
    cleaning: CleanSettings
    barred_hosts: tuple[str, ...] = ()
    with_rows: bool = False  # Whether a draft also holds its documents as rows, in `ROWS_FILE`.


def piece_name(index: int) -> str:
    return f"{index:05}.zst"


@task()
def detect_language(
    ctx: TaskContext, *, files: list[File], weights: list[int], reading: ReadSettings
) -> Summary:
    """Find the commonest language of the files' first documents, or None if it is in doubt.

    Each file counts by its weight, which stands for its size.
    """
    from topoglot.text.cleaning.language import identify

    found: Counter[str | None] = Counter()
    for file, weight in zip(files, weights, strict=True):
        own: Counter[str | None] = Counter()
        documents, size = read_documents(ctx.path(file), file.name, reading, Counter()), 0
        for document in islice(documents, _SAMPLE_DOCUMENTS // len(files)):
            own[identify(document.text, "en")] += min(len(document.text), 1000)
            if (size := size + len(document.text)) > _SAMPLE_CHARACTERS // len(files):
                break
        found.update({code: 1000 * weight * n // own.total() for code, n in (+own).items()})
    total, unknown = found.total(), found.pop(None, 0)
    code, count = found.most_common(1)[0] if found else (None, 0)
    return {"language": code if count > 0.4 * total or unknown < 0.2 * total else None}


@task()
def load_identifier(ctx: TaskContext, *, digests: list[str]) -> Summary:
    """Load the slower language identifier into this process.

    The digests make the task's key new for each crawl, or a stored result would stand in for it.
    """
    from topoglot.text.cleaning.language import second_identifier

    second_identifier()
    return {}


@task()
def split_file(
    ctx: TaskContext, *, file: File, reading: ReadSettings, with_rows: bool, names: list[Ref]
) -> Summary:
    """Cut a large file into pieces for other tasks. A compressed file can only be read in order."""
    count = 0
    with DropLog.writing(ctx.out) as dropped:
        for piece in in_pieces(_read(ctx, [file], reading, with_rows, names, dropped)):
            write_piece(ctx.out / piece_name(count), piece)
            count += 1
            runtime.checkpoint()
    schemas = stored_schemas([ctx.path(file)] if with_rows else [], reading)
    return {"pieces": count, "dropped": dict(dropped), "schemas": schemas}


@task()
def read_files(
    ctx: TaskContext, *, files: list[File], rules: ReadingRules, names: list[Ref]
) -> Summary:
    with DropLog.writing(ctx.out) as dropped:
        documents = _read(ctx, files, rules.reading, rules.with_rows, names, dropped)
        summary = _write_drafts(ctx, documents, rules, dropped)
    paths = [ctx.path(file) for file in files if rules.with_rows]
    return summary | {"schemas": stored_schemas(paths, rules.reading)}


@task()
def read_piece(ctx: TaskContext, *, piece: Ref, rules: ReadingRules) -> Summary:
    with DropLog.writing(ctx.out) as dropped:
        return _write_drafts(ctx, pieces.read_piece(ctx.path(piece)), rules, dropped)


def _read(
    ctx: TaskContext,
    files: list[File],
    reading: ReadSettings,
    with_fields: bool,
    names: list[Ref],
    dropped: DropLog,
) -> Iterator[Document]:
    """Read files under ids that the atlas does not have yet. `names` are from `find_used_names`."""
    used = load_used_names(ctx, names)
    for file in files:
        name = unused_id(file.name, file, used)
        for document in read_raw(ctx.path(file), name, reading, dropped, with_fields=with_fields):
            yield replace(document, id=unused_id(document.id, file, used)) if used else document


def _write_drafts(
    ctx: TaskContext, documents: Iterable[Document], rules: ReadingRules, dropped: DropLog
) -> Summary:
    """Write the documents as drafts of parts, in folders named by number.

    A draft still holds duplicates and boilerplate, which only the whole crawl can reveal.
    """
    from topoglot.atlas.bars import REMOVED_HOST
    from topoglot.atlas.parts import write_draft
    from topoglot.atlas.sources import barring_hosts
    from topoglot.text.cleaning.screening import Screen

    hosts = frozenset(rules.barred_hosts)
    met: set[str] = set()

    def allowed() -> Iterator[Document]:
        for document in documents:
            runtime.checkpoint()
            if barring := barring_hosts(document.url, hosts):
                met.update(barring)
                dropped.add(Dropped(document.id, REMOVED_HOST))  # Its address must not stay.
            else:
                yield document

    screen = Screen(rules.tokenizer, rules.cleaning, dropped, names_languages=rules.with_rows)
    sizes = []
    for index, piece in enumerate(in_pieces(extracted(allowed(), dropped))):
        folder, passed = ctx.out / str(index), screen.passed(piece)
        folder.mkdir()
        kept = _listed(passed, folder, rules)
        sizes.append(write_draft(folder, kept, rules.tokenizer, rules.cleaning))
    counts = {"languages": dict(screen.languages), "dropped": dict(dropped)}
    return {"drafts": sizes, "barred_hosts": sorted(met), **counts}


def _listed(
    passed: Iterable[tuple[Document, str]], folder: Path, rules: ReadingRules
) -> Iterator[Document]:
    """Pass the documents on, while their names and rows are written to the draft's folder."""
    with (folder / NAMES_FILE).open("wb") as names, open_spool(folder / ROWS_FILE, "wb") as rows:
        for document, language in passed:
            names.write(json_line((document.id, document.url)))
            if rules.with_rows:
                rows.write(json_line(standard_row(document, language, rules.reading)))
            yield document


@task()
def list_dropped(ctx: TaskContext, *, lists: list[Ref], public: bool) -> Summary:
    """Join lists of dropped documents. In a `public` list, URLs have lost their secrets."""
    with (ctx.out / DROPPED_FILE).open("wb") as joined:
        for ref in lists:
            runtime.checkpoint()
            with ctx.path(ref).open("rb") as lines:
                joined.writelines(map(_without_secrets, lines) if public else lines)
    return {}


@task()
def keep_dropped(ctx: TaskContext, *, base: Model) -> Summary:
    if DROPPED_FILE in ctx.members(base):
        ctx.include(base, DROPPED_FILE, DROPPED_FILE)
    else:  # Earlier releases wrote none.
        (ctx.out / DROPPED_FILE).touch()
    return {}


def _without_secrets(line: bytes) -> bytes:
    fields = orjson.loads(line).items()
    return json_line(
        {k: public_url(v) if k == "url" else without_url_secrets(v) for k, v in fields}
    )


@task()
def finish_part(ctx: TaskContext, *, draft: Ref, verdict: Ref) -> Summary:
    from topoglot.atlas.parts import finish_draft
    from topoglot.text.cleaning.repeats import Verdict

    return finish_draft(ctx.path(draft), Verdict.load(ctx.path(verdict)), ctx.out)._asdict()
