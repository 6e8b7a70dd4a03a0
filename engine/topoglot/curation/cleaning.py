"""From a crawl to its clean documents, in their own case and layout."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import compress
from pathlib import Path
from typing import NamedTuple

from topoglot import runtime
from topoglot.atlas.pipeline.reading import CleanCrawl, plan_language, plan_verdicts
from topoglot.atlas.pipeline.reading_tasks import ROWS_FILE, ReadingRules
from topoglot.curation import shards
from topoglot.curation.settings import CleanCrawlSettings
from topoglot.kernels.batching import batched
from topoglot.planning import File, Needs, Plan, Ref, Result, Summary, TaskContext, task
from topoglot.text.documents.pieces import open_spool
from topoglot.text.documents.records import Record, parse_json
from topoglot.text.documents.rows import LANGUAGE
from topoglot.text.documents.writing import ShardFormat, ShardWriter
from topoglot.text.files import DOCUMENTS_FOLDER


class CleanShards(NamedTuple):
    writers: list[Ref]
    account: CleanCrawl
    schemas: list[str]  # These are the schemas of the Parquet files in the crawl.


def plan_clean(plan: Plan, crawl: list[File], settings: CleanCrawlSettings) -> Result:
    """Plan a folder of the documents that cleaning leaves of `crawl`, and of those it drops."""
    cleaning = settings.cleaning
    if settings.split:
        cleaning = replace(cleaning, other_languages=False)
    rules = ReadingRules(tokenizer=settings.tokenizer, reading=settings.reading, cleaning=cleaning)
    rules = plan_language(plan, crawl, rules)
    writers, account, _ = plan_clean_shards(plan, crawl, rules, settings.to, settings.split)
    languages = shards.added_up(plan.summaries(writers), "languages")
    summary = {"documents": sum(languages.values()), "languages": languages}
    summary |= {"dropped": account.dropped, "boilerplate_lines": account.boilerplate_lines}
    return Result(shards.plan_corpus(plan, writers, account.dropped_lists, settings.to), summary)


def plan_clean_shards(
    plan: Plan, crawl: list[File], rules: ReadingRules, to: ShardFormat, split: bool = False
) -> CleanShards:
    """Plan a task for each draft of the crawl, which writes the rows that stay."""
    judged = plan_verdicts(plan, crawl, replace(rules, with_rows=True))
    found = (
        each for reader in plan.summaries(judged.readers) for each in reader.get("schemas", ())
    )
    schemas = list(dict.fromkeys(found))
    pairs = zip(judged.drafts, judged.repeats.verdicts, strict=True)
    writers = [
        plan.add(
            write_clean_rows,
            Needs(seconds=draft.words / 2e7, memory_bytes=shards.TASK_MEMORY),
            rows=draft.folder / ROWS_FILE,
            verdict=verdict,
            shard=f"{index:05}",
            to=to,
            split=split,
            schemas=schemas,
        )
        for index, (draft, verdict) in enumerate(pairs)
    ]
    return CleanShards(writers, judged.account(plan), schemas)


@task()
def write_clean_rows(
    ctx: TaskContext,
    *,
    rows: Ref,
    verdict: Ref,
    shard: str,
    to: ShardFormat,
    split: bool,
    schemas: list[str],
) -> Summary:
    writer = ShardWriter(ctx.out / DOCUMENTS_FOLDER, to, ctx.scratch, schemas)
    languages: Counter[str] = Counter()
    kept = _kept_rows(ctx.path(rows), ctx.path(verdict))
    for batch in batched(kept, lambda row: shards.row_size(row["text"]), shards.BATCH_CHARACTERS):
        runtime.checkpoint()
        languages.update(str(row[LANGUAGE]) for row in batch)
        names = (f"{shards.folder_name(r[LANGUAGE])}/{shard}" if split else shard for r in batch)
        writer.append(writer.encode(zip(names, batch, strict=True)))
    return shards.finished(writer) | {"languages": dict(languages)}


def _kept_rows(rows: Path, verdict_file: Path) -> Iterator[Record]:
    """Yield the rows of a draft that its verdict keeps, without their boilerplate."""
    from topoglot.text.cleaning.repeats import KEPT, Verdict

    verdict, start = Verdict.load(verdict_file), 0
    with open_spool(rows, "rb") as file:
        for row, reason in zip(map(parse_json, file), verdict.reasons.tolist(), strict=True):
            own = verdict.lines[start : (start := start + row["text"].count("\n") + 1)]
            if reason == KEPT:
                yield (
                    row if own.all() else row | {"text": _without_lines(row["text"], own.tolist())}
                )


def _without_lines(text: str, is_own: list[bool]) -> str:
    """Remove the lines that are not the document's own, and the blank lines that follow them.

    A repeated line without letters, such as a closing brace or a cell of a table, is part of the
    layout and stays.
    """
    lines, stays = text.split("\n"), []
    follows_gap, follows_blank = False, True
    for line, own in zip(lines, is_own, strict=True):
        if line.strip():
            stays.append(own or not any(map(str.isalpha, line)))
            follows_gap, follows_blank = not stays[-1], follows_blank and not stays[-1]
        else:
            stays.append(not (follows_gap and follows_blank))
            follows_blank = True
    kept = "\n".join(compress(lines, stays))
    return kept.rstrip() if follows_gap else kept
