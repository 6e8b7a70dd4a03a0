"""Choosing terms and weighing documents, part by part."""

from typing import TYPE_CHECKING

from topoglot.atlas import layout
from topoglot.atlas.pipeline.parts import (
    Part,
    load_text,
)
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.vectors.settings import VectorSettings

if TYPE_CHECKING:
    from topoglot.vectors.terms import Terms
    from topoglot.vectors.vectorizer import Vectorizer

_COUNTS = "counts.bin"
_ROWS = "rows.bin"


def plan_vectors(plan: Plan, parts: list[Part], settings: VectorSettings) -> tuple[Ref, Ref]:
    """Return the folder of the vectorizer, and the folder of all documents' vectors."""
    vectorizer = plan.add(choose_words, parts=parts, settings=settings)
    for _ in range(1, settings.ngrams):
        counts = [
            plan.add(count_ngrams, _needs(part), part=part, vectorizer=vectorizer) for part in parts
        ]
        vectorizer = plan.add(choose_ngrams, counts=counts, vectorizer=vectorizer)
    rows = [plan.add(vectorize, _needs(part), part=part, vectorizer=vectorizer) for part in parts]
    return vectorizer, plan.add(join_vectors, rows=rows, vectorizer=vectorizer)


def _needs(part: Part) -> Needs:
    return Needs(seconds=part.words / 3e7, memory_bytes=40 * part.words)


def load_vectorizer(ctx: TaskContext, vectorizer: Ref) -> "Vectorizer":
    from topoglot.vectors.vectorizer import Vectorizer

    return Vectorizer.load(ctx.path(vectorizer / layout.VECTORIZER))


def _save_vectorizer(ctx: TaskContext, terms: "Terms", settings: VectorSettings) -> Summary:
    from topoglot.vectors.vectorizer import Vectorizer

    vectorizer = Vectorizer(terms, settings)
    vectorizer.save(ctx.out / layout.VECTORIZER)
    return {"terms": len(vectorizer)}


@task()
def choose_words(ctx: TaskContext, *, parts: list[Part], settings: VectorSettings) -> Summary:
    from topoglot.vectors.terms import Terms

    counts = [Terms.count_words(load_text(ctx, part)) for part in parts]
    return _save_vectorizer(ctx, Terms.of_words(counts, settings), settings)


@task()
def count_ngrams(ctx: TaskContext, *, part: Part, vectorizer: Ref) -> Summary:
    from topoglot.vectors.terms import Walk

    shorter = load_vectorizer(ctx, vectorizer)
    walk = Walk.of(shorter.terms, load_text(ctx, part), shorter.settings)
    counts = walk.count_next(shorter.terms)
    counts.save(ctx.out / _COUNTS)
    return {"order": shorter.terms.order + 1, "ngrams": len(counts.keys)}


@task()
def choose_ngrams(ctx: TaskContext, *, counts: list[Ref], vectorizer: Ref) -> Summary:
    from topoglot.vectors.terms import NgramCounts

    shorter = load_vectorizer(ctx, vectorizer)
    parts = (NgramCounts.load(ctx.path(ref / _COUNTS)) for ref in counts)
    return _save_vectorizer(ctx, shorter.terms.extended(parts, shorter.settings), shorter.settings)


@task()
def vectorize(ctx: TaskContext, *, part: Part, vectorizer: Ref) -> Summary:
    rows = load_vectorizer(ctx, vectorizer).transform(load_text(ctx, part)).rows
    rows.save(ctx.out / _ROWS)
    return {"weights": len(rows.values)}


@task()
def join_vectors(ctx: TaskContext, *, rows: list[Ref], vectorizer: Ref) -> Summary:
    from topoglot.vectors.samples import Sparse, save_samples

    frequencies = load_vectorizer(ctx, vectorizer).frequencies
    save_samples(ctx.out, (Sparse.load(ctx.path(ref / _ROWS)) for ref in rows), frequencies)
    return {"terms": len(frequencies), "weights": frequencies.sum()}
