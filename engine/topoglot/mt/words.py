"""What a system's own phrase tables know about single words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import best_of_each, owners_of, positions_of
from topoglot.mt.decoder import collect_options
from topoglot.mt.decoder.options import PASSED_THROUGH
from topoglot.mt.features import table_feature
from topoglot.mt.system import System
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import UNK, Vocabulary, spans_of_words

_UNCOUNTED = 10.0  # Stands in for a word's count where a table has none.


class WordTranslations(NamedTuple):
    """A row per translation; a word's are together, the likeliest first."""

    word: NDArray[np.int64]  # Its position among those asked for
    text: Corpus
    share: NDArray[np.float64]  # Of the word's translations in its table


def word_counts(system: System, words: Sequence[str] | Vocabulary) -> NDArray[np.float64]:
    """How often each word was seen as a phrase in training; 0 if it has no translation."""
    counts = np.zeros(len(words))
    for table in system.tables:
        arrays, own = table.arrays, table.source_vocabulary
        ids = words.map_to(own) if isinstance(words, Vocabulary) else own.ids(words)
        with table.checking():
            first, stop = arrays.child_offsets[:2]
            nodes = (first + np.searchsorted(arrays.node_words[first:stop], ids)).clip(0, stop - 1)
            pairs = arrays.pair_offsets[nodes]
            known = (arrays.node_words[nodes] == ids) & (arrays.pair_offsets[nodes + 1] > pairs)
            seen = table.counts[pairs[known], 1].clip(1) if len(table.counts) else _UNCOUNTED
        counts[known] += seen
    return counts


def in_target_language(system: System, words: Sequence[str]) -> NDArray[np.bool_]:
    """Whether a language model or the dictionary has each word: as a name or loan, it may stay."""
    vocabularies = [model.vocabulary for model in system.language_models]
    if system.dictionary is not None:
        vocabularies.append(system.dictionary.target.strings)
    spans = spans_of_words(words)
    return np.logical_or.reduce([known.ids_of_spans(spans) != UNK for known in vocabularies])


def table_scale(system: System) -> float:
    """The weight that the system gives to one nat of translation probability."""
    weights = [system.weights[table_feature(i)][:4] for i in range(len(system.tables))]
    return float(np.mean([np.abs(four).sum() for four in weights])) or 1.0


def best_translations(system: System, words: Sequence[str], count: int) -> WordTranslations:
    """Each word's likeliest translations of one or two words, at most `count` from each table."""
    options = collect_options(system.tables, Corpus.from_sentences([word] for word in words))
    names = map(table_feature, range(len(system.tables)))
    # The third and fourth scores are p(target | source) and its lexical weight.
    scores = sum(options.scores[name][:, :4][:, -2:].mean(axis=1) for name in names)
    lengths = np.diff(options.targets.sentence_offsets)
    usable = (options.table != PASSED_THROUGH) & (lengths > 0) & (lengths <= 2)
    odds = np.exp(scores, dtype=np.float64) * usable
    word, _, phrase = options.spans.T
    sizes = np.diff(options.phrase_offsets)[phrase]
    rows, span = positions_of(options.phrase_offsets[phrase], sizes), owners_of(sizes)
    totals = np.bincount(span, odds[rows], len(sizes))
    possible = np.flatnonzero(odds[rows])
    best = possible[best_of_each(span[possible], odds[rows[possible]], count)]
    rows, span = rows[best], span[best]
    text = options.targets.take_sentences(rows)
    return WordTranslations(word[span], text, odds[rows] / totals[span])
