"""The folder that `clean`, `label` and `sample` all make: shards of rows, and what was dropped."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from os.path import commonpath
from pathlib import Path
from typing import Any

from topoglot.atlas.pipeline.reading import grouped_files, plan_dropped, text_bytes
from topoglot.curation.card import dataset_card
from topoglot.planning import File, Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.text.documents import Document, ReadSettings
from topoglot.text.documents.dropped import DROPPED_FILE
from topoglot.text.documents.reading import extracted, read_raw
from topoglot.text.documents.records import Record
from topoglot.text.documents.rows import has_named_fields, stored_schemas, unchanged_row
from topoglot.text.documents.writing import (
    ShardFormat,
    ShardWriter,
    common_schema_text,
    rewrite_parquet,
)
from topoglot.text.files import CARD_FILE, DOCUMENTS_FOLDER, plain_name

BATCH_CHARACTERS = 2 << 20  # Rows are handled about so much text at a time.
TASK_MEMORY = 400 << 20
_PER_ROW = 200  # A row counts as this many characters more than its text.
_ONE_DOCUMENT = (".html", ".htm", ".xhtml", ".txt", ".md")
_LONGEST_FOLDER = 60


@dataclass(frozen=True)
class InputShard:
    """A file of documents, and the name of the shard that its rows go to."""

    source: File | Ref
    output: str  # This has no suffix.
    size: int  # This is an estimate of its text in bytes.


def input_shards(files: list[File], reading: ReadSettings) -> list[list[InputShard]]:
    """Group the files for tasks. Within a group, files that are one document share a shard."""
    names, groups = iter(_output_names(files)), []
    for group in grouped_files(files):
        shards, shared = [], None
        for file, name in zip(group, names, strict=False):
            suffix = plain_name(Path(file.name)).suffix
            if reading.format in ("auto", "html", "text") and suffix in _ONE_DOCUMENT:
                name = shared = shared or name
            shards.append(InputShard(file, name, text_bytes(file)))
        groups.append(shards)
    return groups


def read_rows(
    ctx: TaskContext, inputs: list[InputShard], reading: ReadSettings, dropped: Counter[str]
) -> Iterator[tuple[InputShard, Document, Record]]:
    """Yield each document after its file, and then its row as the user gave it."""
    for shard in inputs:
        path, name = ctx.path(shard.source), getattr(shard.source, "name", shard.output)
        is_record = has_named_fields(path, reading)
        for document in extracted(
            read_raw(path, name, reading, dropped, with_fields=True), dropped
        ):
            yield shard, document, unchanged_row(document, is_record)


def row_size(text: str) -> int:
    return len(text) + _PER_ROW


def writer_for(
    ctx: TaskContext,
    inputs: list[InputShard],
    reading: ReadSettings,
    to: ShardFormat,
    schemas: Sequence[str] = (),
) -> ShardWriter:
    """Return a writer that keeps the column types of the inputs, and those of `schemas`."""
    own = stored_schemas((ctx.path(i.source) for i in inputs if to == "parquet"), reading)
    return ShardWriter(ctx.out / DOCUMENTS_FOLDER, to, ctx.scratch, [*schemas, *own])


def finished(writer: ShardWriter) -> Summary:
    """Close the shards, and return what `plan_corpus` needs in the summary of their task."""
    shards, schema = writer.finish()
    return {"shards": shards, "schema": schema}


def folder_name(*parts: object) -> str:
    """Return a name that is safe for a folder, such as `3-bank-rates`."""
    words = re.findall(r"\w+", " ".join(str(part) for part in parts if part is not None))
    return "-".join(words).encode()[:_LONGEST_FOLDER].decode(errors="ignore").strip("-_") or "none"


def added_up(summaries: Iterable[Summary], key: str) -> dict[Any, int]:
    """Add up the counts that tasks report under `key`. The largest come first."""
    total: Counter[Any] = Counter()
    for summary in summaries:
        total.update(summary[key])
    return dict(total.most_common())


def plan_corpus(
    plan: Plan, writers: list[Ref], dropped_lists: Sequence[Ref], to: ShardFormat
) -> Ref:
    """Gather the shards of the `writers`, and the lists of dropped documents, in one folder.

    Parquet shards all get the same columns, without which most programs refuse them.
    """
    written = [
        pair for pair in zip(writers, plan.summaries(writers), strict=True) if pair[1]["shards"]
    ]
    schemas = [summary["schema"] for _, summary in written]
    schema = common_schema_text(schemas) if written else None
    files = {DROPPED_FILE: plan_dropped(plan, dropped_lists, public=False)}
    for writer, summary in written:
        names = [f"{DOCUMENTS_FOLDER}/{name}" for name in summary["shards"]]
        if to == "parquet" and schema and summary["schema"] != schema:
            needs = Needs(memory_bytes=TASK_MEMORY)
            writer = plan.add(conform_shards, needs, writer=writer, names=names, schema=schema)
        files |= {name: writer / name for name in names}
    return plan.add(gather_shards, Needs(seconds=0.1), files=files, to=to, schema=schema)


@task()
def conform_shards(ctx: TaskContext, *, writer: Ref, names: list[str], schema: str) -> Summary:
    for name in names:
        rewrite_parquet(ctx.path(writer / name), ctx.out / name, schema)
    return {}


@task()
def gather_shards(
    ctx: TaskContext, *, files: dict[str, Ref], to: ShardFormat, schema: str | None
) -> Summary:
    for name, file in files.items():
        ctx.include(file, name)
    (ctx.out / CARD_FILE).write_text(dataset_card(to, schema), encoding="utf-8")
    if not schema:  # No row is left, so one empty shard stands for the documents.
        writer = ShardWriter(ctx.out / DOCUMENTS_FOLDER, to, ctx.scratch)
        writer.append([writer.block("00000", [])])
        writer.finish()
    return {}


def _output_names(files: list[File]) -> list[str]:
    """Name shards after their inputs, and number them if that would mix them up or reorder them."""
    paths = [Path("/", file.name) for file in files]
    root = commonpath(path.parent for path in paths)
    names = []
    for path in paths:
        stem = path.name[: len(plain_name(path).stem)]
        name = "-".join([*path.parent.relative_to(root).parts, stem])
        names.append(re.sub(r"[^\w.=+-]", "", name)[-100:].lstrip("._-") or "documents")
    is_ordered = all(f"{a}." < f"{b}." and a.lower() != b.lower() for a, b in pairwise(names))
    return names if is_ordered else [f"{index:05}-{name}" for index, name in enumerate(names)]
