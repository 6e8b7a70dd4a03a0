"""What fitting and scoring both need to know of a text: its words' forms, and its folds."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import kernel
from topoglot.text.cleaning.hashing import Hashes, word_hashes
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import Vocabulary

FOLDS = 2
ENDING_LENGTHS = (3, 2)  # These are in bytes. The longest ending that has a symbol counts.
_FOLD_TOKENS = 8


class WordForms(NamedTuple):
    """One item for each word of a vocabulary in every array."""

    hashes: Hashes
    endings: NDArray[np.uint32]  # (len(ENDING_LENGTHS), words)
    is_word: NDArray[np.bool_]  # Whether it starts with a letter, unlike numbers and punctuation.

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> "WordForms":
        data, starts, stops = vocabulary.data, vocabulary.offsets[:-1], vocabulary.offsets[1:]
        first = data[starts]
        # In UTF-8, 0xC2 and 0xE2 lead the blocks of punctuation and signs.
        is_word = ((first | 32) - np.uint8(ord("a")) < 26) | ((first > 0xC2) & (first != 0xE2))
        endings = np.zeros((len(ENDING_LENGTHS), len(starts)), np.uint32)
        for row, length in enumerate(ENDING_LENGTHS):
            for back in range(length, 0, -1):
                byte = np.where(stops - back >= starts, data[stops - back], 0)
                endings[row] = endings[row] << 8 | byte
        is_number = first - np.uint8(ord("0")) < 10
        return cls(word_hashes(vocabulary), np.where(is_word, endings, is_number), is_word)


def folds_of(corpus: Corpus, hashes: Hashes) -> NDArray[np.uint8]:
    """Return the fold of each document, given the hashes of the corpus's words.

    It follows from the end of the longest sentence, which cleaning hardly ever changes. So a page,
    its cleaned text and its near-duplicates fall into the same fold.
    """
    folds = np.empty(corpus.n_documents, np.uint8)
    _find_folds(corpus.tokens, corpus.sentence_offsets, corpus.document_offsets, hashes, folds)
    return folds


@kernel
def _find_folds(
    tokens: NDArray[np.int32],
    sentences: NDArray[np.int64],
    documents: NDArray[np.int64],
    hashes: Hashes,
    out: NDArray[np.uint8],
) -> None:
    for document in range(len(out)):
        start = stop = 0
        for sentence in range(documents[document], documents[document + 1]):
            if sentences[sentence + 1] - sentences[sentence] > stop - start:
                start, stop = sentences[sentence], sentences[sentence + 1]
        value = np.uint64(0)
        for token in tokens[max(start, stop - _FOLD_TOKENS) : stop]:
            value += hashes[np.uint32(token)]
        out[document] = (value >> np.uint64(32)) % np.uint64(FOLDS)
