"""Fills in the letters that a model cannot write, such as the Ä and Ö that T5 lacks."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cached_property
from itertools import filterfalse, islice

from topoglot.atlas import Atlas
from topoglot.text.vocabulary import UNK

GAP = "\ufffd"  # This stands in a model's output where it wrote its unknown token.

_GAPPED_WORD = re.compile(rf"(?<![\w{GAP}])([^\W\d_]*){GAP}([^\W\d_]*)(?![\w{GAP}])")
_LEAST_LETTERS = 4  # Fewer letters than these say too little about the missing one.
_MOST_MISSING = 64


class MissingLetters:
    """Chooses the letter that makes the commonest word of an atlas, or the start of a compound.

    Args:
        atlas: An atlas in the language that the model writes.
        can_write: Tells whether the model has a token for a character.
    """

    def __init__(self, atlas: Atlas, can_write: Callable[[str], bool]) -> None:
        self._model, self._can_write = atlas.mixture, can_write

    def filled(self, text: str) -> str:
        """Return `text` with a letter in each `GAP` for which the atlas has a word."""
        return _GAPPED_WORD.sub(self._word, text)

    def _word(self, match: re.Match[str]) -> str:
        before, after = match.groups()
        inside = bool(before) and not (before + after).isupper()
        letters = [each for each in self._missing if each.islower() or not inside]
        for length in range(len(after), max(_LEAST_LETTERS - len(before), 0) - 1, -1):
            words = [(before + letter + after[:length]).lower() for letter in letters]
            ids = self._model.vocabulary.ids(words)
            known = [at for at, id_ in enumerate(ids) if id_ != UNK]
            if known:
                best = known[int(self._model.score([words[at] for at in known]).argmax())]
                return before + letters[best] + after
        return match[0]

    @cached_property
    def _missing(self) -> list[str]:
        """The commonest letters of the atlas that the model cannot write."""
        counts = Counter("".join(self._model.vocabulary.words()))
        own = [each for each, _ in counts.most_common() if each.isalpha()]
        forms = [form for each in own for form in (each, each.upper()) if len(form) == 1]
        return [*islice(filterfalse(self._can_write, forms), _MOST_MISSING)]
