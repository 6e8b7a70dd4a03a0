"""Estimating an atlas's language models from the text of its domains and topics."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from topoglot import runtime
from topoglot.atlas.components import Component, memberships
from topoglot.atlas.pipeline.domains import Domains
from topoglot.atlas.pipeline.layers import LEAST_ORDER, Earlier, plan_layers, plan_outline
from topoglot.atlas.pipeline.parts import Part, count_words, load_text
from topoglot.atlas.pipeline.previous import PreviousAtlas
from topoglot.atlas.settings import AtlasSettings
from topoglot.lm.estimation.plan import CorpusFile, is_one_task, needs_of_one_task, plan_mixture
from topoglot.lm.estimation.tasks import write_models
from topoglot.lm.filetypes import MODEL_FILE
from topoglot.lm.settings import LmSettings
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from topoglot.cluster.labels import Labels
    from topoglot.text.corpus import Corpus


def start_models(
    plan: Plan, parts: list[Part], settings: AtlasSettings, previous: PreviousAtlas | None = None
) -> None:
    """Plan the steps of `plan_models` that need no labels, to run while those are found."""
    if settings.models.lms and _is_layered(settings):
        plan_outline(plan, parts, _lm_settings(settings), _unchanged(previous, parts))


def plan_models(
    plan: Plan, domains: Domains, settings: AtlasSettings, previous: PreviousAtlas | None = None
) -> Ref:
    """Return a folder of the files that hold the models, to be included in the atlas as it is.

    The summary has their `component_counts`.
    """
    lm = _lm_settings(settings)
    if not _is_layered(settings):
        return _plan_exact(plan, domains, lm, settings.tokenizer)
    text = domains.parts, domains.labels, domains.components
    return plan_layers(plan, *text, lm, settings.tokenizer, _unchanged(previous, domains.parts))


def _lm_settings(settings: AtlasSettings) -> LmSettings:
    settings.lm.check_for_mixture()
    return LmSettings(order=settings.lm.order, prune=settings.lm.prune, shards=settings.lm.shards)


def _is_layered(settings: AtlasSettings) -> bool:
    return not settings.lm.exact_lms and settings.lm.order >= LEAST_ORDER


def _unchanged(previous: PreviousAtlas | None, parts: Sequence[Part]) -> Earlier | None:
    """Say how many of an atlas's first parts its next version keeps whole and in their domains.

    When an update only divides a topic, the new topics get the old text once its layers are merged.
    """
    if not previous or not previous.manifest.components or previous.edits.merges:
        return None
    differ = (old != new for old, new in zip(previous.all_parts, parts, strict=False))
    return Earlier(previous.base, [*differ, True].index(True))


def _plan_exact(plan: Plan, domains: Domains, settings: LmSettings, tokenizer: Tokenizer) -> Ref:
    parts, components, n_words = domains.parts, domains.components, count_words(domains.parts)
    described = domains.summary(plan)
    groups = {"domain": described["clusters"], "topic": described["topics"]}
    words_of = {(kind, g["id"]): g["words"] for kind, own in groups.items() for g in own}
    all_words = n_words + sum(words_of[component] for component in components)
    if is_one_task(plan, n_words, settings):
        return plan.add(
            estimate_models,
            needs_of_one_task(all_words, settings),
            parts=parts,
            labels=domains.labels,
            components=components,
            settings=replace(settings, shards=None),
            tokenizer=tokenizer,
        )
    needs = Needs(seconds=all_words / 6e7, memory_bytes=10 * n_words)
    texts = plan.add(gather_text, needs, parts=parts, labels=domains.labels, components=components)
    sizes = {"total": n_words} | {str(component): words_of[component] for component in components}
    total, *own = (
        CorpusFile(artifact=texts, name=text_of(name), tokens=words)
        for name, words in sizes.items()
    )
    return plan_mixture(plan, own, total, settings, tokenizer)


def text_of(name: str) -> str:
    """The name of a component's file from `write_texts`."""
    return f"{name}.corpus"


def write_texts(
    parts: Sequence["Corpus"], labels: "Labels", components: Sequence[Component], folder: Path
) -> list[tuple[str, int]]:
    """Write all the text, then each component's, in one vocabulary. Returns names and words."""
    from topoglot.text.corpus import Corpus

    total, members = Corpus.concatenate(parts), memberships(components, labels)

    def write(at: int) -> tuple[str, int]:
        name = "total" if at < 0 else str(components[at])
        text = total if at < 0 else total.take_documents((members == at).any(axis=1))
        text.save(folder / text_of(name))
        return name, len(text.tokens)

    return runtime.parallel_map(write, range(-1, len(components)))


def _gather(
    ctx: TaskContext, parts: list[Part], labels: list[Ref], components: list[Component], out: Path
) -> list[tuple[str, int]]:
    from topoglot.cluster.labels import Labels

    joined = Labels.concatenate([Labels.load(ctx.path(file)) for file in labels])
    return write_texts([load_text(ctx, part) for part in parts], joined, components, out)


@task()
def gather_text(
    ctx: TaskContext, *, parts: list[Part], labels: list[Ref], components: list[Component]
) -> Summary:
    return {"words": _gather(ctx, parts, labels, components, ctx.out)}


@task()
def estimate_models(
    ctx: TaskContext,
    *,
    parts: list[Part],
    labels: list[Ref],
    components: list[Component],
    settings: LmSettings,
    tokenizer: Tokenizer,
) -> Summary:
    """Do every step in one task, so that only the parts and the models pass through the store."""
    from topoglot.text.corpus import Corpus

    texts = _gather(ctx, parts, labels, components, ctx.scratch)
    corpora = [Corpus.load(ctx.scratch / text_of(name)) for name, _ in texts]
    return write_models(ctx, corpora, settings, tokenizer, MODEL_FILE)
