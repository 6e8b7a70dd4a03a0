"""Fitting the fluency model to a sample of an atlas's documents."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.atlas.fluency.model import (
    BANDS,
    BOUNDARY,
    COMMONEST,
    FIRST_ENDING,
    GAIN_STEPS,
    KNOWN,
    OTHER_ENDING,
    FluencyModel,
    FoldModel,
    ending_symbols,
    unknown_bands,
)
from topoglot.atlas.fluency.words import FOLDS, WordForms, folds_of
from topoglot.kernels.ragged import owners_of
from topoglot.text.corpus import Corpus

SAMPLE_TOKENS = 4_000_000
_WORD_SYMBOLS = 1500
_ENDING_SYMBOLS = 150  # There are so many for each length of ending.
_SYMBOL_DOCUMENTS = 5  # A word or an ending has a symbol only if it occurs so often.
_COMMONEST_WORDS = 60
_FEW_DOCUMENTS = 20  # With fewer, none can be spared, and both folds are fitted to them all.
_DISCOUNT = 0.85
# The unknown words of one symbol count as so many equally likely ones. Far more strings have an
# ending that the language does not use.
_UNKNOWN_WORDS, _UNKNOWN_STRINGS = 1e3, 1e7


def fit_fluency(parts: Iterable[Corpus], n_parts: int) -> FluencyModel:
    """Fit the model to documents that are spread evenly over these parts of an atlas."""
    sample = Corpus.concatenate([_thinned(part, SAMPLE_TOKENS // n_parts) for part in parts])
    forms = WordForms.of(sample.vocabulary)
    folds, is_small = folds_of(sample, forms.hashes), sample.n_documents < _FEW_DOCUMENTS

    def fit(fold: int) -> FoldModel:
        return _fit(sample.take_documents((folds != fold) | is_small), forms, 1 if is_small else 2)

    return FluencyModel(runtime.parallel_map(fit, range(FOLDS)))


def _thinned(corpus: Corpus, n_tokens: int) -> Corpus:
    """Return evenly spaced documents that have about `n_tokens` in all."""
    count = int(np.ceil(corpus.n_documents * min(n_tokens / max(len(corpus.tokens), 1), 1)))
    return corpus.take_documents(np.arange(count) * corpus.n_documents // max(count, 1)).compacted()


def _fit(corpus: Corpus, forms: WordForms, least_documents: int) -> FoldModel:
    counts, spread = corpus.counts(), _document_counts(corpus)
    ranked = np.lexsort((forms.hashes, -spread))
    is_known = spread >= least_documents
    common = ranked[:_WORD_SYMBOLS]
    common = common[spread[common] >= min(_SYMBOL_DOCUMENTS, corpus.n_documents // 4 + 1)]
    is_known[common] = True
    rare_spread = spread.copy()
    rare_spread[common] = 0
    endings = _common_endings(forms.endings, rare_spread)
    symbols = ending_symbols(endings, forms.endings)
    symbols[common] = FIRST_ENDING + len(endings) + np.arange(len(common))
    n_symbols = FIRST_ENDING + len(endings) + len(common)

    bands = unknown_bands(symbols, forms)
    bands[is_known & forms.is_word] = KNOWN
    bands[common[forms.is_word[common]][:_COMMONEST_WORDS]] = COMMONEST
    band_counts = np.bincount(bands, counts, len(BANDS)) + 1

    # Words that are too rare to be known stand for those that the sample lacks.
    unknown = np.bincount(symbols, counts * ~is_known, n_symbols) + 0.5
    unknown[BOUNDARY] += corpus.n_sentences
    totals = np.bincount(symbols, counts * is_known, n_symbols) + unknown
    unknown_costs = np.log(totals.sum() * _UNKNOWN_WORDS / unknown)
    unknown_costs[OTHER_ENDING] += np.log(_UNKNOWN_STRINGS / _UNKNOWN_WORDS)
    unknown_costs[BOUNDARY] = np.log(totals.sum() / unknown[BOUNDARY])
    known = np.flatnonzero(is_known)
    known = known[np.argsort(forms.hashes[known])]
    return FoldModel(
        words=forms.hashes[known],
        word_symbols=symbols[known],
        word_bands=bands[known],
        word_costs=np.log(totals.sum() / counts[known]).astype(np.float32),
        endings=endings,
        unknown_costs=unknown_costs.astype(np.float32),
        gains=_gains(corpus, symbols, totals / totals.sum()),
        band_shares=band_counts / band_counts.sum(),
    )


def _document_counts(corpus: Corpus) -> NDArray[np.int64]:
    """Return the number of documents that have each word."""
    lengths = corpus.document_lengths()
    pairs = np.sort(owners_of(lengths) << 32 | corpus.tokens)
    distinct = pairs[np.diff(pairs, prepend=-1) != 0]
    return np.bincount(distinct & 0xFFFFFFFF, minlength=len(corpus.vocabulary))


def _common_endings(endings: NDArray[np.uint32], weights: NDArray[np.int64]) -> NDArray[np.uint32]:
    """Choose the commonest endings of each length, among the words that no longer one covers."""
    chosen = []
    for own in endings:
        keys, inverse = np.unique(own, return_inverse=True)
        totals = np.bincount(inverse, weights)
        best = np.argsort(-totals, kind="stable")[:_ENDING_SYMBOLS]
        chosen.append(keys[best[totals[best] >= _SYMBOL_DOCUMENTS]])
        weights = weights * ~np.isin(own, chosen[-1])
    return np.unique(np.concatenate(chosen)).astype(np.uint32)


def _gains(
    corpus: Corpus, symbols: NDArray[np.int16], shares: NDArray[np.float64]
) -> NDArray[np.int8]:
    """Estimate the bigrams of symbols by absolute discounting (Ney, Essen and Kneser 1994)."""
    size = len(shares)
    stream = np.insert(symbols[corpus.tokens], corpus.sentence_offsets, BOUNDARY).astype(np.int32)
    counts = np.bincount(stream[:-1] * size + stream[1:], minlength=size * size)
    table = counts.reshape(size, size).astype(np.float32)
    seen = table.sum(1, keepdims=True) + 1
    spared = _DISCOUNT * np.count_nonzero(table, 1)[:, None].astype(np.float32) + 1
    ratios = (np.maximum(table - _DISCOUNT, 0) / shares.astype(np.float32) + spared) / seen
    return np.clip(np.rint(GAIN_STEPS * np.log(ratios)), -127, 127).astype(np.int8)
