"""Cut the input into batches, translate each, and join the translations."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import orjson

from topoglot.adapt.settings import OutputSettings, TranslationSettings
from topoglot.adapt.windows import size_of
from topoglot.planning import Summary, TaskContext, task
from topoglot.planning.inputs import File, Ref, Source
from topoglot.runtime import checkpoint
from topoglot.translate import streams
from topoglot.translate.formats.reading import document_format, has_structure
from topoglot.translate.settings import DocumentFormat, DocumentSettings
from topoglot_tasks.reuse import keeping_the_last

if TYPE_CHECKING:
    from topoglot.translate.window_translator import WindowTranslator

OUTPUT_FILE = "translation.txt"
_TRANSLATED_FILE = "translated.jsonl"

_Located = tuple[tuple[Source, Path], ...]


def batch_file(index: int) -> str:
    return f"batch-{index}.jsonl"


@task()
def split_input(
    ctx: TaskContext, *, files: list[File], format_: DocumentFormat, size: int, draft: File | None
) -> Summary:
    sizes: list[int] = []
    lines = documents = 0
    named = [(ctx.path(file), file.name) for file in files]
    for window in streams.read_windows(named, format_, size, ctx.path(draft) if draft else None):
        checkpoint()
        if not sizes or sizes[-1] >= size // 2:
            sizes.append(0)
        with (ctx.out / batch_file(len(sizes) - 1)).open("ab") as batch:
            batch.write(orjson.dumps(window, option=orjson.OPT_APPEND_NEWLINE))
        sizes[-1] += size_of(window.lines)
        lines += len(window.lines)
        documents += window.first_line == 0
    return {"documents": documents, "lines": lines, "batches": len(sizes), "characters": sum(sizes)}


@task(queue="decode")
def translate_batch(
    ctx: TaskContext,
    *,
    inputs: dict[str, list[Source]],
    batch: Ref,
    settings: TranslationSettings,
) -> Summary:
    with ctx.path(batch).open("rb") as lines:
        windows = [streams.Window(**orjson.loads(line)) for line in lines]
    located = [(kind, tuple((s, ctx.path(s)) for s in group)) for kind, group in inputs.items()]
    translated = _load(settings, *located).translate_windows(windows)
    (ctx.out / _TRANSLATED_FILE).write_bytes(b"".join(map(streams.to_json_line, translated)))
    return {"lines": sum(len(window.lines) for window in windows)}


@keeping_the_last
def _load(settings: TranslationSettings, *inputs: tuple[str, _Located]) -> "WindowTranslator":
    from topoglot.translate import loading

    sources = {
        kind: [loading.Source(s.key if isinstance(s, Ref) else s.name, path) for s, path in group]
        for kind, group in inputs
    }
    return loading.load_translation(loading.PathLoader(), settings, **sources)


@task()
def join_batches(
    ctx: TaskContext,
    *,
    batches: list[Ref],
    files: list[File],
    output: OutputSettings,
    reading: DocumentSettings,
) -> Summary:
    flags = Counter[str]()

    def read() -> Iterator[streams.Translated]:
        for batch in batches:
            lines = ctx.path(batch / _TRANSLATED_FILE).read_bytes().splitlines()
            translated = list(map(streams.from_json_line, lines))
            flags.update(streams.count_flags(translated))
            yield from translated

    structured = (f for f in files if has_structure(document_format(f.name, reading.format)))
    named = [(ctx.path(file), file.name) for file in structured]
    originals = streams.structured_documents(named, reading.format)
    with (ctx.out / OUTPUT_FILE).open("wb") as file:
        for piece in streams.render(read(), output, reading.checks, originals):
            checkpoint()
            file.write(piece)
        return {"bytes": file.tell(), "flags": dict(flags)}
