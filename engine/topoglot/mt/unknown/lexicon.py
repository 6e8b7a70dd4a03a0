"""The single words that a system knows, from its phrase tables and its dictionary together."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from topoglot.mt.system import System
from topoglot.mt.words import WordTranslations, best_translations, word_counts
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import Vocabulary

_LISTED_COUNT = 3.0  # An entry in the dictionary counts as this many occurrences in training.
_MOST_COUNT = 10.0  # Against that entry, the tables count as at most this many.


def source_words(system: System) -> tuple[Vocabulary, NDArray[np.float64]]:
    """Return the words that have a translation, and how often each was seen."""
    parts = [table.source_vocabulary for table in system.tables]
    if system.dictionary is not None:
        parts.append(system.dictionary.source.single_words())
    vocabulary, ids = Vocabulary.merge(parts)
    counts = word_counts(system, vocabulary)
    if system.dictionary is not None:
        counts[ids[-1]] += _LISTED_COUNT
    return vocabulary, counts


def translations_of(system: System, words: Sequence[str], count: int) -> WordTranslations:
    """Return each word's likeliest translations, which have one or two words."""
    learnt = best_translations(system, words, count)
    if system.dictionary is None:
        return learnt
    from topoglot.dictionary.matching import Match
    from topoglot.dictionary.senses import shares_of

    entries = [
        (index, text, share)
        for index, word in enumerate(words)
        for text, share in shares_of(Match((word,), [], word, word), system.dictionary)[0][:count]
    ]
    listed = system.target_tokenizer.encode([text for _, text, _ in entries])
    word = np.append(learnt.word, np.array([index for index, _, _ in entries], np.int64))
    evidence = np.append(
        learnt.share * word_counts(system, words).clip(max=_MOST_COUNT)[learnt.word],
        [share * _LISTED_COUNT for _, _, share in entries],
    )
    text = Corpus.concatenate([learnt.text, listed])
    rows = np.flatnonzero(np.isin(np.diff(text.sentence_offsets), (1, 2)))
    rows = rows[np.argsort(word[rows], kind="stable")]
    shares = evidence[rows] / np.bincount(word, evidence)[word[rows]]
    return WordTranslations(word[rows], text.take_sentences(rows), shares)
