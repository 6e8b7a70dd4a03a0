"""Choosing terms and weighing documents, part by part."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from topoglot.atlas import layout
from topoglot.vectors.settings import VectorSettings
from topoglot_tasks.build.reading import WORD_COUNTS, Part
from topoglot_tasks.inputs import Ref
from topoglot_tasks.task import Summary, TaskContext, task

if TYPE_CHECKING:
    from topoglot.atlas.documents import Entry
    from topoglot.text.corpus import Corpus
    from topoglot.vectors.terms import Terms
    from topoglot.vectors.vectorizer import Vectorizer

_COUNTS = "counts.bin"
_ROWS = "rows.bin"


def load_text(ctx: TaskContext, part: Part) -> "Corpus":
    from topoglot.text.corpus import Corpus

    return Corpus.load(ctx.path(part.folder / layout.PART_TEXT))


def load_entries(ctx: TaskContext, parts: list[Part]) -> Iterator["Entry"]:
    from topoglot.atlas.documents import read_entries

    for part in parts:
        yield from read_entries(ctx.path(part.folder / layout.PART_ENTRIES))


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

    counts = [Terms.load(ctx.path(part.folder / WORD_COUNTS)) for part in parts]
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
