"""From the decoder's tokens to lines of cased, detokenised text."""

import heapq
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from itertools import accumulate, islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.adapt.settings import TranslationSettings
from topoglot.mt.confidence import confidences
from topoglot.mt.decoder import Translations
from topoglot.mt.required import Fulfilment
from topoglot.mt.system import FEATURE_NAMES, System
from topoglot.text.conventions import fitted_to_neighbours, with_paired_quotes
from topoglot.text.detokenizer import written
from topoglot.text.marks import JOINER
from topoglot.translate.markup import place_tags, tags_of, with_tags
from topoglot.translate.parts import Parts, Placed, assembled, text_of
from topoglot.translate.phrase_input import PhraseInput, field_starts, touching
from topoglot.translate.results import Candidate
from topoglot.translate.spacing import Word, anchored, gaps_before

_SENTENCE_ENDS = (".", "!", "?")


class _Choice(NamedTuple):
    """One translation of a line: a hypothesis for each of its sentences."""

    score: float
    rows: tuple[int, ...]


def render_lines(
    system: System,
    given: PhraseInput,
    found: Translations,
    fulfilments: Mapping[int, list[Fulfilment]],
    settings: TranslationSettings,
) -> list[list[Candidate]]:
    """Return each line's candidates, best first, from the translations of its sentences."""
    lines, hypotheses = given.source.lines, _Hypotheses(system, given, found, fulfilments)
    choices = [hypotheses.best(line, settings.n_best) for line in range(len(lines))]
    flat = [(line, choice) for line, some in enumerate(choices) for choice in some]
    texts = [hypotheses.spelled(line, choice.rows) for line, choice in flat]
    if system.recaser is not None:
        texts = system.recaser.recase_lines(texts, [lines[line].text for line, _ in flat])
    candidates = (
        _candidate(system, given, hypotheses, line, choice, cased, settings.details)
        for (line, choice), cased in zip(flat, texts, strict=True)
    )
    return [list(islice(candidates, len(some))) for some in choices]


def _candidate(
    system: System,
    given: PhraseInput,
    hypotheses: "_Hypotheses",
    index: int,
    choice: _Choice,
    cased: list[str],
    details: bool,
) -> Candidate:
    line, segment, extents = (
        given.source.lines[index],
        given.segments[index],
        given.words_of_spans(index),
    )
    tokens, is_raw = hypotheses.tokens(choice.rows), not system.target_tokenizer.pretokenized
    if is_raw:
        tokens = with_paired_quotes(tokens)
        cased = fitted_to_neighbours(with_paired_quotes(cased), system.target_language)
    words, in_span = [*map(Word, tokens)], [False] * len(line.words)
    owners = np.arange(len(tokens))  # The word that each token is, or is part of.
    span_at = {first: span for span, (first, stop) in enumerate(extents) if first < stop}
    # From the last to the first, each span's tokens become one word.
    for first, start, stop, chosen in reversed(hypotheses.required(choice.rows) if span_at else []):
        span = span_at[first]
        text = segment.spans[span].targets[chosen]
        opens = start == 0 or tokens[start - 1] in _SENTENCE_ENDS
        if opens and segment.spans[span].kind == "term" and cased[start][:1].isupper():
            text = text[:1].upper() + text[1:] if text.split()[0].islower() else text
        words[start:stop] = [Word("0" if text[:1].isdigit() else "x0", *extents[span], span)]
        cased[start:stop] = [text]
        in_span[first : extents[span][1]] = [True] * (extents[span][1] - first)
        owners[start:] = (owners[start:] - (stop - start - 1)).clip(start)

    has_markup = len(span_at) < len(extents)
    joins = touching(line)
    for at in reversed(range(1, len(words) if has_markup or JOINER in tokens else 0)):
        left, word, right = words[at - 1], words[at], words[min(at + 1, len(words) - 1)]
        # No tag may divide `doesn't`, and no new hyphen may turn `5` into `-5` or `%d` into `%d-`.
        is_clitic = has_markup and word.token == "'t" and left.span < 0
        is_stray = word.token == JOINER and (
            right is word or not (left.token[-1].isalnum() and right.token[0].isalnum())
        )
        is_stray |= word.token == JOINER and any(
            each.span >= 0 and segment.spans[each.span].kind != "term" and not joins[edge]
            for each, edge in ((left, left.stop), (right, right.first))
        )
        if is_clitic or is_stray:
            cased[at - 1] += cased[at] * is_clitic
            del words[at], cased[at]
            owners[owners >= at] -= 1

    if is_raw:
        words = anchored(words, line.words, in_span)
        for at, word in enumerate(words):  # What was copied keeps its capitals, as `N` and `EU` do.
            if word.span < 0 < word.first and line.spellings[word.first].isupper():
                cased[at] = line.spellings[word.first]
        gaps = gaps_before(words, cased, line.words, in_span, joins, system.languages)
        cased = [
            text if word.span >= 0 else written(text)
            for word, text in zip(words, cased, strict=True)
        ]
    else:
        gaps = [" " * (position > 0) for position in range(len(words))]
    links = hypotheses.links(choice.rows) if has_markup or details else np.empty((0, 2), np.int64)
    links[:, 1] = owners[links[:, 1]]
    pieces: list[Parts] = [
        [text if word.span < 0 else Placed(word.span, text)]
        for word, text in zip(words, cased, strict=True)
    ]
    tags = []
    if has_markup:
        tags = tags_of(segment, (first for first, stop in extents if first == stop))
        tags = place_tags(tags, links, len(line.words), len(words))
    parts = with_tags(pieces, gaps, tags)
    text, places = assembled(parts) if extents else (text_of(parts), [])

    features = field_links = None
    if details:
        names = system.meta.get(FEATURE_NAMES, {})
        features = {names.get(k, k): v for k, v in hypotheses.features(choice.rows).items()}
        fields = given.fields(index), _fields(parts, pieces, text)
        field_links = sorted({(fields[0][i], fields[1][j]) for i, j in links.tolist()})
    unknown = (line.spellings[position] for position in hypotheses.copied(choice.rows))
    return Candidate(
        text,
        choice.score,
        features,
        field_links,
        hypotheses.confidence(choice.rows),
        tuple(dict.fromkeys(filter(str.isalpha, unknown))),
        places,
    )


def _fields(parts: Parts, words: list[Parts], text: str) -> list[int]:
    """Return, for each word, which whitespace-separated field of the text holds it."""
    starts, fields = field_starts(text), list[int]()
    offsets = accumulate((len(text_of([part])) for part in parts), initial=0)
    for part, offset in zip(parts, offsets, strict=False):
        if len(fields) < len(words) and part == words[len(fields)][0]:
            fields.append(bisect_right(starts, offset) - 1)
    return fields


class _Hypotheses:
    """The decoder's arrays as lists, with source positions counted from the start of the line."""

    def __init__(
        self,
        system: System,
        given: PhraseInput,
        found: Translations,
        fulfilments: Mapping[int, list[Fulfilment]],
    ) -> None:
        source = given.source
        self._found, self._lines, self._fulfilments = found, source.lines, fulfilments
        self._pretokenized = system.target_tokenizer.pretokenized
        self._line_offsets, self._offsets = source.line_offsets.tolist(), found.offsets.tolist()
        self._scores, self._confidences = found.scores.tolist(), confidences(found).tolist()
        starts = source.sentences.sentence_offsets
        line_starts = np.repeat(starts[source.line_offsets[:-1]], np.diff(source.line_offsets))
        self._shifts = np.repeat(starts[:-1] - line_starts, np.diff(found.offsets)).tolist()
        self._lengths = np.repeat(np.diff(starts), np.diff(found.offsets)).tolist()
        used, tokens = np.unique(found.text.tokens, return_inverse=True)
        vocabulary = [found.text.vocabulary[id_] for id_ in used.tolist()]
        self._words = [vocabulary[token] for token in tokens.tolist()]
        self._word_offsets = found.text.sentence_offsets.tolist()
        self._copied_from = found.copied_from.tolist()
        self._phrase_lengths = found.target_lengths

    def best(self, line: int, count: int) -> list[_Choice]:
        choices = [_Choice(0.0, ())]
        for sentence in range(self._line_offsets[line], self._line_offsets[line + 1]):
            extended = (
                _Choice(choice.score + self._scores[row], (*choice.rows, row))
                for choice in choices
                for row in range(self._offsets[sentence], self._offsets[sentence + 1])
            )
            choices = heapq.nlargest(count, extended, key=lambda choice: choice.score)
        return choices

    def _range(self, row: int) -> slice:
        return slice(self._word_offsets[row], self._word_offsets[row + 1])

    def tokens(self, rows: Sequence[int]) -> list[str]:
        return [word for row in rows for word in self._words[self._range(row)]]

    def copied(self, rows: Sequence[int]) -> list[int]:
        """Return the positions of the source words that were passed through."""
        return [
            self._shifts[row] + position
            for row in rows
            for position in self._copied_from[self._range(row)]
            if position >= 0
        ]

    def spelled(self, index: int, rows: Sequence[int]) -> list[str]:
        """Copied words are spelled as in the source; punctuation keeps its normal form."""
        line, words = self._lines[index], []
        for row in rows:
            tokens = self._range(row)
            for word, copied in zip(self._words[tokens], self._copied_from[tokens], strict=True):
                if copied >= 0 and (self._pretokenized or word[0].isalnum()):
                    word = line.spellings[self._shifts[row] + copied]
                elif word[0].isdigit() and word in line.words:
                    word = line.spellings[line.words.index(word)]
                words.append(word)
        return words

    def required(self, rows: Sequence[int]) -> list[tuple[int, int, int, int]]:
        """Return each required span's first source word, its target tokens, and the choice."""
        found, spans, place = self._found, [], 0
        for row in rows:
            own = slice(found.segment_offsets[row], found.segment_offsets[row + 1])
            phrases = zip(
                found.segments[own].tolist(), self._phrase_lengths[own].tolist(), strict=True
            )
            for (option, position, _), length in phrases:
                for offset, start, stop, choice in self._fulfilments.get(option, ()):
                    first = self._shifts[row] + position + offset
                    spans.append((first, place + start, place + stop, choice))
                place += length
        return spans

    def confidence(self, rows: Sequence[int]) -> float | None:
        size = sum(self._lengths[row] for row in rows)
        return sum(self._confidences[r] * self._lengths[r] for r in rows) / size if size else None

    def links(self, rows: Sequence[int]) -> NDArray[np.int64]:
        found, parts, n_words = self._found, [np.empty((0, 2), np.int64)], 0
        for row in rows:
            links = found.links[found.link_offsets[row] : found.link_offsets[row + 1]]
            parts.append(links + np.array([self._shifts[row], n_words]))
            n_words += self._word_offsets[row + 1] - self._word_offsets[row]
        return np.concatenate(parts)

    def features(self, rows: Sequence[int]) -> dict[str, list[float]]:
        weights, values = self._found.weights, self._found.features[list(rows)].sum(axis=0).tolist()
        return {name: values[weights.columns(name)] for name in weights}
