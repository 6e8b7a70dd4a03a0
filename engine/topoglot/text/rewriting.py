"""Rewriting a corpus by a rule that is worked out once per type."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import offsets_of, take_runs
from topoglot.text.corpus import Corpus
from topoglot.text.marks import ESCAPED_MARKERS
from topoglot.text.vocabulary import MARKERS


def types_of(corpus: Corpus) -> list[str]:
    return corpus.vocabulary.words()[len(MARKERS) :]


def rewritten(corpus: Corpus, replacements: Sequence[Sequence[str]]) -> Corpus:
    """Replace each of `types_of(corpus)` by any number of tokens."""
    escaped = [[ESCAPED_MARKERS.get(word, word) for word in words] for words in replacements]
    rules = Corpus.from_sentences([*([marker] for marker in MARKERS), *escaped])
    tokens, starts = take_runs(rules.tokens, rules.sentence_offsets, corpus.tokens)
    offsets = starts[corpus.sentence_offsets]
    return replace(corpus, vocabulary=rules.vocabulary, tokens=tokens, sentence_offsets=offsets)


def without(corpus: Corpus, dropped: NDArray[np.bool_]) -> Corpus:
    """The corpus without the tokens that are marked."""
    offsets = offsets_of(~dropped)[corpus.sentence_offsets]
    return replace(corpus, tokens=corpus.tokens[~dropped], sentence_offsets=offsets)


def sentence_starts(corpus: Corpus) -> NDArray[np.bool_]:
    starts = np.zeros(len(corpus.tokens) + 1, np.bool_)
    starts[corpus.sentence_offsets] = True
    return starts[:-1]
