"""Estimating an atlas's language models from the text of its clusters."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from topoglot import runtime
from topoglot.atlas import layout
from topoglot.atlas.pipeline.domains import Domains
from topoglot.atlas.pipeline.parts import (
    Part,
    count_words,
    load_text,
)
from topoglot.atlas.settings import AtlasSettings
from topoglot.lm.estimation.plan import CorpusFile, is_one_task, needs_of_one_task, plan_mixture
from topoglot.lm.estimation.tasks import write_models
from topoglot.lm.filetypes import MODEL_FILE
from topoglot.lm.settings import LmSettings
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from topoglot.cluster.partition import Partition
    from topoglot.text.corpus import Corpus


def plan_models(plan: Plan, domains: Domains, settings: AtlasSettings) -> Ref:
    """Return the folder whose `MODEL_FILE` has a component per cluster and one for all text."""
    parts, clusters, n_words = domains.parts, domains.clusters, count_words(domains.parts)
    if is_one_task(plan, n_words, settings.lm):
        settings.lm.check_for_mixture()
        return plan.add(
            estimate_models,
            needs_of_one_task(2 * n_words, settings.lm),
            parts=parts,
            clusters=clusters,
            settings=replace(settings.lm, shards=None),
            tokenizer=settings.tokenizer,
        )
    needs = Needs(seconds=n_words / 3e7, memory_bytes=10 * n_words)
    texts = plan.add(gather_text, needs, parts=parts, clusters=clusters)
    sizes = {found["id"]: found["words"] for found in domains.summary["clusters"]}
    total, *own = (
        CorpusFile(artifact=texts, name=text_of(name), tokens=words)
        for name, words in ({"total": n_words} | sizes).items()
    )
    return plan_mixture(plan, own, total, settings.lm, settings.tokenizer)


def text_of(cluster: int | str) -> str:
    """The name of a cluster's file from `write_texts`."""
    return f"{cluster}.corpus"


def write_texts(
    parts: Sequence["Corpus"], partition: "Partition", folder: Path
) -> list[tuple[int | str, int]]:
    """Write all the text, then each cluster's, in one vocabulary. Returns their names and words."""
    from topoglot.text.corpus import Corpus

    total = Corpus.concatenate(parts)

    def write(name: int | str) -> tuple[int | str, int]:
        text = total if name == "total" else total.take_documents(partition.documents == name)
        text.save(folder / text_of(name))
        return name, len(text.tokens)

    names: list[int | str] = ["total", *partition.ids]
    return runtime.parallel_map(write, names)


@task()
def gather_text(ctx: TaskContext, *, parts: list[Part], clusters: Ref) -> Summary:
    from topoglot.cluster.partition import Partition

    partition = Partition.load(ctx.path(clusters / layout.PARTITION))
    return {"words": write_texts([load_text(ctx, part) for part in parts], partition, ctx.out)}


@task()
def estimate_models(
    ctx: TaskContext,
    *,
    parts: list[Part],
    clusters: Ref,
    settings: LmSettings,
    tokenizer: Tokenizer,
) -> Summary:
    """Do every step in one task, so that only the parts and the models pass through the store."""
    from topoglot.cluster.partition import Partition
    from topoglot.text.corpus import Corpus

    partition = Partition.load(ctx.path(clusters / layout.PARTITION))
    texts = write_texts([load_text(ctx, part) for part in parts], partition, ctx.scratch)
    corpora = [Corpus.load(ctx.scratch / text_of(name)) for name, _ in texts]
    return write_models(ctx, corpora, settings, tokenizer, MODEL_FILE)
