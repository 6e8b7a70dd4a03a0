"""Sub-plans from tokenised parts to vectors and a trained map."""

from topoglot.planning import Needs, Plan
from topoglot.som.settings import SomSettings
from topoglot.vectors.settings import VectorSettings
from topoglot_tasks.build import map_tasks, vector_tasks
from topoglot_tasks.build.reading import Part
from topoglot_tasks.inputs import Ref

_BLOCK_SECONDS = 30  # Of one core: the most training that a failure can cost.
_CHECKPOINT_BYTES_PER_SECOND = 8e6  # Checkpoints stay in the store, so large ones are made rarely.


def plan_vectors(plan: Plan, parts: list[Part], settings: VectorSettings) -> tuple[Ref, Ref]:
    """The vectorizer's file, and the folder of all documents' vectors."""
    vectorizer = plan.add(vector_tasks.choose_words, parts=parts, settings=settings)
    for _ in range(1, settings.ngrams):
        counts = [
            plan.add(vector_tasks.count_ngrams, _walk(part), part=part, vectorizer=vectorizer)
            for part in parts
        ]
        vectorizer = plan.add(vector_tasks.choose_ngrams, counts=counts, vectorizer=vectorizer)
    rows = [
        plan.add(vector_tasks.vectorize, _walk(part), part=part, vectorizer=vectorizer)
        for part in parts
    ]
    return vectorizer, plan.add(vector_tasks.join_vectors, rows=rows, vectorizer=vectorizer)


def plan_map(
    plan: Plan,
    vectors: Ref,
    n_terms: int,
    settings: SomSettings,
    ranks: int,
    start: Ref | None = None,
) -> Ref:
    """Train in blocks of epochs, on vectors made from about `n_terms` terms.

    `start` holds the map to go on from, if there is one.
    """
    n_units = settings.rows * settings.columns
    epoch_s = 0.01 + n_terms * (n_units + 200) / 7e10
    block_s: float = _BLOCK_SECONDS
    if settings.training == "online":
        sizes = plan.summary(vectors)
        epoch_s = 0.01 + sizes.get("weights", n_terms) * (n_units + 200) / 5e9
        codebook_bytes = 4 * n_units * sizes.get("terms", 0)
        block_s = max(block_s, codebook_bytes / _CHECKPOINT_BYTES_PER_SECOND)
    epochs = max(1, min(int(block_s / epoch_s), settings.epochs))
    map_ = start or plan.add(
        map_tasks.start_map, Needs(seconds=0.2), vectors=vectors, settings=settings
    )
    for _ in range(0, settings.epochs, epochs):
        needs = Needs(seconds=epochs * epoch_s, ranks=ranks)
        map_ = plan.add(map_tasks.train_map, needs, vectors=vectors, map_=map_, epochs=epochs)
    return map_


def _walk(part: Part) -> Needs:
    return Needs(seconds=part.words / 3e7, memory_bytes=40 * part.words)
