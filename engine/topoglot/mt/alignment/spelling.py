"""What the spelling of two words says about their being translations."""

import unicodedata
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline, kernel
from topoglot.text.vocabulary import Vocabulary

# Words of equal spelling, such as names and numbers, get this many extra links.
_SAME_WORD_PRIOR = 1.0
_SAME_STEM_PRIOR = 0.3

_STEM_LETTERS = 5


class Spellings(NamedTuple):
    """Two numbers per word of one language, which compare with those of the other."""

    words: NDArray[np.int32]
    stems: NDArray[np.int32]  # The first letters, without case and accents


def spellings_of(source: Vocabulary, target: Vocabulary) -> tuple[Spellings, Spellings]:
    stems: dict[str, int] = {}

    def number(vocabulary: Vocabulary) -> NDArray[np.int32]:
        ids = [stems.setdefault(_stem(word), len(stems)) for word in vocabulary.words()]
        return np.array(ids, np.int32)

    return (
        Spellings(source.map_to(target), number(source)),
        Spellings(np.arange(len(target), dtype=np.int32), number(target)),
    )


@inline
def spelling_prior(own: Spellings, word: int, other: Spellings, partner: int) -> float:
    if own.stems[word] != other.stems[partner]:
        return 0.0
    return _SAME_WORD_PRIOR if own.words[word] == other.words[partner] else _SAME_STEM_PRIOR


@kernel
def add_spelling_priors(
    source: Spellings,
    sources: NDArray[np.int32],
    target: Spellings,
    targets: NDArray[np.int32],
    counts: NDArray[np.float32],
) -> None:
    for pair in range(len(counts)):
        counts[pair] += spelling_prior(source, sources[pair], target, targets[pair])


def _stem(word: str) -> str:
    if not word.isascii():
        letters = unicodedata.normalize("NFD", word)
        word = "".join(letter for letter in letters if not unicodedata.combining(letter))
    return word.casefold()[:_STEM_LETTERS]
