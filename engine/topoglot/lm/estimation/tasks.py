"""Tasks for the steps of `topoglot.lm.estimation`. They exchange data only through the store."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from topoglot import runtime
from topoglot.lm.settings import LmSettings
from topoglot.planning import Ref, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from topoglot.lm.estimation.merge import Estimates
    from topoglot.text.corpus import Corpus


@dataclass(frozen=True)
class Estimated:
    """Where the parts of one model lie before the merge."""

    corpus: Ref
    outline: Ref
    reduced: Ref
    shards: tuple[Ref, ...] = ()


@task()
def partition_text(ctx: TaskContext, *, corpus: Ref, settings: LmSettings, shards: int) -> Summary:
    from topoglot.lm.estimation.partition import partition

    outline = partition(_corpus(ctx, corpus), settings, shards, ctx.out)
    return {"shards": shards, "split_words": outline.is_split.sum()}


@task()
def count_shard(ctx: TaskContext, *, outline: Ref, records: Ref, shard: int) -> Summary:
    from topoglot.lm.estimation import files, pipeline

    pipeline.count_shard(files.Outline.load(ctx.path(outline)), shard, ctx.path(records), ctx.out)
    return {"shard": shard}


@task()
def reduce_counts(ctx: TaskContext, *, outline: Ref, summaries: list[Ref]) -> Summary:
    from topoglot.lm.estimation.files import Outline
    from topoglot.lm.estimation.reduce import reduce

    return reduce(Outline.load(ctx.path(outline)), [ctx.path(ref) for ref in summaries], ctx.out)


@task()
def estimate_shard(
    ctx: TaskContext, *, outline: Ref, shard: int, totals: Ref, counted: Ref, reduced: Ref
) -> Summary:
    from topoglot.lm.estimation import files, pipeline

    inputs = ctx.path(totals), ctx.path(counted), ctx.path(reduced)
    pipeline.estimate_shard(files.Outline.load(ctx.path(outline)), shard, *inputs, ctx.out)
    return {"shard": shard}


@task()
def estimate_text(ctx: TaskContext, *, corpus: Ref, settings: LmSettings) -> Summary:
    """Every step up to the merge."""
    from topoglot.lm.estimation.pipeline import estimate

    return {"cells": estimate(_corpus(ctx, corpus), settings, ctx.out, ctx.scratch).cells_per_shard}


@task()
def merge_model(
    ctx: TaskContext,
    *,
    parts: list[Estimated],
    tokenizer: Tokenizer | Ref,
    name: str,
    compact: bool,
) -> Summary:
    """Write the first part's model, with the others as its components."""
    from topoglot.lm.estimation.files import Outline
    from topoglot.lm.estimation.merge import Estimates

    def open_part(part: Estimated) -> Estimates:
        outline, shards = Outline.load(ctx.path(part.outline)), [*map(ctx.path, part.shards)]
        return Estimates(_corpus(ctx, part.corpus), outline, ctx.path(part.reduced), shards)

    return _write(ctx, [open_part(part) for part in parts], tokenizer, name, compact)


@task()
def build_model(
    ctx: TaskContext,
    *,
    corpora: list[Ref],
    settings: LmSettings,
    tokenizer: Tokenizer | Ref,
    name: str,
    compact: bool = False,
) -> Summary:
    return write_models(
        ctx, [_corpus(ctx, ref) for ref in corpora], settings, tokenizer, name, compact
    )


def write_models(
    ctx: TaskContext,
    corpora: Sequence["Corpus"],
    settings: LmSettings,
    tokenizer: Tokenizer | Ref,
    name: str,
    compact: bool = False,
) -> Summary:
    """Every step, for the first corpus's model and, as its components, those of the others."""
    from topoglot.lm.estimation.pipeline import estimate_all

    with runtime.stage(0, 0.5):
        sources = estimate_all(corpora, settings, ctx.scratch)
    with runtime.stage(0.5, 1):
        return _write(ctx, sources, tokenizer, name, compact)


def _corpus(ctx: TaskContext, ref: Ref) -> "Corpus":
    from topoglot.text.corpus import Corpus

    return Corpus.load(ctx.path(ref))


def _write(
    ctx: TaskContext,
    sources: list["Estimates"],
    tokenizer: Tokenizer | Ref,
    name: str,
    compact: bool,
) -> Summary:
    from topoglot.lm.formats import read_tokenizer, write_ngrams

    if isinstance(tokenizer, Ref):
        tokenizer = read_tokenizer(ctx.path(tokenizer))
    model, *components = sources
    write_ngrams(ctx.out / name, model, tokenizer, ctx.scratch, components, compact=compact)
    summary: Summary = {"counts": model.counts, "discounts": model.discounts}
    if components:
        summary["component_counts"] = [part.counts for part in (*components, model)]
    return summary
