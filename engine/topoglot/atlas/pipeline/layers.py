"""Estimating an atlas's compact models: the newest layer, and the file that lists them all."""

import math
from bisect import bisect
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import accumulate
from typing import TYPE_CHECKING

from topoglot import runtime
from topoglot.atlas.components import Component, memberships
from topoglot.atlas.pipeline.parts import Part, count_documents, count_words, load_text
from topoglot.kernels.batching import batched
from topoglot.lm.filetypes import MODEL_FILE, layer_folder, shard_file
from topoglot.lm.layers.description import Layer, layers_to_keep
from topoglot.lm.settings import LmSettings
from topoglot.planning import Model, Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from topoglot.lm.layers.model_file import Layers
    from topoglot.text.corpus import Corpus

LEAST_ORDER = 3  # Models of a lower order are small anyway, and are kept exact.
# Later layers keep more, since much of what occurs once in them has occurred in the first as well.
_FIRST_PRUNING, _LATER_PRUNING = (0, 0, 1), (0, 0, 0, 1)

_TOPIC_ORDER = 3
_SHARD_TOKENS, _MAX_SHARDS = 5_000_000, 256
# A task sends on a 64th of the text, but no fewer tokens than the first and no more than the last.
_BATCH_TOKENS = 8_000_000, 32_000_000
# All the tokens of a phrase such as "of the" share a cell. A cell of more gets a task of its own.
LARGE_CELL_TOKENS = 1_000_000

# These are CPU seconds and bytes of memory for each token.
_COUNT_WORDS_S, _SCATTER_S, _SHARD_S = 5e-9, 4e-8, 3e-7
_COUNT_WORDS_BYTES, _SCATTER_BYTES, _SHARD_BYTES = 3, 24, 140
_CELL_S, _CELL_BYTES = 7e-7, 350
_WORD_BYTES = 250  # An outline holds so much for each word that it is given.
_WORKING_BYTES = 150 << 20  # Threads hold a part or a cell each besides.

_WORDS, _OUTLINE, _CELL, _SHARD = "words", "outline", "cell", "shard"


@dataclass(frozen=True)
class Earlier:
    """The previous version of an atlas, of which the first `count` layers or parts are kept."""

    atlas: Model
    count: int


@dataclass(frozen=True)
class Counting:
    """The settings with which every cell of a layer is counted, as `write_shard` takes them."""

    thresholds: Sequence[int]
    kind_orders: Sequence[int]
    n_components: int


def plan_layers(
    plan: Plan,
    parts: list[Part],
    labels: list[Ref],
    components: list[Component],
    settings: LmSettings,
    tokenizer: Tokenizer,
    unchanged: Earlier | None = None,
) -> Ref:
    """Return the folder of the models' files. `labels` has a file for each of `parts`.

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
    thresholds = _thresholds(settings, is_first=not old)
    shards: list[Ref] = []
    outline = layer = None
    if parts[first:]:
        outline, shards, layer = _plan_layer(
            plan, parts[first:], labels[first:], components, thresholds, kept
        )
    return plan.add(
        gather_layers,
        _needs((layer or old[-1]).words, 1e-7, _WORD_BYTES),
        kept=kept,
        outline=outline,
        shards=shards,
        layer=layer,
        components=components,
        tokenizer=tokenizer,
    )


def _thresholds(settings: LmSettings, is_first: bool) -> tuple[int, ...]:
    """Return a layer's pruning threshold for each order."""
    default = (_FIRST_PRUNING if is_first else _LATER_PRUNING)[: settings.order]
    chosen = replace(settings, prune=settings.prune or default)
    return tuple(chosen.threshold(order) for order in range(1, settings.order + 1))


def _plan_layer(
    plan: Plan,
    parts: list[Part],
    labels: list[Ref],
    components: list[Component],
    thresholds: tuple[int, ...],
    kept: Earlier | None,
) -> tuple[Ref, list[Ref], Layer]:
    """Return a new layer's outline, its shards and its description."""
    tokens, order = count_words(parts), len(thresholds)
    n_shards = min(max(math.ceil(tokens / _SHARD_TOKENS), 1), _MAX_SHARDS)
    size = min(max(tokens // 64, _BATCH_TOKENS[0]), _BATCH_TOKENS[1])
    batches = list(batched(zip(parts, labels, strict=True), lambda pair: pair[0].words, size))
    texts = [[part for part, _ in batch] for batch in batches]
    plan.expect(tokens * (_SCATTER_S + _SHARD_S))
    counted = [
        plan.add(
            count_batch_words,
            _needs(count_words(own), _COUNT_WORDS_S, _COUNT_WORDS_BYTES),
            parts=own,
        )
        for own in texts
    ]
    n_words = sum(found["words"] for found in plan.summaries(counted))
    needs = _needs(n_words, 3e-7, _WORD_BYTES)
    outlined = plan.add(outline_layer, needs, counted=counted, kept=kept, n_shards=n_shards)
    outline, sizes = outlined / _OUTLINE, plan.summary(outlined)
    plan.expect(tokens * _SHARD_S)
    scattered = [
        plan.add(
            scatter_batch,
            _needs(count_words(own), _SCATTER_S, _SCATTER_BYTES),
            parts=own,
            labels=[file for _, file in batch],
            components=components,
            outline=outline,
            order=order,
        )
        for own, batch in zip(texts, batches, strict=True)
    ]
    kinds = dict.fromkeys(component.kind for component in components)
    kind_orders = [order if kind == "domain" else _TOPIC_ORDER for kind in kinds]
    counting = Counting(thresholds, kind_orders, len(components))
    written = _plan_shards(plan, scattered, sizes, counting)
    found = plan.summaries(written)
    by_component = zip(*(shard["counts"] for shard in found), strict=True)
    layer = Layer(
        documents=count_documents(parts),
        tokens=tokens,
        words=sizes["words"],
        shards=n_shards,
        thresholds=thresholds,
        components=tuple(map(str, components)),
        counts=[[*map(sum, zip(*rows, strict=True))] for rows in by_component],
        distinct=sum(shard["distinct"] for shard in found),
    )
    return outline, [folder / _SHARD for folder in written], layer


def _plan_shards(plan: Plan, scattered: list[Ref], sizes: Summary, counting: Counting) -> list[Ref]:
    """Plan each shard, after its large cells. `sizes` is the summary of the outline."""
    crowded: Counter[int] = Counter()
    for summary in plan.summaries(scattered):
        crowded.update(dict(summary["crowded_cells"]))
    plan.expect(0)
    firsts = sizes["first_cells"]
    records = [[ref / f"{shard}.records" for ref in scattered] for shard in range(len(firsts) - 1)]
    counted: list[dict[int, Ref]] = [{} for _ in records]
    for cell, tokens in crowded.most_common():
        if tokens > LARGE_CELL_TOKENS:
            shard, needs = bisect(firsts, cell) - 1, _needs(tokens, _CELL_S, _CELL_BYTES)
            own = cell - firsts[shard]
            counted[shard][own] = plan.add(
                count_large_cell, needs, records=records[shard], cell=own, counting=counting
            )
    return [
        plan.add(
            estimate_layer_shard,
            _needs(tokens, _SHARD_S, _SHARD_BYTES),
            records=records[shard],
            counted=counted[shard],
            counting=counting,
        )
        for shard, tokens in enumerate(sizes["shard_tokens"])
    ]


def _needs(tokens: int, seconds: float, held_bytes: int) -> Needs:
    working_bytes = min(_WORKING_BYTES, 1000 * tokens)
    return Needs(seconds=0.05 + seconds * tokens, memory_bytes=working_bytes + held_bytes * tokens)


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
def scatter_batch(
    ctx: TaskContext,
    *,
    parts: list[Part],
    labels: list[Ref],
    components: list[Component],
    outline: Ref,
    order: int,
) -> Summary:
    from topoglot.cluster.labels import Labels
    from topoglot.lm.layers.outline import Outline
    from topoglot.lm.layers.records import scatter

    def texts() -> Iterator[tuple["Corpus", "NDArray[np.int32]"]]:
        for part, file in zip(parts, labels, strict=True):
            yield load_text(ctx, part), memberships(components, Labels.load(ctx.path(file)))

    counts = scatter(texts(), Outline.load(ctx.path(outline)), order, ctx.out)
    (crowded,) = (counts > 4 * counts.mean()).nonzero()
    return {"words": count_words(parts), "crowded_cells": [(at, counts[at]) for at in crowded]}


@task()
def count_large_cell(
    ctx: TaskContext, *, records: list[Ref], cell: int, counting: Counting
) -> Summary:
    from topoglot.lm.layers.shards import write_cell

    write_cell(ctx.out / _CELL, [ctx.path(file) for file in records], cell, **asdict(counting))
    return {}


@task()
def estimate_layer_shard(
    ctx: TaskContext, *, records: list[Ref], counted: dict[int, Ref], counting: Counting
) -> Summary:
    from topoglot.lm.arena import Arena
    from topoglot.lm.layers.shards import write_shard

    paths, arena = [ctx.path(file) for file in records], Arena(ctx.scratch)
    cells = {cell: ctx.path(folder / _CELL) for cell, folder in counted.items()}
    return write_shard(ctx.out / _SHARD, paths, **asdict(counting), arena=arena, counted=cells)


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
