"""Collecting the translation options of a text from phrase tables."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import offsets_of
from topoglot.mt.decoder.matching import copy_phrases, find_spans, measure_phrases
from topoglot.mt.decoder.options import PASSED_THROUGH, Options, with_fallbacks
from topoglot.mt.features import LOG_FLOOR, REORDERING, UNKNOWN_PENALTY, table_feature
from topoglot.mt.phrases.table import PhraseTable
from topoglot.runtime import parallel_map, split_range
from topoglot.text.corpus import Corpus, recode
from topoglot.text.interning import Spans
from topoglot.text.vocabulary import Vocabulary

_PHRASES_PER_CALL = 2048


class _Matches(NamedTuple):
    """One table's part of the options."""

    spans: NDArray[np.int64]  # As in `Options`, with indices into `keys` for phrases
    keys: NDArray[np.int64]  # Trie nodes, or source words to pass through
    sizes: NDArray[np.int64]  # (len(keys), 2): options, target words


def collect_options(
    tables: Sequence[PhraseTable] | Mapping[str, PhraseTable],
    source: Corpus,
    *,
    copied: NDArray[np.bool_] | None = None,
    forced: str | None = None,
) -> Options:
    """Look up all spans of `source` in phrase tables.

    Args:
        tables: A system's list of tables, or tables by feature name.
        source: The tokenised sentences.
        copied: A mark for each token. Marked tokens must pass through unchanged.
        forced: The name of a table. Where it matches other tokens (leftmost and longest first),
            the span must be translated by that table, as a whole.

    Returns:
        The options for `decode`. A word without a translation of its own may pass through, at
        `UNKNOWN_PENALTY`.
    """
    if not isinstance(tables, Mapping):
        tables = {table_feature(index): table for index, table in enumerate(tables)}
    if copied is not None and copied.shape != source.tokens.shape:
        raise ValueError(f"copied has shape {copied.shape}; expected {source.tokens.shape}")
    taken = np.zeros(len(source.tokens), np.bool_) if copied is None else copied.copy()
    found = {name: find_phrases(table, source) for name, table in tables.items()}
    imposed = None if forced is None else _claim(found[forced], taken)
    if taken.any():
        found = {name: spans[_are_free(spans, taken)] for name, spans in found.items()}
    if forced is not None and imposed is not None:
        found[forced] = imposed

    positions = np.arange(len(source.tokens))
    passing = np.column_stack([positions, np.ones_like(positions), source.tokens])
    parts = [_group(found[name], table) for name, table in tables.items()]
    options = _gather(tables, source, [*parts, _group(passing, None)])
    free = ~taken if copied is None else ~taken | copied
    return replace(
        options,
        spans=with_fallbacks(options.spans, free, options.fallbacks),
        forced_table=None if forced is None else list(tables).index(forced),
    )


def find_phrases(table: PhraseTable, source: Corpus) -> NDArray[np.int64]:
    """A row per span that has translations: position, length, trie node."""
    words = source.recoded(table.source_vocabulary).tokens
    spans = np.empty((3 * len(words), 3), np.int64)
    while (count := find_spans(table.arrays, words, source.sentence_offsets, spans)) > len(spans):
        spans = np.empty((count, 3), np.int64)
    return spans[:count]


def _are_free(spans: NDArray[np.int64], taken: NDArray[np.bool_]) -> NDArray[np.bool_]:
    before = offsets_of(taken)
    return before[spans[:, 0]] == before[spans[:, 0] + spans[:, 1]]


def _claim(spans: NDArray[np.int64], taken: NDArray[np.bool_]) -> NDArray[np.int64]:
    """The spans that overlap neither each other nor `taken`, where they are then marked."""
    chosen = []
    for index in np.lexsort((-spans[:, 1], spans[:, 0])).tolist():
        tokens = taken[spans[index, 0] : spans[index, 0] + spans[index, 1]]
        if not tokens.any():
            tokens[:] = True
            chosen.append(index)
    return spans[chosen]


def _group(spans: NDArray[np.int64], table: PhraseTable | None) -> _Matches:
    keys, spans[:, 2] = np.unique(spans[:, 2], return_inverse=True)
    sizes = np.ones((len(keys), 2), np.int64)
    if table is not None:
        measure_phrases(table.arrays, keys, sizes)
    return _Matches(spans, keys, sizes)


def _gather(tables: Mapping[str, PhraseTable], source: Corpus, parts: list[_Matches]) -> Options:
    """Copy out the matches of each table, and last those of the words that pass through."""
    first_phrases = offsets_of([len(part.keys) for part in parts])
    sizes = np.concatenate([part.sizes for part in parts])
    phrase_offsets, token_offsets = offsets_of(sizes[:, 0]), offsets_of(sizes[:, 1])
    first_options, first_tokens = phrase_offsets[first_phrases], token_offsets[first_phrases]
    n_options, n_tokens = phrase_offsets[-1], token_offsets[-1]

    pairs, word_offsets = np.zeros(n_options, np.int64), np.zeros(n_options + 1, np.int64)
    words, links = np.empty(n_tokens, np.int32), np.empty(n_tokens, np.uint32)
    scores = {name: np.zeros((n_options, t.n_scores), np.float32) for name, t in tables.items()}
    reordering = np.zeros((n_options, 6), np.float32)
    vocabularies = [table.target_vocabulary for table in tables.values()] + [source.vocabulary]
    used = [np.zeros(len(vocabulary), np.bool_) for vocabulary in vocabularies]

    def copy(run: tuple[int, str, int, int]) -> None:
        index, name, start, stop = run
        phrase = first_phrases[index] + start
        copy_phrases(
            tables[name].arrays,
            parts[index].keys[start:stop],
            phrase_offsets[phrase],
            token_offsets[phrase],
            *(pairs, word_offsets, words, links, scores[name], reordering, used[index]),
        )

    parallel_map(
        copy,
        (
            (index, name, *bounds)
            for index, (name, part) in enumerate(zip(tables, parts, strict=False))
            for bounds in split_range(len(part.keys), len(part.keys) // _PHRASES_PER_CALL)
        ),
    )
    passing = parts[-1].keys
    words[first_tokens[-2] :], links[first_tokens[-2] :], used[-1][passing] = passing, 1, True
    word_offsets[first_options[-2] :] = np.arange(first_tokens[-2], n_tokens + 1)
    scores[UNKNOWN_PENALTY] = np.zeros((n_options, 1), np.float32)
    scores[UNKNOWN_PENALTY][first_options[-2] :] = LOG_FLOOR
    if any(table.has_reordering for table in tables.values()):
        scores[REORDERING] = reordering

    vocabulary = _unite(vocabularies, used, np.split(words, first_tokens[1:-1]))
    for part, first in zip(parts, first_phrases, strict=False):
        part.spans[:, 2] += first
    origins = np.array([*range(len(tables)), PASSED_THROUGH], np.int32)
    return Options(
        source=source,
        spans=np.concatenate([part.spans for part in parts[:-1]]),
        phrase_offsets=phrase_offsets,
        targets=Corpus(vocabulary, words, word_offsets, offsets_of([n_options])),
        links=links,
        scores=scores,
        table=np.repeat(origins, np.diff(first_options)),
        pair=pairs,
        fallbacks=parts[-1].spans[:, 2].copy(),
    )


def _unite(
    vocabularies: list[Vocabulary], used: list[NDArray[np.bool_]], texts: list[NDArray[np.int32]]
) -> Vocabulary:
    """Make one vocabulary of the words in use, and rewrite each text in its ids."""
    parts, old_ids = [], [marks.nonzero()[0] for marks in used]
    for vocabulary, own in zip(vocabularies, old_ids, strict=True):
        edges = vocabulary.offsets[own[:, None] + (0, 1)]
        parts.append(Spans(vocabulary.data, edges.ravel()))
    united, ids = Vocabulary.from_spans(parts)
    for marks, own, new_ids, text in zip(used, old_ids, ids, texts, strict=True):
        id_map = np.empty(len(marks), np.int32)
        id_map[own] = new_ids
        text[:] = recode(text, id_map)
    return united
