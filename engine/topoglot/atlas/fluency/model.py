"""Scoring documents for fluency and perplexity.

Fluency compares the bigram model with a model of junk, in nats per token. The junk model draws
words in no order, but it is told how much of the document falls into each *band*: the commonest
words, other known words, unknown words, strange ones, and signs. Rare words cost the same under
both models, so a hard subject is no fault. Shuffled words lose by their order, and random letters,
lists of keywords and other languages lose by their bands too. A repeated phrase earns nothing.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.atlas.fluency.words import FOLDS, WordForms, folds_of
from topoglot.jit import kernel
from topoglot.text.cleaning.hashing import Hashes, look_up
from topoglot.text.corpus import Corpus

FORMAT = arrayfile.Format("fluency model", 1)
BOUNDARY, OTHER_ENDING, FIRST_ENDING = range(3)  # These are symbols; words follow the endings.
# A strange word is an unknown one with an ending that has no symbol.
COMMONEST, KNOWN, UNKNOWN, STRANGE, SIGNS = BANDS = range(5)
GAIN_STEPS = 16  # A gain is stored in so many steps per nat.
LOWEST = -5.0  # No fluency is lower. A text without words has this one.

_DOUBT = 2.0  # A document starts so many nats behind, so that a few words do not make it fluent.
# Real text varies, so these amounts are free. Without them, science and law would rank as junk.
_USUAL_DIVERGENCE = 0.1  # This is in nats per token.
_USUAL_UNKNOWN = 0.4  # This is the unknown band's share of itself and the known band.
_USUAL_REPEATS = 0.4  # This is a share of the tokens. Each further repeat costs a nat.
_MEMORY_BITS = 14


class FoldModel(NamedTuple):
    """The model of one fold. A cost is a negative natural logarithm of a probability."""

    words: Hashes  # These are the known words, in ascending order.
    word_symbols: NDArray[np.int16]  # (words,)
    word_bands: NDArray[np.uint8]  # (words,)
    word_costs: NDArray[np.float32]  # (words,), without any context
    endings: NDArray[np.uint32]  # They ascend, and their symbols count from FIRST_ENDING.
    unknown_costs: NDArray[np.float32]  # (symbols,), of an unknown word or of a boundary
    gains: NDArray[np.int8]  # (symbols, symbols), log P(second | first) - log P(second)
    band_shares: NDArray[np.float64]  # (bands,), of all tokens

    def check(self) -> None:
        n_words, n_symbols = len(self.words), len(self.unknown_costs)
        arrayfile.require(n_symbols >= FIRST_ENDING + len(self.endings))
        arrayfile.require_array(self.words, np.uint64, (None,))
        arrayfile.require_array(self.word_symbols, np.int16, (n_words,), n_symbols)
        arrayfile.require_array(self.word_bands, np.uint8, (n_words,), len(BANDS))
        arrayfile.require_array(self.word_costs, np.float32, (n_words,))
        arrayfile.require_array(self.endings, np.uint32, (None,))
        arrayfile.require_array(self.unknown_costs, np.float32, (None,))
        arrayfile.require_array(self.gains, np.int8, (n_symbols, n_symbols))
        arrayfile.require_array(self.band_shares, np.float64, (len(BANDS),))
        arrayfile.require((self.band_shares > 0).all())

    def describe(self, forms: WordForms) -> "Described":
        found = look_up(self.words, forms.hashes)
        known, unknown = np.flatnonzero(found >= 0), np.flatnonzero(found < 0)
        symbols = np.empty(len(found), np.int16)
        symbols[known] = self.word_symbols[found[known]]
        symbols[unknown] = ending_symbols(self.endings, forms.endings[:, unknown])
        bands, costs = unknown_bands(symbols, forms), self.unknown_costs[symbols]
        bands[known], costs[known] = self.word_bands[found[known]], self.word_costs[found[known]]
        return Described(forms.hashes, symbols, bands, costs)


class Described(NamedTuple):
    """What one fold's model says of each word of a vocabulary."""

    hashes: Hashes
    symbols: NDArray[np.int16]
    bands: NDArray[np.uint8]
    costs: NDArray[np.float32]


class Scores(NamedTuple):
    """One item for each document in both arrays."""

    fluency: NDArray[np.float64]  # Higher is better, and most junk is below 0.
    perplexity: NDArray[np.float64]  # Unknown words count. It is NaN if there are no tokens.


@dataclass(frozen=True, eq=False)
class FluencyModel:
    """Scores any document alike, whether or not the atlas was made from it."""

    folds: Sequence[FoldModel]  # Model i scores fold i, and was fitted to the other documents.

    def score(self, corpus: Corpus) -> Scores:
        """Return the fluency and the perplexity of each document, in any vocabulary."""
        forms, count = WordForms.of(corpus.vocabulary), corpus.n_documents
        folds = folds_of(corpus, forms.hashes)
        sums, bands = np.zeros((count, 3)), np.zeros((count, len(BANDS)), np.int64)
        text = corpus.tokens, corpus.sentence_offsets, corpus.document_offsets
        memory = np.zeros((1 << _MEMORY_BITS, 2), np.uint64)
        for fold, model in enumerate(self.folds):
            if len(own := np.flatnonzero(folds == fold)):
                _add_up(*text, own, model.describe(forms), model.gains, memory, sums, bands)
        n_tokens, n_sentences = bands.sum(1), np.diff(corpus.document_offsets)
        earned, costs, repeats = sums.T
        band_shares = np.array([model.band_shares for model in self.folds])[folds]
        earned -= _divergence(bands, band_shares) + _DOUBT
        earned -= np.maximum(repeats - _USUAL_REPEATS * n_tokens, 0)
        costs += n_sentences * np.array([m.unknown_costs[BOUNDARY] for m in self.folds])[folds]
        with np.errstate(invalid="ignore", divide="ignore"):
            perplexity = np.exp(costs / (n_tokens + n_sentences))
            return Scores(np.maximum(earned / n_tokens, LOWEST).round(4), perplexity)

    def save(self, path: Path) -> None:
        arrays: arrayfile.Arrays = {}
        for fold, model in enumerate(self.folds):
            arrays |= arrayfile.nested(str(fold), model._asdict())
        arrayfile.save(path, FORMAT, arrays)

    @classmethod
    def load(cls, path: Path) -> "FluencyModel":
        arrays = arrayfile.load(path, FORMAT).arrays
        with arrayfile.checking(path, FORMAT):
            folds = [FoldModel(**arrayfile.section(str(fold), arrays)) for fold in range(FOLDS)]
            for model in folds:
                model.check()
        return cls(folds)


def ending_symbols(known: NDArray[np.uint32], endings: NDArray[np.uint32]) -> NDArray[np.int16]:
    """Return the symbol of each word's longest `known` ending, given `WordForms.endings`."""
    symbols = np.full(endings.shape[1], OTHER_ENDING, np.int16)
    for own in endings[::-1]:
        found = look_up(known, own)
        symbols[found >= 0] = FIRST_ENDING + found[found >= 0]
    return symbols


def unknown_bands(symbols: NDArray[np.int16], forms: WordForms) -> NDArray[np.uint8]:
    """Return the band that each word has if it is unknown, given the symbols of their endings."""
    bands = np.where(symbols == OTHER_ENDING, STRANGE, UNKNOWN)
    return np.where(forms.is_word, bands, SIGNS).astype(np.uint8)


def _divergence(counts: NDArray[np.int64], usual: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the nats that the junk model gains by knowing each document's counts of the bands."""
    rare = [KNOWN, UNKNOWN]
    n_tokens, rare_share = counts.sum(1), usual[:, rare].sum(1)
    own = counts[:, UNKNOWN] / np.maximum(counts[:, rare].sum(1), 1)
    unknown = np.minimum(own, np.maximum(_USUAL_UNKNOWN, usual[:, UNKNOWN] / rare_share))
    expected = usual.copy()
    expected[:, KNOWN], expected[:, UNKNOWN] = rare_share * (1 - unknown), rare_share * unknown
    expected *= n_tokens[:, None]
    ratios = np.divide(counts, expected, out=np.ones_like(expected), where=counts > 0)
    return np.maximum((counts * np.log(ratios)).sum(1) - _USUAL_DIVERGENCE * n_tokens, 0)


@kernel
def _add_up(
    tokens: NDArray[np.int32],
    sentences: NDArray[np.int64],
    documents: NDArray[np.int64],
    chosen: NDArray[np.int64],
    words: Described,
    gains: NDArray[np.int8],
    memory: NDArray[np.uint64],
    sums: NDArray[np.float64],
    bands: NDArray[np.int64],
) -> None:
    """For each chosen document, write its gain, cost and repeats to `sums`, and count its `bands`.

    A token is a repeat if it ends a run of four that the document has had before.
    A row of `memory` holds the hash of a run of four tokens, and the document that had it plus 1.
    """
    for document in chosen:
        earned, cost, repeats, run, mark = 0.0, 0.0, 0, np.uint64(0), np.uint64(document + 1)
        for sentence in range(documents[document], documents[document + 1]):
            previous = np.uint32(BOUNDARY)
            for token in tokens[sentences[sentence] : sentences[sentence + 1]]:
                word = np.uint32(token)
                symbol = np.uint32(words.symbols[word])
                gain = gains[previous, symbol] / GAIN_STEPS
                run = (run << np.uint64(16)) + words.hashes[word]
                slot = run >> np.uint64(64 - _MEMORY_BITS)
                is_repeat = memory[slot, 0] == run and memory[slot, 1] == mark
                memory[slot, 0], memory[slot, 1] = run, mark
                earned += min(gain, 0.0) if is_repeat or words.bands[word] == STRANGE else gain
                repeats += is_repeat
                cost += words.costs[word] - gain
                bands[document, words.bands[word]] += 1
                previous = symbol
            gain = gains[previous, BOUNDARY] / GAIN_STEPS
            earned += min(gain, 0.0)  # Ending a sentence well is too easy to earn anything.
            cost -= gain
        sums[document, 0], sums[document, 1], sums[document, 2] = earned, cost, repeats
