"""Choosing the words that a model knows. Every other word is counted as `<unk>`."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError
from topoglot.lm.preparation.tokenizer import UnitTokenizer
from topoglot.text.corpus import Corpus
from topoglot.text.files import read_lines
from topoglot.text.spelling import normalised
from topoglot.text.vocabulary import MARKERS, Vocabulary


def read_word_list(path: Path, tokenizer: UnitTokenizer) -> Vocabulary:
    """Read the first field of each line, spelt as the tokenizer would. A lexicon is such a list."""
    rows = [fields for line in read_lines(path) if (fields := line.encode().split())]
    if not rows or (len(rows) == 1 and len(rows[0]) > 2):
        raise InputError("this is not a list of words", "give one word a line", path)
    text = "\n".join(fields[0].decode() for fields in rows if fields[0] != b"<UNK>")
    text = text if tokenizer.pretokenized else normalised(text)
    words = (text.lower() if tokenizer.lowercase else text).split("\n")
    if tokenizer.spoken:
        return tokenizer.say(Corpus.from_sentences([word] for word in words)).vocabulary
    return Vocabulary.from_words(filter(None, words))


def most_frequent(corpus: Corpus, size: int) -> Vocabulary:
    """Keep the markers and the `size` most frequent words. Ties go to the earlier word."""
    counts = corpus.counts()
    counts[: len(MARKERS)] = counts.max() + 1
    chosen = np.zeros(len(counts), np.bool_)
    chosen[np.argsort(-counts, kind="stable")[: len(MARKERS) + size]] = True
    return subset(corpus.vocabulary, chosen)


def subset(vocabulary: Vocabulary, chosen: NDArray[np.bool_]) -> Vocabulary:
    """Keep the markers and the chosen words, in their order."""
    return vocabulary.take(np.flatnonzero(chosen).astype(np.int32))
