"""Prepare a development set, decode it in batches, and choose the next weights."""

from __future__ import annotations

from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from topoglot.adapt.settings import Mode
from topoglot.mt.tuning.history import History
from topoglot.mt.tuning.settings import TuningSettings
from topoglot.planning import File, Ref, Summary, TaskContext, task
from topoglot.planning.inputs import Source
from topoglot_tasks.reuse import keeping_the_last

if TYPE_CHECKING:
    from topoglot.adapt.development import DevSet
    from topoglot.adapt.models import Models
    from topoglot.adapt.tuning import Tuning

_DEV_FILE = "development.json"
_POOL_FILE = "pool.bin"


@task()
def add_dictionary(ctx: TaskContext, *, system: Source, dictionary: list[File]) -> Summary:
    from topoglot.dictionary import load_dictionary
    from topoglot.mt.system import DICTIONARY_FILE, System

    loaded = System.load(ctx.path(system))
    compiled = load_dictionary([ctx.path(file) for file in dictionary], loaded.languages)
    ctx.link(system)
    compiled.save(ctx.out / DICTIONARY_FILE)
    replace(loaded, dictionary=compiled).save_manifest(ctx.out)
    return {"articles": compiled.n_articles}


@task(queue="decode")
def tune_at_once(
    ctx: TaskContext,
    *,
    system: Source,
    atlas: Source | None,
    src: list[File],
    tgt: list[File],
    mode: Mode,
    settings: TuningSettings,
) -> Summary:
    """All steps in one task, for a set so small that scheduling would cost more than decoding."""
    from topoglot.adapt.tuning import Tuning

    models = _load(ctx, system, atlas)
    tuning = Tuning(models, _read(ctx, models, src, tgt, mode), settings)
    return _write(ctx, system, tuning, tuning.run())


@task()
def prepare_development(
    ctx: TaskContext,
    *,
    system: Source,
    atlas: Source | None,
    src: list[File],
    tgt: list[File],
    mode: Mode,
) -> Summary:
    from topoglot.adapt.tuning import Tuning

    models = _load(ctx, system, atlas)
    dev = _read(ctx, models, src, tgt, mode)
    dev.save(ctx.out / _DEV_FILE)
    return {
        "documents": [batch.document for batch in dev.batches()],
        "characters": sum(len(line) for document in dev.documents for line in document.sources),
        "history": asdict(Tuning(models, dev, TuningSettings()).start()),
    }


@task(queue="decode")
def decode_development(
    ctx: TaskContext,
    *,
    system: Source,
    atlas: Source | None,
    dev: Ref,
    batch: int,
    weights: list[float],
    n_best: int,
) -> Summary:
    from topoglot.adapt.development import BatchDecoder, DevSet
    from topoglot.adapt.tuning import Tuning
    from topoglot.mt.tuning import pool

    models, prepared = _load(ctx, system, atlas), DevSet.load(ctx.path(dev) / _DEV_FILE)
    tuning = Tuning(models, prepared, TuningSettings(n_best=n_best))
    found = tuning.candidates(BatchDecoder(models, prepared, prepared.batches()[batch]), weights)
    pool.save(found, ctx.out / _POOL_FILE)
    return {"candidates": len(found.features)}


@task()
def optimise_weights(
    ctx: TaskContext,
    *,
    system: Source,
    atlas: Source | None,
    dev: Ref,
    history: History,
    earlier: Ref | None,
    batches: list[Ref],
    settings: TuningSettings,
) -> Summary:
    """The artifact is the pool of candidates so far or, in the last round, the tuned system."""
    from topoglot.adapt.development import DevSet
    from topoglot.adapt.tuning import Tuning
    from topoglot.mt.tuning import pool

    tuning = Tuning(_load(ctx, system, atlas), DevSet.load(ctx.path(dev) / _DEV_FILE), settings)
    fresh = [pool.load(ctx.path(batch) / _POOL_FILE) for batch in batches]
    known = None if earlier is None else pool.load(ctx.path(earlier) / _POOL_FILE)
    history, merged = tuning.advance(history, known, fresh)
    if history.finished:
        return _write(ctx, system, tuning, history)
    pool.save(merged, ctx.out / _POOL_FILE)
    return {"history": asdict(history)}


def _load(ctx: TaskContext, system: Source, atlas: Source | None) -> Models:
    return _open((system, atlas), ctx.path(system), None if atlas is None else ctx.path(atlas))


@keeping_the_last
def _open(_sources: tuple[Source, Source | None], system: Path, atlas: Path | None) -> Models:
    from topoglot.mt.system import System
    from topoglot.translate.translator import Translator

    return Translator.load(System.load(system), atlas).models


def _read(ctx: TaskContext, models: Models, src: list[File], tgt: list[File], mode: Mode) -> DevSet:
    from topoglot.adapt.development import DevDocument, DevSet

    pairs = zip(src, tgt, strict=True)
    documents = [DevDocument.read(ctx.path(s), ctx.path(t), s.name) for s, t in pairs]
    return DevSet.prepare(models, documents, models.mode(mode))


def _write(ctx: TaskContext, system: Source, tuning: Tuning, history: History) -> Summary:
    ctx.link(system)
    tuning.result(history).save_manifest(ctx.out)
    return tuning.report(history)
