"""How well a text's dictionary covers a part of it that was held out."""

from typing import Any

import numpy as np

from topoglot.errors import InputError
from topoglot.lm.preparation.vocabularies import subset
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import MARKERS

THRESHOLDS = range(10)


def split(corpus: Corpus, held_out_share: float, seed: int) -> tuple[Corpus, Corpus]:
    """Draw training and held-out sentences at random, both in the training part's vocabulary."""
    if corpus.n_sentences < 2:
        raise InputError("one sentence is too few to hold some out", "give one sentence a line")
    count = min(max(round(held_out_share * corpus.n_sentences), 1), corpus.n_sentences - 1)
    held_out = np.random.default_rng(seed).permutation(corpus.n_sentences) < count
    training = corpus.take_sentences(~held_out)
    vocabulary = subset(corpus.vocabulary, training.counts() > 0)
    return training.recoded(vocabulary), corpus.take_sentences(held_out).recoded(vocabulary)


def growth_curve(training: Corpus, held_out: Corpus) -> list[dict[str, Any]]:
    """Describe the dictionary of the words seen more often than each of `THRESHOLDS`.

    A row gives their number, their share of all words, and the rate of held-out tokens outside
    them.
    """
    counts, held_out_counts = (part.counts()[len(MARKERS) :] for part in (training, held_out))
    tokens = max(len(held_out.tokens), 1)
    return [
        {
            "threshold": threshold,
            "entries": int((counts > threshold).sum()),
            "share": float((counts > threshold).sum() / max(len(counts), 1)),
            "oov_rate": float(len(held_out.tokens) - held_out_counts[counts > threshold].sum())
            / tokens,
        }
        for threshold in THRESHOLDS
    ]
