"""The sub-plan from a crawl's files to clean, tokenised parts."""

from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path
from typing import Any, NamedTuple

from topoglot.atlas.pipeline import reading_tasks
from topoglot.atlas.pipeline.parts import (
    Part,
    count_documents,
)
from topoglot.atlas.pipeline.reading_ids import plan_used_names
from topoglot.atlas.pipeline.reading_tasks import ReadingRules
from topoglot.atlas.pipeline.repeats import Repeats, plan_repeats
from topoglot.errors import InputError
from topoglot.planning import File, Model, Needs, Plan, Ref
from topoglot.text.cleaning.settings import DETECT
from topoglot.text.documents.dropped import DROPPED_FILE, listed_counts
from topoglot.text.files import COMPRESSION_SUFFIXES, language_of

# These sizes are in bytes of text, as `text_bytes` estimates them.
_PART_BYTES = 8 << 20  # Smaller files are read together by one task.
_SPLIT_BYTES = 64 << 20  # A larger file is spread over several tasks.
_SAMPLE_BYTES = 256 << 20
_SAMPLE_FILES = 100
_DOUBTFUL_BYTES = 2 << 20  # So much text is likely to have a document whose language is in doubt.

_READ_BYTES_PER_S = 4e7
_READ_MEMORY = 400 << 20
_FOREIGN_SHARE = 0.98  # With so much of one other language, the stated one is a mistake.


class CleanCrawl(NamedTuple):
    """What is left of a crawl after cleaning, and an account of what was dropped."""

    parts: list[Part]  # Empty parts are left out.
    dropped: dict[str, int]  # This counts the documents dropped for each reason.
    languages: dict[str, int]  # This counts the documents in each language, commonest first.
    boilerplate_lines: int
    dropped_lists: tuple[Ref, ...] = ()  # These files name the dropped documents.
    barred_hosts: frozenset[str] = frozenset()  # The crawl had documents on these barred hosts.

    def figures(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("dropped", "languages", "boilerplate_lines")}

    def atlas_files(self, plan: Plan, unchanged: Model | None = None) -> dict[str, Ref]:
        """Return the file in which an atlas names the dropped documents, by its name.

        A version with just the documents of the atlas `unchanged` keeps that one's file.
        """
        if unchanged:
            return {
                DROPPED_FILE: plan.add(reading_tasks.keep_dropped, base=unchanged) / DROPPED_FILE
            }
        return {DROPPED_FILE: plan_dropped(plan, self.dropped_lists, public=True)}

    def foreign_language(self, wanted: str) -> str | None:
        """The language of nearly all the documents, if that is another."""
        code, count = next(iter(self.languages.items()), (wanted, 0))
        is_foreign = code != wanted and count >= _FOREIGN_SHARE * sum(self.languages.values())
        return code if is_foreign and count > count_documents(self.parts) else None

    def why_empty(self) -> str:
        if self.dropped.keys() <= {"empty"}:
            return "no document has any words"
        return f"no document is left after cleaning (dropped: {listed_counts(self.dropped)})"

    def check_usable(self, wanted: str, name: str) -> None:
        if found := self.foreign_language(wanted):
            fix = f"give --lang {found}, or --keep other-languages"
            raise InputError(f"the documents are in the language {found}, not {wanted}", fix, name)
        if not self.parts:
            raise InputError(self.why_empty(), "give files of text", name)


class JudgedCrawl(NamedTuple):
    """The drafts of a crawl, each with the verdict on what it keeps."""

    drafts: list[Part]
    repeats: Repeats
    readers: list[Ref]  # These are all the tasks that read, in input order.

    def account(self, plan: Plan, parts: Sequence[Part] = ()) -> CleanCrawl:
        """Wait for the verdicts, and add up what was dropped."""
        dropped: Counter[str] = Counter()
        languages: Counter[str] = Counter()
        hosts: set[str] = set()
        tasks, lines, lists = [*self.readers, *self.repeats.judges], 0, []
        for ref, summary in zip(tasks, plan.summaries(tasks), strict=True):
            dropped.update(summary["dropped"])
            languages.update(summary.get("languages", {}))
            hosts.update(summary.get("barred_hosts", ()))
            lines += summary.get("boilerplate_lines", 0)
            lists += [ref / DROPPED_FILE] if summary["dropped"] else []
        commonest = dict(languages.most_common())
        return CleanCrawl(
            list(parts), dict(dropped), commonest, lines, tuple(lists), frozenset(hosts)
        )


def plan_language(plan: Plan, files: list[File], rules: ReadingRules) -> ReadingRules:
    """Return `rules` with the language detected, unless the user has named it."""
    tokenizer, cleaning = rules.tokenizer, rules.cleaning
    if rules.reading.column != "form":
        cleaning = replace(cleaning, other_languages=False)
    if tokenizer.language == DETECT:
        sample = _sampled_by_size(files)
        detected = plan.add(
            reading_tasks.detect_language,
            Needs(seconds=0.1),
            files=list(sample),
            weights=list(sample.values()),
            reading=rules.reading,
        )
        plan.expect(sum(map(text_bytes, files)) / 5e6)
        language = plan.summary(detected)["language"]
        tokenizer = replace(
            tokenizer, language=language or language_of(Path(files[0].name)) or "en"
        )
        cleaning = replace(cleaning, other_languages=cleaning.other_languages and bool(language))
    return replace(rules, tokenizer=tokenizer, cleaning=cleaning)


def prepare_reading(plan: Plan, files: list[File]) -> None:
    """Let a spare core load what the first document of doubtful language would wait for."""
    if plan.cores > 1 and sum(map(text_bytes, files)) > _DOUBTFUL_BYTES:
        digests = [file.digest for file in files]
        plan.add(reading_tasks.load_identifier, Needs(seconds=0.4), digests=digests)


def plan_reading(
    plan: Plan, files: list[File], rules: ReadingRules, old: Sequence[Part] = ()
) -> CleanCrawl:
    """Read and clean the files. Documents that repeat those of the `old` parts are dropped."""
    judged = plan_verdicts(plan, files, rules, old)
    refs = [
        plan.add(
            reading_tasks.finish_part,
            Needs(seconds=draft.words / 5e7, memory_bytes=20 * draft.words),
            draft=draft.folder,
            verdict=verdict,
        )
        for draft, verdict in zip(judged.drafts, judged.repeats.verdicts, strict=True)
    ]
    sizes = zip(refs, plan.summaries(refs), strict=True)
    return judged.account(plan, [Part(ref, **size) for ref, size in sizes if size["documents"]])


def plan_verdicts(
    plan: Plan, files: list[File], rules: ReadingRules, old: Sequence[Part] = ()
) -> JudgedCrawl:
    """Read the files into drafts, and plan the search for what they repeat."""
    tokenized = rules.reading.tokenized or rules.tokenizer.pretokenized
    rules = replace(rules, reading=replace(rules.reading, tokenized=tokenized))
    plan.expect(sum(map(text_bytes, files)) / 5e6)
    readers = _plan_readers(plan, files, rules, plan_used_names(plan, old, files))
    drafts = [
        Part(reader / str(index), documents, words)
        for reader, summary in zip(readers, plan.summaries(readers), strict=True)
        for index, (documents, words) in enumerate(summary.get("drafts", ()))
        if documents
    ]
    return JudgedCrawl(drafts, plan_repeats(plan, old, drafts, rules.cleaning), readers)


def plan_dropped(plan: Plan, lists: Sequence[Ref], *, public: bool) -> Ref:
    """Return the file that joins lists of dropped documents. An atlas's must be `public`."""
    needs = Needs(seconds=0.01 * len(lists))
    joined = plan.add(reading_tasks.list_dropped, needs, lists=list(lists), public=public)
    return joined / DROPPED_FILE


def _plan_readers(
    plan: Plan, files: list[File], rules: ReadingRules, names: list[Ref]
) -> list[Ref]:
    """Plan the tasks that split files and those that write drafts, in input order."""
    firsts = []
    for group in grouped_files(files):
        size = sum(map(text_bytes, group))
        if is_split := text_bytes(group[0]) > _SPLIT_BYTES:
            ref = plan.add(
                reading_tasks.split_file,
                Needs(seconds=size / _READ_BYTES_PER_S / 4),
                file=group[0],
                reading=rules.reading,
                with_rows=rules.with_rows,
                names=names,
            )
        else:
            memory = min(20 * size, _READ_MEMORY)
            needs = Needs(seconds=size / _READ_BYTES_PER_S, memory_bytes=memory)
            ref = plan.add(reading_tasks.read_files, needs, files=group, rules=rules, names=names)
        firsts.append((ref, is_split))
    readers, needs = [], Needs(memory_bytes=_READ_MEMORY)
    for ref, is_split in firsts:
        count = plan.summary(ref)["pieces"] if is_split else 0
        pieces = (ref / reading_tasks.piece_name(index) for index in range(count))
        readers.append(ref)
        readers += [plan.add(reading_tasks.read_piece, needs, piece=p, rules=rules) for p in pieces]
    return readers


def _sampled_by_size(files: list[File]) -> Counter[File]:
    """Count how often each file is met at evenly spaced places in the text of them all."""
    ends = list(accumulate(map(text_bytes, files)))
    count = min(_SAMPLE_FILES, _SAMPLE_BYTES // max(map(text_bytes, files)) + 1)
    return Counter(files[bisect(ends, ends[-1] * (at + 0.5) / count)] for at in range(count))


def text_bytes(file: File) -> int:
    """Estimate the size of a file once it is decompressed."""
    compressed = Path(file.name).suffix.lower() in (*COMPRESSION_SUFFIXES, ".parquet")
    return 1 + file.size * (4 if compressed else 1)


def grouped_files(files: list[File]) -> Iterator[list[File]]:
    """Group small files to be read by one task. A file that is to be split stands alone."""
    group: list[File] = []
    size = 0
    for file in files:
        if group and (size >= _PART_BYTES or text_bytes(file) > _SPLIT_BYTES):
            yield group
            group, size = [], 0
        group.append(file)
        size += text_bytes(file)
    if group:
        yield group
