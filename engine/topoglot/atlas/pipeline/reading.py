"""The sub-plan from a crawl's files to clean, tokenised parts."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from topoglot.atlas.pipeline import reading_tasks
from topoglot.atlas.pipeline.parts import (
    Part,
    count_documents,
)
from topoglot.atlas.pipeline.reading_tasks import ReadingRules
from topoglot.errors import InputError
from topoglot.planning import File, Needs, Plan, Ref
from topoglot.text.cleaning.settings import DETECT
from topoglot.text.files import COMPRESSION_SUFFIXES, language_of

# These sizes are in bytes of text, as `_text_bytes` estimates them.
_PART_BYTES = 8 << 20  # Smaller files are read together by one task.
_SPLIT_BYTES = 64 << 20  # A larger file is spread over several tasks.
_SAMPLE_BYTES = 256 << 20
_SAMPLE_FILES = 100

_READ_BYTES_PER_S = 4e7
_READ_MEMORY = 400 << 20
_FOREIGN_SHARE = 0.98  # With so much of one other language, the stated one is a mistake.


class CleanCrawl(NamedTuple):
    """What is left of a crawl after cleaning, and an account of what was dropped."""

    parts: list[Part]  # Empty parts are left out.
    dropped: dict[str, int]  # This counts the documents dropped for each reason.
    languages: dict[str, int]  # This counts the documents in each language, commonest first.
    boilerplate_lines: int

    def figures(self) -> dict[str, Any]:
        return {name: value for name, value in self._asdict().items() if name != "parts"}

    def foreign_language(self, wanted: str) -> str | None:
        """The language of nearly all the documents, if that is another."""
        code, count = next(iter(self.languages.items()), (wanted, 0))
        is_foreign = code != wanted and count >= _FOREIGN_SHARE * sum(self.languages.values())
        return code if is_foreign and count > count_documents(self.parts) else None

    def why_empty(self) -> str:
        counts = ", ".join(f"{count:,} {reason}" for reason, count in self.dropped.items())
        if self.dropped.keys() <= {"empty"}:
            return "no document has any words"
        return f"no document is left after cleaning (dropped: {counts})"

    def check_usable(self, wanted: str, name: str) -> None:
        if found := self.foreign_language(wanted):
            fix = f"give --lang {found}, or --keep other-languages"
            raise InputError(f"the documents are in the language {found}, not {wanted}", fix, name)
        if not self.parts:
            raise InputError(self.why_empty(), "give files of text", name)


def plan_language(plan: Plan, files: list[File], rules: ReadingRules) -> ReadingRules:
    """Return `rules` with the language detected, unless the user has named it."""
    tokenizer, cleaning = rules.tokenizer, rules.cleaning
    if rules.reading.column != "form":
        cleaning = replace(cleaning, other_languages=False)
    if tokenizer.language == DETECT:
        count = min(len(files), _SAMPLE_FILES, _SAMPLE_BYTES // max(map(_text_bytes, files)) + 1)
        sample = [files[len(files) * index // count] for index in range(count)]
        needs = Needs(seconds=0.1)
        detected = plan.add(
            reading_tasks.detect_language, needs, files=sample, reading=rules.reading
        )
        plan.expect(sum(map(_text_bytes, files)) / 5e6)
        language = plan.summary(detected)["language"]
        tokenizer = replace(
            tokenizer, language=language or language_of(Path(files[0].name)) or "en"
        )
        cleaning = replace(cleaning, other_languages=cleaning.other_languages and bool(language))
    return replace(rules, tokenizer=tokenizer, cleaning=cleaning)


def plan_reading(
    plan: Plan, files: list[File], rules: ReadingRules, old: Sequence[Part] = ()
) -> CleanCrawl:
    """Read and clean the files. Documents that repeat those of the `old` parts are dropped."""
    tokenized = rules.reading.tokenized or rules.tokenizer.pretokenized
    rules = replace(rules, reading=replace(rules.reading, tokenized=tokenized))
    dropped: Counter[str] = Counter()
    languages: Counter[str] = Counter()
    drafts: list[tuple[Ref, int]] = []
    plan.expect(sum(map(_text_bytes, files)) / 5e6)
    readers = _plan_readers(plan, files, rules, dropped)
    for reader, summary in zip(readers, plan.summaries(readers), strict=True):
        dropped.update(summary["dropped"])
        languages.update(summary["languages"])
        drafts += [(reader / str(index), words) for index, words in enumerate(summary["words"])]
    dropped["other language"] = languages.total() - languages[rules.tokenizer.language]
    if not drafts:
        return CleanCrawl([], dict(+dropped), {}, 0)

    n_words = sum(words for _, words in drafts)
    verdicts = plan.add(
        reading_tasks.find_repeats,
        Needs(seconds=n_words / 5e7, memory_bytes=_READ_MEMORY + n_words),
        old=[part.folder for part in old],
        drafts=[draft for draft, _ in drafts],
        settings=rules.cleaning,
    )
    refs = [
        plan.add(
            reading_tasks.finish_part,
            Needs(seconds=words / 5e7, memory_bytes=20 * words),
            draft=draft,
            verdict=verdicts / str(index),
        )
        for index, (draft, words) in enumerate(drafts)
    ]
    repeats, *sizes = plan.summaries([verdicts, *refs])
    dropped.update(repeats["dropped"])
    parts = [Part(ref, **size) for ref, size in zip(refs, sizes, strict=True) if size["documents"]]
    commonest = dict(languages.most_common())
    return CleanCrawl(parts, dict(+dropped), commonest, repeats["boilerplate_lines"])


def _plan_readers(
    plan: Plan, files: list[File], rules: ReadingRules, dropped: Counter[str]
) -> list[Ref]:
    """The tasks that write drafts, in input order. Adds what splitting drops to `dropped`."""
    firsts = []
    for group in _grouped(files):
        size = sum(map(_text_bytes, group))
        if _text_bytes(group[0]) > _SPLIT_BYTES:
            needs = Needs(seconds=size / _READ_BYTES_PER_S / 4)
            ref = plan.add(reading_tasks.split_file, needs, file=group[0], reading=rules.reading)
            firsts.append((ref, True))
        else:
            needs = Needs(
                seconds=size / _READ_BYTES_PER_S, memory_bytes=min(20 * size, _READ_MEMORY)
            )
            firsts.append(
                (plan.add(reading_tasks.read_files, needs, files=group, rules=rules), False)
            )
    readers = []
    for ref, is_split in firsts:
        if not is_split:
            readers.append(ref)
            continue
        summary = plan.summary(ref)
        dropped.update(summary["dropped"])
        pieces = (ref / reading_tasks.piece_name(index) for index in range(summary["pieces"]))
        needs = Needs(memory_bytes=_READ_MEMORY)
        readers += [plan.add(reading_tasks.read_piece, needs, piece=p, rules=rules) for p in pieces]
    return readers


def _text_bytes(file: File) -> int:
    compressed = Path(file.name).suffix.lower() in (*COMPRESSION_SUFFIXES, ".parquet")
    return 1 + file.size * (4 if compressed else 1)


def _grouped(files: list[File]) -> Iterator[list[File]]:
    """Group small files to be read by one task. A file that is to be split stands alone."""
    group: list[File] = []
    size = 0
    for file in files:
        if group and (size >= _PART_BYTES or _text_bytes(file) > _SPLIT_BYTES):
            yield group
            group, size = [], 0
        group.append(file)
        size += _text_bytes(file)
    if group:
        yield group
