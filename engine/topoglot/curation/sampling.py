"""Drawing a mix of labelled rows, by the weights of their domains, to a number of words.

Each row gets a pseudo-random key from its text and the seed, and each domain gives its rows in the
order of their keys. The sample therefore does not depend on how the rows are spread over files.
"""

from array import array
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import xxhash

from topoglot import runtime
from topoglot.curation import shards
from topoglot.curation.labelling import DOMAIN, DOMAIN_NAME, FLUENCY
from topoglot.curation.settings import SampleSettings
from topoglot.curation.shards import InputShard
from topoglot.curation.weights import OTHERS, Weight, quotas, read_weights, weights_by_domain
from topoglot.errors import InputError
from topoglot.kernels.batching import batched
from topoglot.planning import File, Needs, Plan, Ref, Result, Summary, TaskContext, task
from topoglot.text.documents import Document, ReadSettings
from topoglot.text.documents.dropped import DROPPED_FILE, DropLog, Dropped
from topoglot.text.documents.records import Record, as_text
from topoglot.text.documents.rows import LANGUAGE
from topoglot.text.documents.writing import ShardFormat
from topoglot.text.languages import UNSPACED_LANGUAGES, primary_code
from topoglot.text.tokenizer import Tokenizer

_REASONS = ("", "not sampled", "no weight", "no domain", "empty", "other language", "low fluency")
_INDEX = "index.bin"
_BYTES_PER_S = 5e7
_LEAST_SHARE = 0.99  # A domain that has less than this share of the words asked of it runs short.


def plan_sample(
    plan: Plan, labelled: list[File], weights: File | None, words: int, settings: SampleSettings
) -> Result:
    """Plan a folder with at most `words` of the rows. Without `weights`, all domains are equal."""
    given = [Weight(OTHERS, 1.0, None)]
    if weights:
        loaded = plan.summary(plan.add(load_weights, Needs(seconds=0.01), file=weights))
        given = [Weight(*each) for each in loaded["weights"]]
    groups = shards.input_shards(labelled, settings.reading)
    needs = [
        Needs(seconds=sum(i.size for i in group) / _BYTES_PER_S, memory_bytes=shards.TASK_MEMORY)
        for group in groups
    ]
    filters = replace(settings, to="jsonl", fill=False)  # Another mix reuses the indexes.
    indexes = [
        plan.add(index_rows, need, inputs=group, settings=filters)
        for group, need in zip(groups, needs, strict=True)
    ]
    indexed = plan.summaries(indexes)
    names = {id_: name for summary in indexed for id_, name in summary["names"]}
    names = dict(sorted(names.items(), key=lambda item: (len(item[0]), item[0])))
    shares = weights_by_domain(given, names, weights.name if weights else "")
    found = shards.added_up(indexed, "words")
    available = [found.get(id_, 0) for id_ in names]
    wanted = quotas(list(shares.values()), available, words, settings.fill)
    budgets = {id_: quota for id_, quota in zip(names, wanted, strict=True) if shares[id_]}
    chosen = plan.add(choose_rows, indexes=[ref / _INDEX for ref in indexes], budgets=budgets)
    writers = [
        plan.add(
            write_sample,
            need,
            inputs=group,
            reasons=chosen / str(index),
            reading=settings.reading,
            to=settings.to,
        )
        for index, (group, need) in enumerate(zip(groups, needs, strict=True))
    ]
    taken, *done = plan.summaries([chosen, *writers])
    domains = [
        {"id": int(id_) if id_.isdecimal() else id_, "name": names[id_], "weight": shares[id_]}
        | {"available": has, "wanted": quota, "short": has < _LEAST_SHARE * quota}
        | taken.get(id_, {"documents": 0, "words": 0})
        for id_, has, quota in zip(names, available, wanted, strict=True)
    ]
    summary: Summary = {key: sum(d[key] for d in taken.values()) for key in ("documents", "words")}
    summary |= {"domains": domains, "dropped": shards.added_up(done, "dropped")}
    lists = [ref / DROPPED_FILE for ref in writers]
    return Result(shards.plan_corpus(plan, writers, lists, settings.to), summary)


def describe_shortfall(summary: Summary) -> str | None:
    """Say which domains of a sample had fewer words than their weights asked for, if any did."""
    short = [
        f"{domain['id']} has {domain['available']:,} of {domain['wanted']:,}"
        for domain in summary["domains"]
        if domain["short"]
    ]
    return f"Some domains have too few words: {'; '.join(short)}." if short else None


@task()
def load_weights(ctx: TaskContext, *, file: File) -> Summary:
    return {"weights": [list(weight) for weight in read_weights(ctx.path(file))]}


@task()
def index_rows(ctx: TaskContext, *, inputs: list[InputShard], settings: SampleSettings) -> Summary:
    """Write each row's key, words and domain, and the reason if a filter rules it out."""
    from topoglot.curation.drawing import RowIndex

    keys, sizes, numbers, reasons = array("Q"), array("q"), array("i"), array("B")
    domains: dict[str, int] = {}
    names: dict[str, str | None] = {}
    words: Counter[str] = Counter()
    languages = {primary_code(code.strip()) for code in (settings.lang or "").split(",") if code}
    for shard, document, row in shards.read_rows(ctx, inputs, settings.reading, Counter()):
        runtime.checkpoint()
        if DOMAIN not in row:  # A spreadsheet's headings may have capitals or spaces.
            row = {name.strip().lower(): value for name, value in row.items()}
        _check_labelled(row, document, shard, settings)
        domain, size = _domain_of(row), _count_words(document.text, row)
        reason = "no domain" if not domain else "empty" if not size else ""
        reason = reason or _objection(row, languages, settings.min_fluency)
        if domain:
            names.setdefault(domain, as_text(row.get(DOMAIN_NAME)))
            words[domain] += 0 if reason else size
        keys.append(xxhash.xxh3_64_intdigest(document.text.encode(), settings.seed))
        sizes.append(size)
        numbers.append(domains.setdefault(domain, len(domains)))
        reasons.append(_REASONS.index(reason))
    RowIndex.of(keys, sizes, numbers, reasons, list(domains)).save(ctx.out / _INDEX)
    return {"names": list(names.items()), "words": dict(words)}


@task()
def choose_rows(ctx: TaskContext, *, indexes: list[Ref], budgets: dict[str, int]) -> Summary:
    """For each index, write a byte per row: 0 if it is chosen, or else the reason why not."""
    from topoglot.curation.drawing import RowIndex, draw

    paths = [ctx.path(index) for index in indexes]
    taken = {domain: {"documents": 0, "words": 0} for domain in budgets}
    for number, (index, chosen) in enumerate(draw(lambda: map(RowIndex.load, paths), budgets)):
        reasons = index.reasons.copy()
        reasons[(index.reasons == 0) & ~chosen] = _REASONS.index("not sampled")
        for position, domain in enumerate(index.names):
            own = index.domains == position
            if domain in budgets:
                taken[domain]["documents"] += int((own & chosen).sum())
                taken[domain]["words"] += int(index.words[own & chosen].sum())
            else:
                reasons[own & (index.reasons == 0)] = _REASONS.index("no weight")
        (ctx.out / str(number)).write_bytes(reasons.tobytes())
    return dict(taken)


@task()
def write_sample(
    ctx: TaskContext,
    *,
    inputs: list[InputShard],
    reasons: Ref,
    reading: ReadSettings,
    to: ShardFormat,
) -> Summary:
    def chosen(dropped: DropLog) -> Iterator[tuple[InputShard, Document, Record]]:
        rows = shards.read_rows(ctx, inputs, reading, dropped)
        for row, reason in zip(rows, ctx.path(reasons).read_bytes(), strict=True):
            runtime.checkpoint()
            if reason:
                dropped.add(Dropped(row[1].id, _REASONS[reason], row[1].url))
            else:
                yield row

    writer = shards.writer_for(ctx, inputs, reading, to)
    with DropLog.writing(ctx.out) as dropped:
        rows = chosen(dropped)
        for batch in batched(rows, lambda r: shards.row_size(r[1].text), shards.BATCH_CHARACTERS):
            writer.append(writer.encode((shard.output, row) for shard, _, row in batch))
    return shards.finished(writer) | {"dropped": dict(dropped)}


def _domain_of(row: Record) -> str:
    """Return the id of a row's domain as text. pandas turns ids into floats where one is null."""
    return (as_text(row[DOMAIN]) or "").removesuffix(".0")


def _count_words(text: str, row: Record) -> int:
    """Count as `select` does, so a row in a language without spaces has as many as its tokens."""
    if (language := primary_code(str(row.get(LANGUAGE)))) not in UNSPACED_LANGUAGES:
        return len(text.split())
    from topoglot.atlas.selection import count_words

    return int(count_words([text], Tokenizer(language))[0])


def _objection(row: Record, languages: set[str], min_fluency: float | None) -> str:
    if languages and primary_code(str(row.get(LANGUAGE))) not in languages:
        return "other language"
    return "low fluency" if min_fluency is not None and float(row[FLUENCY]) < min_fluency else ""


def _check_labelled(
    row: Record, document: Document, shard: InputShard, settings: SampleSettings
) -> None:
    name = getattr(shard.source, "name", None)
    if DOMAIN not in row:
        cause = f"the document {document.id} has no field {DOMAIN!r}"
        raise InputError(cause, "give the result of `topoglot label`", name)
    if settings.min_fluency is not None:
        try:
            float(row[FLUENCY])
        except (KeyError, TypeError, ValueError):
            cause = f"the document {document.id} has no {FLUENCY}"
            fix = "label it without --no-fluency, or leave out --min-fluency"
            if value := row.get(FLUENCY):
                cause = f"the document {document.id} has the {FLUENCY} {str(value)[:40]!r}"
                fix = "write it as a number such as -0.25"
            raise InputError(cause, fix, name) from None
