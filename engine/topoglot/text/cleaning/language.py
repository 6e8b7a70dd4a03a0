"""Identifying a document's language. A document that leaves doubt is kept.

Resiliparse's distances to language profiles take microseconds and settle most documents. The
others are put to py3langid, which is slower to load and to run, but better on short text.
"""

import re
from functools import cache
from threading import Lock
from typing import Any

from resiliparse.parse.lang import detect_fast, supported_langs

from topoglot.text.languages import UNDETERMINED, primary_code

_SHORTEST = 40  # This length is in characters.
_WINDOW = 500
_SECOND_WINDOW = 200

_NO_LANGUAGE = 1200  # Numbers and tables lie so far from every profile.
# These two bound a text's distance to the expected language, divided by that to the nearest.
_MATCHES = 1.03
_PLAINLY_OTHER = 1.35
_RUNNERS_UP = 3
_LEANS = 1.1  # This bounds the same ratio between two given languages.

# These languages are too alike to be told apart reliably.
_FAMILIES = (("no", "nb", "nn"), ("hr", "bs", "sr"), ("id", "ms"), ("en", "sco", "pcm"))
_LOADING = Lock()

# These match runs of Latin letters, of other scripts, and of ideographs and syllables.
_LATIN = re.compile(r"[a-z\xc0-\u024f\u1e00-\u1eff]+")
_NOT_LATIN = re.compile(r"[\u0370-\u1dff\u1f00-\u1fff\u3040-\u9fff\uac00-\ud7af]+")
_SYLLABLES = re.compile(r"[\u3040-\u9fff\uac00-\ud7af]+")
_LETTERS_IN_SYLLABLE = 3


def identify(text: str, expected: str) -> str | None:
    """`expected` if the text may be in that language, else the code of its own, or None."""
    if len(text) < _SHORTEST:
        return None
    family, sample = _family(expected), _sample(text, _WINDOW)
    other_script = _apart_from_latin(sample)
    if other_script:
        text = sample = other_script
    nearest, distance = detect_fast(sample, _NO_LANGUAGE)
    if nearest == "unknown" and other_script:
        found = second_identifier().classify(_sample(text, _SECOND_WINDOW))[0]
        return expected if found in family else found
    if nearest == "unknown":
        return None
    if nearest in family:
        return expected
    ratio = detect_fast(sample, 1 << 30, langs=family[:1])[1] / max(distance, 1)
    if ratio < _MATCHES:
        return expected
    if ratio > _PLAINLY_OTHER:
        return nearest
    found = second_identifier().classify(_sample(text, _SECOND_WINDOW))[0]
    if found in family:
        return expected
    near: Any = detect_fast(sample, 1 << 30, _RUNNERS_UP)
    if not any(code in _family(found) for code, _ in near):
        return None
    return "en" if found in _family("en") else found  # English is often taken for its relatives.


def language_code(text: str, expected: str) -> str:
    """Return the code of a text's language, or `UNDETERMINED`. Close calls go to `expected`."""
    return (identify(text, expected) or UNDETERMINED) if can_identify(expected) else expected


def are_swapped(texts: tuple[str, str], languages: tuple[str, str]) -> bool:
    """Whether each of two texts is clearly more like the other one's language than its own."""
    if min(map(len, texts)) < _WINDOW or not all(map(can_identify, languages)):
        return False

    def distance(text: str, language: str) -> int:
        return detect_fast(_sample(text, _WINDOW), 1 << 30, langs=_family(language)[:1])[1]

    return all(
        distance(text, own) > _LEANS * distance(text, other)
        for text, own, other in zip(texts, languages, languages[::-1], strict=True)
    )


@cache
def can_identify(language: str) -> bool:
    return _family(language)[0] in supported_langs()


def second_identifier() -> Any:
    """Return py3langid's model. The first call in a process takes about 0.4 s to unpack it."""
    with _LOADING:
        return _second_identifier()


@cache
def _second_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


@cache
def _family(language: str) -> tuple[str, ...]:
    code = primary_code(language)
    return next((family for family in _FAMILIES if code in family), (code,))


def _apart_from_latin(sample: str) -> str:
    """Return the words in other scripts if they say more than the Latin ones, or else nothing.

    Names and code in Latin letters make a Japanese or Russian page look English to the profiles.
    """
    if sample.isascii() or not (words := _NOT_LATIN.findall(sample)):
        return ""
    syllables = sum(map(len, _SYLLABLES.findall(sample)))
    weight = sum(map(len, words)) + (_LETTERS_IN_SYLLABLE - 1) * syllables
    is_most = weight >= max(sum(map(len, _LATIN.findall(sample))), _SHORTEST)
    return " ".join(words) if is_most else ""


def _sample(text: str, window: int) -> str:
    """Three windows from the inside of a long text, since menus stand at its ends."""
    if len(text) > 3 * window:
        starts = ((len(text) - window) * quarter // 4 for quarter in (1, 2, 3))
        text = " ".join(text[start : start + window] for start in starts)
    return text.lower()
