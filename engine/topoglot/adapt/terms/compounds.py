"""Translates an unknown word as an inflected form or a compound of words that the tables hold."""

from collections.abc import Sequence
from itertools import product

import numpy as np

from topoglot.adapt.terms.guesses import Guesses
from topoglot.mt.decoder import collect_options
from topoglot.mt.decoder.options import PASSED_THROUGH
from topoglot.mt.features import table_feature
from topoglot.mt.system import System
from topoglot.ragged import offsets_of, positions_of
from topoglot.text.corpus import Corpus
from topoglot.text.vocabulary import UNK

_MIN_PART = 4  # Letters
_MAX_DROPPED = 2  # Letters of an ending, or of the link between two parts.
_ENDINGS = (
    "",
    "e",
    "en",
    "n",
    "s",
    "t",
)  # Tried on a stem, in case the tables hold only that form.
_ANALYSES = 2  # Per word
_CHOICES = 6  # Translations tried per part


def translate_parts(system: System, words: Sequence[str]) -> Guesses:
    """Every combination of the parts' likeliest translations, in the parts' order."""
    analyses = _analyse(system, words)
    parts = sorted({part for _, *pair in analyses for part in pair if part})
    options = collect_options(system.tables[:1], Corpus.from_sentences([part] for part in parts))
    starts = options.phrase_offsets[options.spans[:, 2]]
    sizes = np.minimum(options.phrase_offsets[options.spans[:, 2] + 1] - starts, _CHOICES)
    sizes[options.table[starts] == PASSED_THROUGH] = 0

    # A word that is no compound has an empty first part, with one empty translation at the end.
    index = {part: i for i, part in enumerate([*parts, ""])}
    starts, sizes = np.append(starts, len(options)), np.append(sizes, 1)
    word, first, head = (
        np.array([(w, index[a], index[b]) for w, a, b in analyses], np.int64).reshape(-1, 3).T
    )
    counts = sizes[first] * sizes[head]
    analysis = np.repeat(np.arange(len(counts)), counts)
    left, right = np.divmod(positions_of(0 * counts, counts), sizes[head][analysis])
    rows = np.column_stack([starts[first][analysis] + left, starts[head][analysis] + right])

    pieces = Corpus.concatenate([options.targets, Corpus.from_sentences([[]])])
    pieces = pieces.take_sentences(rows.ravel())
    offsets = pieces.sentence_offsets[::2].copy()
    scores = np.pad(options.scores[table_feature(0)], [(0, 1), (0, 0)])
    return Guesses(
        word=word[analysis],
        text=Corpus(pieces.vocabulary, pieces.tokens, offsets, offsets_of([len(rows)])),
        table_scores=scores[rows].sum(axis=1),
        changed_letters=np.zeros(len(rows)),
    )


def _analyse(system: System, words: Sequence[str]) -> list[tuple[int, str, str]]:
    """(word's index, first part or "", last part); those that drop the fewest letters win."""
    vocabulary = system.tables[0].source_vocabulary

    def known(forms: list[tuple[int, int, int, str]]) -> dict[tuple[int, int], tuple[int, str]]:
        """For each (word, cut), the first of its (cost, form) that the table holds."""
        found = np.flatnonzero(vocabulary.ids([form[3] for form in forms]) != UNK)
        return {forms[i][:2]: forms[i][2:] for i in found[::-1].tolist()}

    dropped = range(_MAX_DROPPED + 1)
    heads = known(
        [
            (index, cut, drop + len(ending), word[cut : len(word) - drop] + ending)
            for index, word in enumerate(words)
            for cut in (0, *range(_MIN_PART - 1, len(word) - _MIN_PART + 1))
            for drop, ending in product(dropped, _ENDINGS[: None if cut == 0 else 1])
            if len(word) - drop - cut >= _MIN_PART
        ]
    )
    firsts = known(
        [
            (index, cut, drop + len(ending), words[index][: cut - drop] + ending)
            for index, cut in heads
            for drop, ending in product(dropped, _ENDINGS[:3])
            if cut - drop + len(ending) >= _MIN_PART and cut
        ]
    )
    ranked: dict[int, list[tuple[int, int, str, str]]] = {}
    for (index, cut), (cost, head) in heads.items():
        if first := (-1, "") if cut == 0 else firsts.get((index, cut)):
            ranked.setdefault(index, []).append((cost + first[0], cut, first[1], head))
    return [
        (index, first, head)
        for index, found in sorted(ranked.items())
        for _, _, first, head in sorted(found)[:_ANALYSES]
    ]
