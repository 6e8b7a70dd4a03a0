"""What a dictionary's words teach about unlisted ones that begin or end like them.

`Spiegel` alone is `mirror`, but many listed compounds that end in it end in `level`. Most listed
words in `-azol` become `-azole`.
"""

from collections import Counter
from collections.abc import Callable
from os.path import commonprefix

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from topoglot.dictionary.index import Dictionary

_KEY_BYTES = 8
_SHORTEST_REST = 3  # A listed word must have this many letters besides those that it shares.
_MOST_EXAMPLES = 40
_FEWEST_EXAMPLES = 3
_ENDING_LETTERS = (5, 4, 3)


class Analogies:
    """The dictionary's single source words, sorted by their first bytes and by their last."""

    def __init__(self, dictionary: Dictionary) -> None:
        self._source, self._target = dictionary.source, dictionary.target
        data, offsets = self._source.strings.data, self._source.strings.offsets
        spaced = np.logical_or.reduceat(data == ord(" "), offsets[:-1])
        listed = np.diff(self._source.key_offsets) > 0
        ids = np.flatnonzero(listed & ~spaced & (np.diff(offsets) > 2 * _SHORTEST_REST))
        windows = sliding_window_view(data, _KEY_BYTES)
        self._sorted = []
        for starts, layout in (offsets[ids], ">u8"), (offsets[ids + 1] - _KEY_BYTES, "<u8"):
            keys = windows[starts].view(layout)[:, 0].astype(np.uint64)
            order = np.argsort(keys, stable=True)
            self._sorted.append((keys[order], ids[order]))

    def as_head(self, part: str) -> Counter[str]:
        """How many compounds that end in `part` have each word as the second of two."""
        translations = (text.split() for _, text in self._examples(part, last=True))
        return Counter(words[1] for words in translations if len(words) == 2)

    def as_modifier(self, part: str) -> Counter[str]:
        """How many compounds of `part` and a listed word have each word as the first of two."""
        examples = self._examples(part, last=False)
        listed = self._source.holds(word[len(part) :] for word, _ in examples)
        translations = (text.split() for (_, text), ok in zip(examples, listed, strict=True) if ok)
        return Counter(words[0] for words in translations if len(words) == 2)

    def respelled(self, word: str, spell: Callable[[str], str]) -> str:
        """`word` changed as most listed words that end like it are, or else as it is.

        `spell` makes the changes that do not depend on the ending.
        """
        ours = spell(word)
        for letters in _ENDING_LETTERS:
            examples, votes = self._examples(word[-letters:], last=True), Counter[str]()
            for source, text in examples:
                theirs = spell(source)
                changed = len(theirs) - len(commonprefix([theirs, text]))  # noqa: RUF071
                if " " not in text and changed <= letters:
                    votes[ours[: len(ours) - changed] + text[len(theirs) - changed :]] += 1
            if len(examples) >= _FEWEST_EXAMPLES:
                return (
                    max(votes, key=votes.__getitem__) if 2 * votes.total() > len(examples) else word
                )
        return word

    def _examples(self, piece: str, last: bool) -> list[tuple[str, str]]:
        """Some longer words that begin or end with `piece`, each with its first translation."""
        source, target, (keys, ids) = self._source, self._target, self._sorted[last]
        known = piece.encode(errors="replace")[:: -1 if last else 1][:_KEY_BYTES]
        low, high = (
            np.uint64(int.from_bytes(known.ljust(_KEY_BYTES, b))) for b in (b"\0", b"\xff")
        )
        ids = ids[keys.searchsorted(low) : keys.searchsorted(high, "right")]
        ids = ids[:: len(ids) // _MOST_EXAMPLES + 1]
        senses = source.rows[source.key_rows[source.key_offsets[ids]], 3]
        rows = target.sense_offsets[senses]
        translated = rows < target.sense_offsets[senses + 1]
        words = map(source.strings.__getitem__, ids[translated].tolist())
        texts = map(target.strings.__getitem__, target.rows[rows[translated], 0].tolist())
        return [
            (word, text.lower())
            for word, text in zip(words, texts, strict=True)
            if len(word) >= len(piece) + _SHORTEST_REST
            and (word.endswith(piece) if last else word.startswith(piece))
        ]
