"""Reading, cleaning and tokenising the crawl's files into parts."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from topoglot import runtime
from topoglot.atlas import layout
from topoglot.text.cleaning.settings import CleanSettings
from topoglot.text.documents import Document, ReadSettings, read_documents
from topoglot.text.documents.reading import extracted, read_raw
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.inputs import File, Ref
from topoglot_tasks.task import Summary, TaskContext, task

WORD_COUNTS = layout.PART_WORDS

_SAMPLE_DOCUMENTS = 1000
_SAMPLE_CHARACTERS = 16 << 20


@dataclass(frozen=True)
class Part:
    """Some documents: a folder laid out as a part of an atlas."""

    folder: Ref
    documents: int
    words: int


@dataclass(frozen=True, kw_only=True)
class Intake:
    """All that decides what becomes of a file."""

    tokenizer: Tokenizer
    reading: ReadSettings
    cleaning: CleanSettings
    barred_hosts: tuple[str, ...] = ()


def piece_name(index: int) -> str:
    return f"{index:05}.zst"


@task()
def detect_language(ctx: TaskContext, *, files: list[File], reading: ReadSettings) -> Summary:
    """The commonest language among the files' first documents; none if that is in doubt."""
    from topoglot.text.cleaning.language import identify

    found: Counter[str | None] = Counter()
    for file in files:
        documents, size = read_documents(ctx.path(file), file.name, reading, Counter()), 0
        for document in islice(documents, _SAMPLE_DOCUMENTS // len(files)):
            found[identify(document.text, "en")] += min(len(document.text), 1000)
            if (size := size + len(document.text)) > _SAMPLE_CHARACTERS // len(files):
                break
    total, unknown = found.total(), found.pop(None, 0)
    code, count = found.most_common(1)[0] if found else (None, 0)
    return {"language": code if count > 0.4 * total or unknown < 0.2 * total else None}


@task()
def split_file(ctx: TaskContext, *, file: File, reading: ReadSettings) -> Summary:
    """Cut a large file into pieces for other tasks. A compressed file can only be read in order."""
    from topoglot.text.documents.pieces import in_pieces, write_piece

    dropped: Counter[str] = Counter()
    count = 0
    for piece in in_pieces(read_raw(ctx.path(file), file.name, reading, dropped)):
        write_piece(ctx.out / piece_name(count), piece)
        count += 1
        runtime.checkpoint()
    return {"pieces": count, "dropped": dict(dropped)}


@task()
def read_files(ctx: TaskContext, *, files: list[File], intake: Intake) -> Summary:
    dropped: Counter[str] = Counter()
    documents = (
        document
        for file in files
        for document in read_raw(ctx.path(file), file.name, intake.reading, dropped)
    )
    return _write_drafts(ctx, documents, intake, dropped)


@task()
def read_piece(ctx: TaskContext, *, piece: Ref, intake: Intake) -> Summary:
    from topoglot.text.documents import pieces

    return _write_drafts(ctx, pieces.read_piece(ctx.path(piece)), intake, Counter())


def _write_drafts(
    ctx: TaskContext, documents: Iterable[Document], intake: Intake, dropped: Counter[str]
) -> Summary:
    """The drafts are folders named by number. There are several if the files expand a lot."""
    from topoglot.atlas.parts import write_draft
    from topoglot.atlas.sources import is_on
    from topoglot.text.documents.pieces import in_pieces

    hosts = frozenset(intake.barred_hosts)

    def allowed() -> Iterator[Document]:
        for document in documents:
            runtime.checkpoint()
            if is_on(document.url, hosts):
                dropped["removed host"] += 1
            else:
                yield document

    languages: Counter[str] = Counter()
    sizes = [
        write_draft(ctx.out / str(index), piece, intake.tokenizer, intake.cleaning, languages)
        for index, piece in enumerate(in_pieces(extracted(allowed(), dropped)))
    ]
    words = [size.words for size in sizes]
    return {"words": words, "languages": dict(languages), "dropped": dict(dropped)}


@task()
def find_repeats(
    ctx: TaskContext, *, old: list[Ref], drafts: list[Ref], settings: CleanSettings
) -> Summary:
    """Write a verdict on each draft, named by its position. The parts in `old` come first."""
    from topoglot.text.cleaning.repeats import judge

    folders = [ctx.path(draft) for draft in drafts]
    prints = [ctx.path(part / layout.PART_FINGERPRINTS) for part in old]
    prints += [folder / layout.PART_FINGERPRINTS for folder in folders]
    dropped: Counter[str] = Counter()
    verdicts = judge(prints, folders, settings)
    for index, verdict in enumerate(verdicts):
        verdict.save(ctx.out / str(index))
        dropped.update(verdict.dropped())
    lines = sum(int((~verdict.lines).sum()) for verdict in verdicts)
    return {"dropped": dict(dropped), "boilerplate_lines": lines}


@task()
def finish_part(ctx: TaskContext, *, draft: Ref, verdict: Ref) -> Summary:
    from topoglot.atlas.parts import finish_draft
    from topoglot.text.cleaning.repeats import Verdict

    return finish_draft(ctx.path(draft), Verdict.load(ctx.path(verdict)), ctx.out)._asdict()
