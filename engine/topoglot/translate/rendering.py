"""From the decoder's tokens to lines of cased, detokenised text."""

import heapq
from collections.abc import Sequence
from itertools import accumulate, groupby, islice, pairwise
from operator import add
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from topoglot.adapt.settings import TranslationSettings
from topoglot.adapt.source import SourceLine, SourceText, Tag
from topoglot.mt.decoder import Translations
from topoglot.mt.decoder.options import Spelling
from topoglot.mt.system import FEATURE_NAMES, System
from topoglot.mt.verbatim import is_verbatim
from topoglot.text.conventions import localised, with_paired_quotes
from topoglot.text.detokenizer import detokenize
from topoglot.text.marks import JOINER
from topoglot.translate.markup import place_tags
from topoglot.translate.results import Candidate


class _Choice(NamedTuple):
    """One translation of a line: a hypothesis for each of its sentences."""

    score: float
    rows: tuple[int, ...]


def render_lines(
    system: System, source: SourceText, found: Translations, settings: TranslationSettings
) -> list[list[Candidate]]:
    """Each line's candidates, best first, from the translations of the source's sentences."""
    hypotheses = _Hypotheses(source, found, system.target_tokenizer.pretokenized)
    choices = [hypotheses.best(line, settings.n_best) for line in range(len(source.lines))]
    flat = [(line, c) for line, some in zip(source.lines, choices, strict=True) for c in some]
    texts = [hypotheses.words(line, choice.rows) for line, choice in flat]
    if system.recaser is not None:
        texts = system.recaser.recase_lines(texts, [line.text for line, _ in flat])

    names = system.meta.get(FEATURE_NAMES, {})

    def candidate(line: SourceLine, choice: _Choice, words: list[str]) -> Candidate:
        if system.target_tokenizer.pretokenized:
            gaps = ["", *" " * (len(words) - 1), ""][: len(words) + 1]
        else:
            words, gaps = _spaced(line, with_paired_quotes(words), system.target_language)
            words = localised(words, line.words, system.languages)
        _spell_terms(words, gaps, hypotheses.terms(choice.rows))
        if line.tags:
            _insert_tags(line, words, gaps, hypotheses.links(choice.rows))
        text = "".join(map(add, gaps, [*words, ""]))
        if not settings.details:
            return Candidate(text, choice.score)
        fields = list(accumulate(gap.count(" ") for gap in gaps))
        links = {(line.fields[i], fields[j]) for i, j in hypotheses.links(choice.rows).tolist()}
        features = {names.get(k, k): v for k, v in hypotheses.features(choice.rows).items()}
        return Candidate(text, choice.score, features, sorted(links))

    candidates = (candidate(*pair, words) for pair, words in zip(flat, texts, strict=True))
    return [list(islice(candidates, len(some))) for some in choices]


class _Hypotheses:
    """The decoder's arrays as lists, with source positions counted from the start of the line."""

    def __init__(self, source: SourceText, found: Translations, pretokenized: bool) -> None:
        self._found, self._pretokenized = found, pretokenized
        self._line_offsets, self._offsets = source.line_offsets.tolist(), found.offsets.tolist()
        self._scores = found.scores.tolist()
        starts = source.sentences.sentence_offsets
        line_starts = np.repeat(starts[source.line_offsets[:-1]], np.diff(source.line_offsets))
        self._shifts = np.repeat(starts[:-1] - line_starts, np.diff(found.offsets)).tolist()
        used, tokens = np.unique(found.text.tokens, return_inverse=True)
        vocabulary = [found.text.vocabulary[id_] for id_ in used.tolist()]
        self._verbatim = set(filter(is_verbatim, vocabulary))
        self._words = [vocabulary[token] for token in tokens.tolist()]
        self._word_offsets = found.text.sentence_offsets.tolist()
        self._copied_from = found.copied_from.tolist()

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

    def words(self, line: SourceLine, rows: Sequence[int]) -> list[str]:
        """Copied words are spelled as in the source; punctuation keeps its normal form."""
        words = []
        for row in rows:
            tokens = slice(self._word_offsets[row], self._word_offsets[row + 1])
            for word, copied in zip(self._words[tokens], self._copied_from[tokens], strict=True):
                if copied >= 0 and (self._pretokenized or word[0].isalnum()):
                    word = line.spellings[self._shifts[row] + copied]
                elif word in self._verbatim and word in line.words:
                    word = line.spellings[line.words.index(word)]
                words.append(word)
        return words

    def terms(self, rows: Sequence[int]) -> list[tuple[int, Spelling]]:
        """Each glossary term's place among the line's words, and how it is written."""
        found, options, terms, place = self._found, self._found.options, [], 0
        for row in rows if options.spellings else ():
            segments = found.segments[found.segment_offsets[row] : found.segment_offsets[row + 1]]
            for option in segments[:, 0].tolist():
                if options.table[option] == options.forced_table:
                    terms.append((place, options.spellings[options.pair[option]]))
                place += len(options.targets.sentence(option))
        return terms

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


def _spell_terms(words: list[str], gaps: list[str], terms: list[tuple[int, Spelling]]) -> None:
    """Write glossary terms as given, but for the capital that starts a sentence."""
    for first, spelling in terms:
        opens = words[first][:1].isupper() and (first == 0 or words[first - 1] in (".", "!", "?"))
        for place, (gap, word) in enumerate(spelling, first):
            words[place], gaps[place] = word, gap if place > first else gaps[place]
        if opens and words[first].islower():
            words[first] = words[first].capitalize()


def _insert_tags(
    line: SourceLine, words: list[str], gaps: list[str], links: NDArray[np.int64]
) -> None:
    tags = place_tags(line.tags, links, len(line.words), len(words))
    for position, group in groupby(tags, key=lambda tag: tag.position):
        after_word = position > 0 and words[position - 1][-1].isalnum()
        gaps[position] = _with_tags(gaps[position], list(group), after_word)
    gaps[0] = gaps[0].lstrip()
    gaps[-1] = gaps[-1].rstrip()


def _spaced(line: SourceLine, words: list[str], language: str) -> tuple[list[str], list[str]]:
    """The words as written, and the space before each and after the last.

    Neighbours that touch in the source, like the halves of `%1`, touch in the translation too,
    and the parts of a name keep their hyphen, as in `Stevens-Johnson`.
    """
    touching = {
        pair
        for pair, (left, right) in zip(pairwise(line.words), pairwise(line.fields), strict=True)
        if left == right and not (pair[0][-1].isalnum() and pair[1][0].isalnum())
    }
    triples = zip(line.words, line.words[1:], line.words[2:], strict=False)
    hyphenated = {(left, right) for left, between, right in triples if between == JOINER}
    text, cursor, previous = detokenize(words, language), 0, ""
    written, gaps = ["-" if word == JOINER else word for word in words], []
    for word in written:
        start = max(cursor, text.find(word, cursor))
        pair = previous, word.lower()
        gap = "-" if pair in hyphenated and not word[0].islower() else text[cursor:start]
        gaps.append("" if pair in touching else gap)
        cursor, previous = start + len(word), word.lower()
    return written, [*gaps, ""]


def _with_tags(gap: str, tags: list[Tag], after_word: bool) -> str:
    """Fill the gap between two words with tags, spaced as in the source where the gap allows."""
    inner = [left.space_after or right.space_before for left, right in pairwise(tags)]
    spaces = [tags[0].space_before, *inner, tags[-1].space_after]
    closes = [tag.text.startswith("</") for tag in tags]
    if not gap:
        spaces[0] &= after_word or tags[0].space_after
        spaces[-1] &= not closes[-1]
    elif not any(spaces):
        spaces[[*closes, False].index(False)] = True
    texts = [*(tag.text for tag in tags), ""]
    return "".join(" " * space + text for space, text in zip(spaces, texts, strict=True))
