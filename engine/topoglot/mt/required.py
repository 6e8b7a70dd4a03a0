"""Makes the decoder give a known translation, exactly once, for some spans of the source."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.kernels.ragged import take_runs
from topoglot.mt.decoder import Options
from topoglot.mt.features import REORDERING, UNKNOWN_PENALTY
from topoglot.text.corpus import Corpus

ORIENTATIONS = tuple(np.log([0.7, 0.1, 0.2] * 2))  # These suit a phrase that has no counts.
REQUIRED = -3  # This marks an added option in `Options.table`.

Words = tuple[str, ...]


class Requirement(NamedTuple):
    position: int  # It counts within `Options.source.tokens`.
    length: int
    targets: tuple[Words, ...]  # One of these must translate the span.


class Fulfilment(NamedTuple):
    """Where an option holds the translation of a required span."""

    source_offset: int  # This is where the span starts within the option's source phrase.
    start: int  # This and `stop` count the option's target words.
    stop: int
    choice: int  # This is an index into `Requirement.targets`.


def with_requirements(
    options: Options, requirements: Sequence[Requirement]
) -> tuple[Options, dict[int, list[Fulfilment]]]:
    """Return options that fulfil the requirements, and by option where they do so.

    Each required span gets its translations as options of its own. A longer phrase around it keeps
    the options that contain one of them, so that what the table knows of the context is not lost.
    The requirements must be in order and must not overlap.
    """
    if not requirements:
        return options, {}
    starts, lengths = np.array([requirement[:2] for requirement in requirements]).T
    position, length, _ = options.spans.T
    firsts = np.searchsorted(starts + lengths, position, "right")
    stops = np.searchsorted(starts, position + length)
    touches = firsts < stops
    around = touches & (starts[firsts.clip(max=len(starts) - 1)] >= position)
    around &= (starts + lengths)[stops - 1] <= position + length

    added = _AddedPhrases(options)
    spans = [(r.position, r.length, added.own(r)) for r in requirements]
    rows = np.column_stack([options.spans, firsts, stops])[around].tolist()
    for at, size, phrase, first, stop in rows:
        inside = tuple(r._replace(position=r.position - at) for r in requirements[first:stop])
        # The span's own options are better than any that merely add words to it.
        if size > inside[0].length and (number := added.filtered(phrase, inside)) is not None:
            spans.append((at, size, number))
    united = np.concatenate([options.spans[~touches], np.array(spans, np.int64)])
    return added.appended(united)


class _AddedPhrases:
    """New phrases: first those made of requirements, then filtered copies of the table's."""

    def __init__(self, options: Options) -> None:
        self._options, self._words = options, options.targets.vocabulary.words()
        self._numbers: dict[object, int | None] = {}
        self._sizes: list[int] = []
        self._own: list[tuple[Words, int]] = []  # Each has the length of its source.
        self._copied: list[int] = []
        self._fulfilments: list[list[Fulfilment]] = []

    def _number(self, size: int) -> int:
        self._sizes.append(size)
        return len(self._options.phrase_offsets) - 2 + len(self._sizes)

    def own(self, requirement: Requirement) -> int | None:
        if (key := requirement[1:]) not in self._numbers:
            for choice, words in enumerate(requirement.targets):
                self._own.append((words, requirement.length))
                self._fulfilments.append([Fulfilment(0, 0, len(words), choice)])
            self._numbers[key] = self._number(len(requirement.targets))
        return self._numbers[key]

    def filtered(self, phrase: int, inside: tuple[Requirement, ...]) -> int | None:
        if (key := (phrase, inside)) not in self._numbers:
            options, before = self._options, len(self._copied)
            first, stop = options.phrase_offsets[phrase : phrase + 2].tolist()
            offsets = options.targets.sentence_offsets[first : stop + 1]
            tokens = options.targets.tokens[offsets[0] : offsets[-1]].tolist()
            words = tuple(map(self._words.__getitem__, tokens))
            for row, (start, end) in enumerate(pairwise((offsets - offsets[0]).tolist()), first):
                found = _fulfilments(words[start:end], inside)
                if found and not options.scores[UNKNOWN_PENALTY][row, 0]:
                    self._copied.append(row)
                    self._fulfilments.append(found)
            size = len(self._copied) - before
            self._numbers[key] = self._number(size) if size else None
        return self._numbers[key]

    def appended(self, spans: NDArray[np.int64]) -> tuple[Options, dict[int, list[Fulfilment]]]:
        options, rows, count = self._options, np.array(self._copied, np.int64), len(self._own)
        own = Corpus.from_sentences(words for words, _ in self._own)
        own_links = [(1 << min(size, 32)) - 1 for words, size in self._own for _ in words]
        links = take_runs(options.links.view(np.int32), options.targets.sentence_offsets, rows)[0]
        scores = {}
        for name, old in options.scores.items():
            values = np.zeros((count, old.shape[1])) + (ORIENTATIONS if name == REORDERING else 0)
            scores[name] = np.vstack([values, old[rows]])
        extended = options.with_phrases(
            spans,
            self._sizes,
            [own, options.targets.take_sentences(rows)],
            links=np.append(np.array(own_links, np.uint32), links.view(np.uint32)),
            scores=scores,
            table=np.append(np.full(count, REQUIRED, np.int32), options.table[rows]),
            pair=np.append(np.zeros(count, np.int64), options.pair[rows]),
        )
        return extended, dict(enumerate(self._fulfilments, len(options)))


def _fulfilments(words: Words, inside: Sequence[Requirement]) -> list[Fulfilment] | None:
    """Find each requirement in the words, in the source's order, and none a second time."""
    found, cursor, used = [], 0, Counter[Words]()
    for offset, _, targets in inside:
        places = (
            (start, choice, target)
            for start in range(cursor, len(words))
            for choice, target in enumerate(targets)
            if words[start : start + len(target)] == target
        )
        if (place := next(places, None)) is None:
            return None
        start, choice, target = place
        cursor = start + len(target)
        found.append(Fulfilment(offset, start, cursor, choice))
        used[target] += 1
    for target, count in used.items():
        if sum(words[at : at + len(target)] == target for at in range(len(words))) != count:
            return None
    return found
