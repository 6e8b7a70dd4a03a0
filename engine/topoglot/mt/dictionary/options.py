"""A system's translation options, with those that its dictionary offers."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from topoglot.kernels.ragged import offsets_of, positions_of
from topoglot.mt.decoder import Options, collect_options
from topoglot.mt.dictionary.agreement import Agreement, agreement
from topoglot.mt.dictionary.proposals import Values, propose
from topoglot.mt.features import (
    DICTIONARY,
    DICTIONARY_FIT,
    LOG_FLOOR,
    UNKNOWN_PENALTY,
    table_feature,
)
from topoglot.mt.phrases.table import Entry, PhraseTable
from topoglot.mt.required import ORIENTATIONS
from topoglot.mt.system import System
from topoglot.mt.words import in_target_language, table_scale, word_counts
from topoglot.text.corpus import Corpus

# The costs are in nats of translation probability, so they suit a system of any scale. They were
# chosen on German-English development sets of six domains.
_COSTS = Values(
    used=-1.0,
    log_share=2.4,
    other_form=0.3,
    familiarity=0.6,
    extra_words=1.3,
    copied=6.0,
)
_FIT_COSTS = Agreement(unsupported=1.5, alike=1.8, obscure=1.1)


def options_with_terms(system: System, source: Corpus) -> Options:
    """Like `collect_options`. The system's tables keep their indices."""
    tables = {table_feature(index): table for index, table in enumerate(system.tables)}
    if system.dictionary is None:
        return collect_options(tables, source)
    found = propose(system.dictionary, system, source)
    options = collect_options(
        tables | {DICTIONARY: _table(system, found, len(Values._fields))}, source
    )
    fit = agreement(system.dictionary, options, options.table == len(system.tables))
    return _with_copies(options, system).with_scores({DICTIONARY_FIT: fit})


def dictionary_weights(system: System) -> dict[str, tuple[float, ...]]:
    """The system's weights for a dictionary's features, or those to start from."""
    return {
        name: system.weights.get(name) or tuple(table_scale(system) * cost for cost in costs)
        for name, costs in ((DICTIONARY, _COSTS), (DICTIONARY_FIT, _FIT_COSTS))
    }


_Row = tuple[tuple[str, ...], str, Sequence[float]]


def _table(system: System, rows: Sequence[_Row], n_scores: int) -> PhraseTable:
    targets = system.target_tokenizer.encode([target for _, target, _ in rows])
    words = targets.vocabulary.words()
    tokens = [words[token] for token in targets.tokens.tolist()]
    sides = ORIENTATIONS if any(table.has_reordering for table in system.tables) else None
    entries = []
    for (source, _, scores), (start, stop) in zip(
        rows, pairwise(targets.sentence_offsets.tolist()), strict=True
    ):
        steps = max(len(source), stop - start) if start < stop else 0
        links = [(k * len(source) // steps, k * (stop - start) // steps) for k in range(steps)]
        entries.append(Entry(source, tokens[start:stop], scores, sides, links))
    return PhraseTable.from_entries(entries, n_scores)


def _with_copies(options: Options, system: System) -> Options:
    """Let an unknown word pass through even if the dictionary has it: it may be a name.

    The dictionary's options pay the penalty for unknown words too, so the two compete as equals.
    """
    source, spans = options.source, options.spans
    words = source.vocabulary.words()
    unknown = (word_counts(system, words) == 0)[source.tokens]
    proposed = spans[options.table[options.phrase_offsets[spans[:, 2]]] == len(system.tables)]
    before = offsets_of(unknown)
    n_unknown = np.zeros(len(options.phrase_offsets) - 1, np.float32)
    n_unknown[proposed[:, 2]] = before[proposed[:, 0] + proposed[:, 1]] - before[proposed[:, 0]]
    penalties = LOG_FLOOR * n_unknown.repeat(np.diff(options.phrase_offsets))

    positions = proposed[(proposed[:, 1] == 1) & unknown[proposed[:, 0]], 0]
    copies = np.column_stack([positions, np.ones_like(positions), options.fallbacks[positions]])
    spans = np.concatenate([spans, copies])
    values = options.scores[DICTIONARY].copy()
    listed = positions_of(proposed[:, 0], proposed[:, 1])
    foreign = listed[~in_target_language(system, words)[source.tokens[listed]]]
    # The longer the word, the less likely it is a name.
    letters = np.array([len(word) for word in words])[source.tokens[foreign]]
    copied = options.phrase_offsets[options.fallbacks[foreign]], Values._fields.index("copied")
    values[copied] = -letters / 10
    return replace(options, spans=spans[np.argsort(spans[:, 0], kind="stable")]).with_scores(
        {UNKNOWN_PENALTY: options.scores[UNKNOWN_PENALTY][:, 0] + penalties, DICTIONARY: values}
    )
