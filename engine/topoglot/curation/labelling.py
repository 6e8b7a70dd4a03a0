"""Adding the domain, topic, language and fluency of an atlas to every row."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, NamedTuple

from topoglot import runtime
from topoglot.atlas import layout
from topoglot.atlas.bars import Bars
from topoglot.atlas.manifest import Manifest
from topoglot.atlas.pipeline.reading_tasks import ReadingRules
from topoglot.curation import shards
from topoglot.curation.cleaning import plan_clean_shards
from topoglot.curation.settings import LabelSettings
from topoglot.curation.shards import InputShard
from topoglot.kernels.batching import batched
from topoglot.planning import File, Model, Needs, Plan, Ref, Result, Summary, TaskContext, task
from topoglot.text.documents import Document, ReadSettings
from topoglot.text.documents.dropped import DROPPED_FILE, DropLog, Dropped
from topoglot.text.documents.records import Record
from topoglot.text.documents.rows import LANGUAGE, set_aside
from topoglot.text.documents.writing import Block
from topoglot.text.files import DOCUMENTS_FOLDER
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from topoglot.atlas.stored import StoredAtlas

DOMAIN, DOMAIN_NAME, TOPIC, FLUENCY = LABELS = ("domain", "domain_name", "topic", "fluency")
_BYTES_PER_S = 2e7
_CLEAN_SHARD_BYTES = 32 << 20


def plan_label(plan: Plan, atlas: Model, docs: list[File], settings: LabelSettings) -> Result:
    """Plan a folder of the rows of `docs`, each with its labels by `atlas`."""
    rule = plan.add(take_rule, Needs(seconds=0.2), atlas=atlas, fluency=not settings.no_fluency)
    described = plan.summary(rule)
    groups = shards.input_shards(docs, settings.reading)
    accounts, lists = [], []
    schemas: list[str] = []
    if settings.clean:
        tokenizer = Tokenizer.from_json(described["tokenizer"])
        cleaning = settings.cleaning
        if settings.split_languages:
            cleaning = replace(cleaning, other_languages=False)
        rules = ReadingRules(tokenizer=tokenizer, reading=settings.reading, cleaning=cleaning)
        cleaners, account, schemas = plan_clean_shards(plan, docs, rules, "jsonl")
        groups = [
            [InputShard(ref / DOCUMENTS_FOLDER / name, name.split(".")[0], _CLEAN_SHARD_BYTES)]
            for ref, summary in zip(cleaners, plan.summaries(cleaners), strict=True)
            for name in summary["shards"]
        ]
        accounts, lists = [account.figures()], list(account.dropped_lists)
        settings = replace(settings, reading=ReadSettings())
    writers = [
        plan.add(
            label_rows,
            Needs(
                seconds=sum(i.size for i in group) / _BYTES_PER_S, memory_bytes=shards.TASK_MEMORY
            ),
            rule=rule,
            inputs=group,
            settings=settings,
            schemas=schemas,
        )
        for group in groups
    ]
    done = plan.summaries(writers)
    lists += [ref / DROPPED_FILE for ref, own in zip(writers, done, strict=True) if own["dropped"]]
    counts = shards.added_up(done, "domains")
    domains = [
        each | {"documents": counts.get(str(each["id"]), 0)} for each in described["domains"]
    ]
    summary = {
        "documents": sum(counts.values()),
        "domains": domains,
        "without_domain": counts.get(str(None), 0),
        "languages": shards.added_up(done, "languages"),
        "dropped": shards.added_up([*accounts, *done], "dropped"),
    }
    return Result(shards.plan_corpus(plan, writers, lists, settings.to), summary)


@task()
def take_rule(ctx: TaskContext, *, atlas: Model, fluency: bool) -> Summary:
    """Take the few files of an atlas that labelling reads, so that workers fetch no others."""
    members = ctx.members(atlas)
    is_atlas = layout.MANIFEST in members  # If it is none, loading it gives the reason.
    manifest = Manifest.load(
        ctx.path(atlas, layout.MANIFEST).parent if is_atlas else ctx.path(atlas)
    )
    for name in members:
        if name in (layout.MANIFEST, layout.BARS) or (name.endswith(".bin") and "/" not in name):
            ctx.include(atlas, name, name)
    if fluency and layout.FLUENCY not in members:
        from topoglot.atlas.stored import StoredAtlas

        StoredAtlas(ctx.path(atlas), manifest).fluency.save(ctx.out / layout.FLUENCY)
    domains = [{"id": domain.id, "name": domain.name} for domain in manifest.clusters]
    return {"tokenizer": manifest.tokenizer.to_json(), "domains": domains}


class _Labelled(NamedTuple):
    blocks: list[Block]
    rows: list[Record]


@task()
def label_rows(
    ctx: TaskContext,
    *,
    rule: Ref,
    inputs: list[InputShard],
    settings: LabelSettings,
    schemas: list[str],
) -> Summary:
    from topoglot.atlas.stored import StoredAtlas

    atlas = StoredAtlas.load(ctx.path(rule))
    why_barred = Bars.load(atlas.path / layout.BARS).screen()
    writer = shards.writer_for(ctx, inputs, settings.reading, settings.to, schemas)
    folders = {domain.id: shards.folder_name(domain.id, domain.name) for domain in atlas.clusters}
    domains: Counter[str] = Counter()
    languages: Counter[str] = Counter()
    size, done = sum(shard.size for shard in inputs), 0

    def shard_of(source: InputShard, row: Record) -> str:
        path = [shards.folder_name(row[LANGUAGE])] if settings.split_languages else []
        path += [folders.get(row[DOMAIN], "none")] if settings.split else []
        return "/".join([*path, source.output])

    def label(batch: list[tuple[InputShard, Document, Record]]) -> _Labelled:
        sources, documents, rows = zip(*batch, strict=True)
        labelled = _labelled(atlas, [d.text for d in documents], rows, not settings.no_fluency)
        names = map(shard_of, sources, labelled)
        return _Labelled(writer.encode(zip(names, labelled, strict=True)), labelled)

    def keep(batch: _Labelled) -> None:
        nonlocal done
        writer.append(batch.blocks)
        domains.update(str(row[DOMAIN]) for row in batch.rows)
        languages.update(str(row[LANGUAGE]) for row in batch.rows)
        done += shards.BATCH_CHARACTERS
        runtime.checkpoint(min(done / size, 0.99))

    def is_allowed(document: Document) -> bool:
        if reason := why_barred(document.id, document.url):
            dropped.add(Dropped(document.id, reason))
        return not reason

    with DropLog.writing(ctx.out) as dropped:
        read = shards.read_rows(ctx, inputs, settings.reading, dropped)
        rows = (row for row in read if is_allowed(row[1]))
        batches = batched(rows, lambda row: shards.row_size(row[1].text), shards.BATCH_CHARACTERS)
        runtime.parallel_stream(label, batches, keep)
    counts = {"domains": domains, "languages": languages, "dropped": dropped}
    return shards.finished(writer) | {name: dict(found) for name, found in counts.items()}


def _labelled(
    atlas: "StoredAtlas", texts: list[str], rows: Sequence[Record], with_fluency: bool
) -> list[Record]:
    """Return the rows of the texts with their labels. A row's own language stands."""
    from topoglot.text.cleaning.language import language_code

    corpus = atlas.tokenizer.encode_documents(texts)
    labels, names = atlas.labels_of(corpus), {domain.id: domain.name for domain in atlas.clusters}
    domains = labels.domains.tolist()
    columns = {
        DOMAIN: [domain or None for domain in domains],
        DOMAIN_NAME: [names.get(domain) for domain in domains],
        TOPIC: [topic or None for topic in labels.topics.tolist()],
    }
    if with_fluency:
        columns[FLUENCY] = atlas.fluency.score(corpus).fluency.tolist()
    labelled = []
    for text, row, *values in zip(texts, rows, *columns.values(), strict=True):
        if row.keys() >= {DOMAIN, DOMAIN_NAME, TOPIC}:  # These are the labels of an earlier run.
            row = {name: value for name, value in row.items() if name not in LABELS}
        language = row.get(LANGUAGE) or language_code(text, atlas.tokenizer.language)
        added = dict(zip(columns, values, strict=True))
        labelled.append(set_aside(row, added) | {LANGUAGE: language} | added)
    return labelled
