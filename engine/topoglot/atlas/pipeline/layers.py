"""Estimating an atlas's compact models: the newest layer, and the file that lists them all."""

import math
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from topoglot import runtime
from topoglot.atlas.components import Component
from topoglot.atlas.pipeline.layer_shards import (
    SCATTER_S,
    SHARD_S,
    Batch,
    Counting,
    Routing,
    needs_of,
    plan_shards,
)
from topoglot.atlas.pipeline.parts import Part, count_documents, count_words, load_text
from topoglot.kernels.batching import batched
from topoglot.lm.filetypes import MODEL_FILE, layer_folder, shard_file
from topoglot.lm.layers.description import Layer, layers_to_keep
from topoglot.lm.settings import LmSettings
from topoglot.planning import Model, Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from topoglot.lm.layers.model_file import Layers

LEAST_ORDER = 3  # Models of a lower order are small anyway, and are kept exact.
# Later layers keep more and discount less, since much of what is rare in them is in the first too.
_FIRST_PRUNING, _LATER_PRUNING = (0, 0, 1), (0, 0, 0, 1)
_LATER_DISCOUNTING = 0.9

_TOPIC_ORDER = 3
_SHARD_TOKENS, _MAX_SHARDS = 5_000_000, 256
# One task turns a 64th of the text into records, within these bounds on its number of tokens.
_BATCH_TOKENS = 8_000_000, 32_000_000

_COUNT_WORDS_S, _COUNT_WORDS_BYTES = 5e-9, 3  # These are CPU seconds and memory for each token.
_WORD_BYTES = 250  # An outline holds so much for each word that it is given.

_WORDS, _OUTLINE = "words", "outline"


@dataclass(frozen=True)
class Earlier:
    """The previous version of an atlas, of which the first `count` layers or parts are kept."""

    atlas: Model
    count: int


class Start(NamedTuple):
    """What is planned before the documents have labels."""

    old: list[Layer]  # These layers stay.
    kept: Earlier | None  # This is the atlas that holds them.
    first: int  # The new layer begins with this part.
    outlined: Ref | None  # This is the task of its outline, unless no part is left for it.


def plan_outline(
    plan: Plan, parts: list[Part], settings: LmSettings, unchanged: Earlier | None = None
) -> Start:
    """Decide which layers stay, and plan the new layer's outline. A second call adds no task.

    The layers that cover only `unchanged` parts are taken over, unless they are due to be merged.
    """
    old: list[Layer] = []
    if unchanged:
        found = plan.summary(plan.add(list_layers, Needs(seconds=0.05), atlas=unchanged.atlas))
        for fields in found["layers"]:
            if tuple(fields["thresholds"]) != _thresholds(settings, is_first=not old):
                break
            old.append(Layer(**fields))
        old = layers_to_keep(old, count_documents(parts[: unchanged.count]), count_words(parts))
    kept = Earlier(unchanged.atlas, len(old)) if unchanged and old else None
    starts = [0, *accumulate(part.documents for part in parts)]
    first = starts.index(sum(layer.documents for layer in old))
    if not parts[first:]:
        return Start(old, kept, first, None)
    tokens = count_words(parts[first:])
    plan.expect(tokens * (SCATTER_S + SHARD_S))
    counted = [
        plan.add(
            count_batch_words,
            needs_of(count_words(parts[run]), _COUNT_WORDS_S, _COUNT_WORDS_BYTES),
            parts=parts[run],
        )
        for run in _batches(parts, first)
    ]
    needs = needs_of(sum(found["words"] for found in plan.summaries(counted)), 3e-7, _WORD_BYTES)
    outlined = plan.add(outline_layer, needs, counted=counted, kept=kept, n_shards=_shards(tokens))
    return Start(old, kept, first, outlined)


def plan_layers(
    plan: Plan,
    parts: list[Part],
    labels: list[Ref],
    components: list[Component],
    settings: LmSettings,
    tokenizer: Tokenizer,
    unchanged: Earlier | None = None,
) -> Ref:
    """Return the folder of the models' files. `labels` has a file for each of `parts`."""
    old, kept, first, outlined = plan_outline(plan, parts, settings, unchanged)
    shards: list[Ref] = []
    layer = None
    if outlined:
        batches = [Batch(parts[run], labels[run]) for run in _batches(parts, first)]
        shards, layer = _plan_layer(plan, batches, components, settings, outlined, not old)
    return plan.add(
        gather_layers,
        needs_of((layer or old[-1]).words, 1e-7, _WORD_BYTES),
        kept=kept,
        outline=outlined and outlined / _OUTLINE,
        shards=shards,
        layer=layer,
        components=components,
        tokenizer=tokenizer,
    )


def _shards(tokens: int) -> int:
    """Return the number of a layer's shards. An even number keeps pairs of cores busy."""
    if tokens <= _SHARD_TOKENS / 5:
        return 1
    return min(2 * math.ceil(tokens / _SHARD_TOKENS / 2), _MAX_SHARDS)


def _batches(parts: list[Part], first: int) -> list[slice]:
    """Divide the parts from the `first` on into runs, each of which one task reads."""
    size = min(max(count_words(parts[first:]) // 64, _BATCH_TOKENS[0]), _BATCH_TOKENS[1])
    runs = batched(range(first, len(parts)), lambda index: parts[index].words, size)
    return [slice(run[0], run[-1] + 1) for run in runs]


def _thresholds(settings: LmSettings, is_first: bool) -> tuple[int, ...]:
    """Return a layer's pruning threshold for each order."""
    default = (_FIRST_PRUNING if is_first else _LATER_PRUNING)[: settings.order]
    chosen = replace(settings, prune=settings.prune or default)
    return tuple(chosen.threshold(order) for order in range(1, settings.order + 1))


def _plan_layer(
    plan: Plan,
    batches: list[Batch],
    components: list[Component],
    settings: LmSettings,
    outlined: Ref,
    is_first: bool,
) -> tuple[list[Ref], Layer]:
    """Return a new layer's shards and its description."""
    parts, order = [part for batch in batches for part in batch.parts], settings.order
    thresholds, discounting = _thresholds(settings, is_first), 1 if is_first else _LATER_DISCOUNTING
    kinds = dict.fromkeys(component.kind for component in components)
    kind_orders = [order if kind == "domain" else _TOPIC_ORDER for kind in kinds]
    routing = Routing(outlined / _OUTLINE, components, order)
    counting = Counting(thresholds, kind_orders, len(components), discounting)
    sizes = plan.summary(outlined)
    shards, tasks = plan_shards(plan, batches, routing, counting, sizes)
    found = [shard for summary in plan.summaries(tasks) for shard in summary["shards"]]
    by_component = zip(*(shard["counts"] for shard in found), strict=True)
    return shards, Layer(
        documents=count_documents(parts),
        tokens=count_words(parts),
        words=sizes["words"],
        shards=len(shards),
        thresholds=thresholds,
        components=tuple(map(str, components)),
        counts=[[*map(sum, zip(*rows, strict=True))] for rows in by_component],
        distinct=sum(shard["distinct"] for shard in found),
    )


@task()
def list_layers(ctx: TaskContext, *, atlas: Model) -> Summary:
    """Describe an atlas's layers. One with exact models or with none has no layers."""
    from topoglot.lm.layers.model_file import Layers

    if shard_file(0, 0) not in ctx.members(atlas):
        return {"layers": []}
    return {"layers": [asdict(layer) for layer in Layers.load(ctx.path(atlas, MODEL_FILE)).layers]}


@task()
def count_batch_words(ctx: TaskContext, *, parts: list[Part]) -> Summary:
    from topoglot.lm.layers.outline import WordCounts

    words = WordCounts.sum(runtime.parallel_map(lambda p: WordCounts.of(load_text(ctx, p)), parts))
    words.save(ctx.out / _WORDS)
    return {"words": len(words.counts)}


@task()
def outline_layer(
    ctx: TaskContext, *, counted: list[Ref], kept: Earlier | None, n_shards: int
) -> Summary:
    from topoglot.lm.layers.outline import CELL_TOKENS, Outline, WordCounts

    words = WordCounts.sum(WordCounts.load(ctx.path(folder / _WORDS)) for folder in counted)
    outline = Outline.of(words, _kept_layers(ctx, kept).vocabulary, n_shards)
    outline.save(ctx.out / _OUTLINE)
    most_tokens = CELL_TOKENS * (outline.first_cells[1:] - outline.first_cells[:-1])
    shard_tokens = most_tokens.clip(0, words.counts.sum()).tolist()
    sizes = {"shard_tokens": shard_tokens, "first_cells": outline.first_cells.tolist()}
    return sizes | {"words": len(outline.vocabulary)}


@task()
def gather_layers(
    ctx: TaskContext,
    *,
    kept: Earlier | None,
    outline: Ref | None,
    shards: list[Ref],
    layer: Layer | None,
    components: list[Component],
    tokenizer: Tokenizer,
) -> Summary:
    """Write the model's own file, and put the shards beside it without reading or copying them."""
    from topoglot.lm.layers.model_file import Layers
    from topoglot.lm.layers.outline import Outline

    model = _kept_layers(ctx, kept)
    if kept:
        for number in range(kept.count):
            ctx.include(kept.atlas, layer_folder(number), layer_folder(number))
    for number, shard in enumerate(shards):
        ctx.include(shard, shard_file(len(model.layers), number))
    if outline and layer:
        new = Outline.load(ctx.path(outline))
        model = Layers(new.vocabulary, [*model.layers, layer], [*model.shards, new.shards])
    meta = model.save(ctx.out / MODEL_FILE, [*map(str, components)], tokenizer)
    counts = [*meta["component_counts"], meta["counts"]]
    return {"component_counts": counts, "layers": len(model.layers)}


def _kept_layers(ctx: TaskContext, kept: Earlier | None) -> "Layers":
    from topoglot.lm.layers.model_file import Layers

    return (
        Layers.load(ctx.path(kept.atlas, MODEL_FILE)).first(kept.count) if kept else Layers.none()
    )
