"""How much a text reads like the language of an atlas, by a model that cannot memorise its pages.

The model is a bigram model over *symbols*. Each common word is a symbol of its own, and any other
word, known or not, has the symbol of its ending. The atlas's documents are divided into two
*folds* by a hash of their text, each fold has a model, and a document is scored by the model of the
fold that it does not fall into. So the atlas's own pages are as new to it as any others.
"""

from collections.abc import Sequence
from typing import TypeVar

T = TypeVar("T")

_SAMPLED_PARTS = 24


def spread_evenly(parts: Sequence[T]) -> list[T]:
    """Return a limited number of an atlas's parts, for a sample such as the model's."""
    count = min(len(parts), _SAMPLED_PARTS)
    return [parts[index * len(parts) // count] for index in range(count)]
