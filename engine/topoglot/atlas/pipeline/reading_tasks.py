"""The tasks that read, clean and tokenise a crawl's files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice

from topoglot import runtime
from topoglot.atlas import layout
from topoglot.planning import File, Ref, Summary, TaskContext, task
from topoglot.text.cleaning.settings import CleanSettings
from topoglot.text.documents import Document, ReadSettings, read_documents
from topoglot.text.documents.reading import extracted, read_raw
from topoglot.text.tokenizer import Tokenizer

_SAMPLE_DOCUMENTS = 1000
_SAMPLE_CHARACTERS = 16 << 20


@dataclass(frozen=True, kw_only=True)
class ReadingRules:
    """Every setting that decides which documents and tokens a file gives."""

    tokenizer: Tokenizer
    reading: ReadSettings
    cleaning: CleanSettings
    barred_hosts: tuple[str, ...] = ()


def piece_name(index: int) -> str:
    return f"{index:05}.zst"


@task()
def detect_language(ctx: TaskContext, *, files: list[File], reading: ReadSettings) -> Summary:
    """Find the commonest language of the files' first documents, or None if it is in doubt."""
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
def read_files(ctx: TaskContext, *, files: list[File], rules: ReadingRules) -> Summary:
    dropped: Counter[str] = Counter()
    documents = (
        document
        for file in files
        for document in read_raw(ctx.path(file), file.name, rules.reading, dropped)
    )
    return _write_drafts(ctx, documents, rules, dropped)


@task()
def read_piece(ctx: TaskContext, *, piece: Ref, rules: ReadingRules) -> Summary:
    from topoglot.text.documents import pieces

    return _write_drafts(ctx, pieces.read_piece(ctx.path(piece)), rules, Counter())


def _write_drafts(
    ctx: TaskContext, documents: Iterable[Document], rules: ReadingRules, dropped: Counter[str]
) -> Summary:
    """Write the documents as drafts of parts, in folders named by number.

    A draft still holds duplicates and boilerplate, which only the whole crawl can reveal.
    """
    from topoglot.atlas.parts import write_draft
    from topoglot.atlas.sources import is_on
    from topoglot.text.documents.pieces import in_pieces

    hosts = frozenset(rules.barred_hosts)

    def allowed() -> Iterator[Document]:
        for document in documents:
            runtime.checkpoint()
            if is_on(document.url, hosts):
                dropped["removed host"] += 1
            else:
                yield document

    languages: Counter[str] = Counter()
    sizes = [
        write_draft(ctx.out / str(index), piece, rules.tokenizer, rules.cleaning, languages)
        for index, piece in enumerate(in_pieces(extracted(allowed(), dropped)))
    ]
    words = [size.words for size in sizes]
    return {"words": words, "languages": dict(languages), "dropped": dict(dropped)}


@task()
def find_repeats(
    ctx: TaskContext, *, old: list[Ref], drafts: list[Ref], settings: CleanSettings
) -> Summary:
    """Decide what each draft keeps, and write that verdict to a file named by its position.

    A document that repeats one in the `old` parts is dropped too.
    """
    from topoglot.text.cleaning.repeats import judge

    folders = [ctx.path(draft) for draft in drafts]
    fingerprints = [ctx.path(part / layout.PART_FINGERPRINTS) for part in old]
    fingerprints += [folder / layout.PART_FINGERPRINTS for folder in folders]
    dropped: Counter[str] = Counter()
    verdicts = judge(fingerprints, folders, settings)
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
