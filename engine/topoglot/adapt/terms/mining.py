"""Offers the decoder a domain's own terms for words that the phrase tables lack.

Guesses come from spelling and from a word's parts. Only those that the domain's text holds are
kept, as in compositional term translation (Baldwin and Tanaka 2004), and the copy always competes.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topoglot.adapt.terms.cognates import Cognates
from topoglot.adapt.terms.compounds import translate_parts
from topoglot.adapt.terms.guesses import Guesses
from topoglot.atlas import Atlas
from topoglot.lm.model import LanguageModel
from topoglot.mt.decoder import Options
from topoglot.mt.decoder.options import PASSED_THROUGH
from topoglot.mt.features import LOG_FLOOR, UNKNOWN_PENALTY, table_feature
from topoglot.mt.system import System
from topoglot.ragged import offsets_of
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import UNK

# Per option: 1 if it is made of parts; 1 if it is a cognate; minus that one's changed letters.
TERMS = "DomainTerms0"
TERM_WEIGHTS = (0.0, -0.5, 0.3)

_ORIGIN = -2  # In `Options.table`
_LETTERS = range(6, 41)


class TermMiner:
    def __init__(self, system: System, atlas: Atlas) -> None:
        self._system, self._atlas = system, atlas

    def extend(self, options: Options, mixture: NDArray[np.float64]) -> Options:
        """Add the terms of the domain that `mixture` describes, and the feature `TERMS`."""
        options = options.with_scores({TERMS: np.zeros((len(options), len(TERM_WEIGHTS)))})
        copied = options.table[options.phrase_offsets[options.spans[:, 2]]] == PASSED_THROUGH
        positions = options.spans[copied, 0]
        ids, word_at = np.unique(options.source.tokens[positions], return_inverse=True)
        words = [options.source.vocabulary[id_] for id_ in ids.tolist()]
        # A word that the target language also uses, such as a name, is its own translation.
        foreign = self._model.vocabulary.ids(words) == UNK
        wanted = [
            i for i, w in enumerate(words) if foreign[i] and w.isalpha() and len(w) in _LETTERS
        ]
        if not wanted:
            return options
        asked = [words[i] for i in wanted]
        cognates = self._cognates.find(asked, self._system.tables[0].n_scores)
        guesses = Guesses.join([translate_parts(self._system, asked), cognates])
        kept = np.flatnonzero(self._in_domain(guesses.text, mixture))
        guesses = guesses.take(kept[np.argsort(guesses.word[kept], kind="stable")])
        sizes = np.bincount(np.array(wanted)[guesses.word], minlength=len(words))
        return _with_phrases(options, guesses, sizes, positions, word_at)

    @property
    def _model(self) -> LanguageModel:
        return self._atlas.mixture

    @cached_property
    def _cognates(self) -> Cognates:
        return Cognates(self._model.vocabulary)

    def _in_domain(self, text: Corpus, mixture: NDArray[np.float64]) -> NDArray[np.bool_]:
        """Whether each phrase occurs whole in the atlas, and the mixture makes it likelier."""
        model = self._model
        text = text.recoded(model.vocabulary)
        lengths, rows = np.diff(text.sentence_offsets), np.arange(text.n_sentences + 1)
        # An unknown word before each phrase hides the start of the sentence from it.
        tokens = np.insert(text.tokens, text.sentence_offsets[:-1], UNK)
        padded = replace(text, tokens=tokens, sentence_offsets=text.sentence_offsets + rows)
        firsts = (padded.sentence_offsets + rows)[:-1] + 1
        lasts = firsts + lengths - 1
        in_total, matched = model.token_matches(padded)
        in_mixture = model.token_log10_probs(padded, mixture)
        gains = np.cumsum(in_mixture - in_total, dtype=np.float64)
        # A small cluster is generous to words that it has never seen, which proves nothing.
        unseen = model.token_log10_probs(Corpus.from_sentences([["<unk>"] * 2]), mixture)[1]
        return (
            (matched[lasts] >= np.minimum(lengths, model.order))
            & (model.token_ids(padded)[lasts] != UNK)
            & (gains[lasts] > gains[firsts - 1])
            & (in_mixture[firsts] > unseen + np.log10(2))
        )


def _with_phrases(
    options: Options,
    guesses: Guesses,
    sizes: NDArray[np.int64],
    positions: NDArray[np.int64],
    word_at: NDArray[np.int64],
) -> Options:
    """Add a phrase per unknown word, with `sizes` guesses each, at the word's `positions`."""
    count, is_cognate = len(guesses.word), guesses.changed_letters > 0
    added = {
        table_feature(0): guesses.table_scores,
        UNKNOWN_PENALTY: np.full((count, 1), LOG_FLOOR),  # As for the copy, so neither gains by it.
        TERMS: np.column_stack([~is_cognate, is_cognate, is_cognate - guesses.changed_letters]),
    }
    scores = {
        name: np.vstack([old, added.get(name, np.zeros((count, old.shape[1])))], dtype=np.float32)
        for name, old in options.scores.items()
    }
    phrases = len(options.phrase_offsets) - 1 + word_at
    spans = np.column_stack([positions, np.ones_like(positions), phrases])[sizes[word_at] > 0]
    spans = np.concatenate([options.spans, spans])
    return replace(
        options,
        spans=spans[np.argsort(spans[:, 0], kind="stable")],
        phrase_offsets=np.append(options.phrase_offsets, len(options) + offsets_of(sizes)[1:]),
        targets=Corpus.concatenate([options.targets, guesses.text]).as_one_document(),
        links=np.append(options.links, np.ones(len(guesses.text.tokens), np.uint32)),
        scores=scores,
        table=np.append(options.table, np.full(count, _ORIGIN, np.int32)),
        pair=np.append(options.pair, np.zeros(count, np.int64)),
    )
