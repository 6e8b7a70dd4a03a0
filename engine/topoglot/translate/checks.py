"""Checks a translation against its source, whichever engine or memory it came from."""

import re
from dataclasses import replace
from functools import cache

from topoglot.text.languages import primary_code
from topoglot.text.lemmas import stop_words_of
from topoglot.text.negation import loses_negation
from topoglot.translate.engine import Segment
from topoglot.translate.lengths import has_odd_length
from topoglot.translate.protection.finding import hidden
from topoglot.translate.protection.literals import placeholders_in
from topoglot.translate.protection.quantities import digit_runs
from topoglot.translate.results import Candidate, Flag

_WORD = re.compile(r"[^\W\d_]{2,}")  # A single letter, as in `3 x 5`, tells no language.
_FEWEST_WORDS = 4  # The language of a shorter line cannot be told.
# Each failed check leaves this share of the confidence. The engine has counted unknown words.
# A line in another language, such as an address, is copied, and that is usually right.
_TRUST: dict[Flag, float] = {"number": 0.7, "placeholder": 0.5, "negation": 0.7, "term": 0.7}
_TRUST |= {"length": 0.7, "copy": 0.5}


def failed_checks(segment: Segment, text: str, languages: tuple[str, str]) -> list[Flag]:
    """Return what the translation `text` has lost of the segment, or added to it."""
    flags: list[Flag] = []
    terms = [span for span in segment.spans if span.kind == "term"]
    numbers, found = digit_runs(segment.text), digit_runs(text)
    for span in terms:  # A glossary may put a word for a number, or the other way round.
        for run in digit_runs(" ".join([segment.text[span.start : span.stop], *span.targets])):
            del numbers[run], found[run]
    if numbers != found:
        flags.append("number")
    if placeholders_in(segment.text) != placeholders_in(text):
        flags.append("placeholder")
    if loses_negation(segment.text, text, languages):
        flags.append("negation")
    if any(all(target.lower() not in text.lower() for target in span.targets) for span in terms):
        flags.append("term")
    return flags


def checked(segment: Segment, candidate: Candidate, languages: tuple[str, str]) -> Candidate:
    """Return the candidate with its flags, and with less confidence for each."""
    flags = failed_checks(segment, candidate.text, languages)
    if not candidate.from_memory and has_odd_length(segment.text, candidate.text, languages):
        flags.append("length")
    flags += candidate.flags
    if candidate.unknown:
        flags.append("unknown")
    if not candidate.from_memory and _is_foreign(segment, candidate, languages):
        flags.append("language")
    elif (
        not candidate.from_memory
        and not candidate.unknown
        and _is_copy(segment, candidate, languages)
    ):
        flags.append("copy")
    if not flags:
        return candidate
    confidence = candidate.confidence
    for flag in flags:
        confidence = confidence and confidence * _TRUST.get(flag, 1)
    return replace(candidate, flags=tuple(flags), confidence=confidence)


def _is_foreign(segment: Segment, candidate: Candidate, languages: tuple[str, str]) -> bool:
    """Judge by stop words, since a language identifier takes half a second to load."""
    words = set(_WORD.findall(hidden(segment).lower()))
    own, others = _telling_words(languages)
    if not own or len(words) < _FEWEST_WORDS or 10 * len(words & own) >= len(words):
        return False
    n_other = len(words & others)
    return 5 * n_other >= 2 * len(words) or len(candidate.unknown) > max(4, 0.7 * len(words))


def _is_copy(segment: Segment, candidate: Candidate, languages: tuple[str, str]) -> bool:
    """Whether a sentence came back as it was. A title or a name has no stop word in lower case."""
    if candidate.text != segment.text:
        return False
    words = _WORD.findall(hidden(segment))
    return len(words) >= _FEWEST_WORDS and not _telling_words(languages)[0].isdisjoint(words)


@cache
def _telling_words(languages: tuple[str, str]) -> tuple[frozenset[str], frozenset[str]]:
    """Return the stop words of the source language alone, and those of common others alone."""
    own, codes = stop_words_of(languages[0]), {primary_code(languages[1]), "de", "en", "es", "fr"}
    others = frozenset[str]().union(*map(stop_words_of, codes - {primary_code(languages[0])}))
    return own - others, others - own
