"""One system from the phrase tables of some and the language models of others."""

from collections.abc import Sequence
from dataclasses import replace

from topoglot.errors import InputError
from topoglot.mt.features import default_weights, table_feature
from topoglot.mt.system import System


def combine(with_tables: Sequence[System], with_lms: Sequence[System]) -> System:
    """An untuned system. It keeps the clusters of a system that comes first in both lists."""
    first, everything = with_tables[0], [*with_tables, *with_lms]
    if not all(map(first.has_tokens_of, everything)):
        cause = "these systems differ in their languages or tokenisation"
        raise InputError(cause, "combine systems that were trained with the same options")
    tables = [table for system in with_tables for table in system.tables]
    models = [model for system in with_lms for model in system.language_models]
    own = [s.weights[table_feature(i)] for s in with_tables for i in range(len(s.tables))]
    weights = default_weights(
        [table.n_scores for table in tables], len(models), any(t.has_reordering for t in tables)
    )
    recasers = [system.recaser for system in everything if system.recaser is not None]
    return replace(
        first,
        tables=tables,
        language_models=models,
        weights=weights.updated({table_feature(index): row for index, row in enumerate(own)}),
        recaser=max(recasers, key=lambda recaser: len(recaser.lower), default=None),
        clusters=first.clusters if first is with_lms[0] else None,
        memory=None,  # An experiment compares models, not what they have by heart.
        meta={},
        folder=None,
    )
