"""Tells by its length whether a translation has left something out, or has run on."""

from functools import cache

from topoglot.text.languages import primary_code

# Characters for each character of English, as the median over the long messages of GTK's and
# PackageKit's catalogues. Any other language is taken to be as long as English.
_LENGTHS = {"ar": 0.79, "de": 1.16, "el": 1.16, "es": 1.15, "fr": 1.2, "gl": 1.13, "it": 1.18}
_LENGTHS |= {"ja": 0.48, "ko": 0.45, "pa": 0.86, "pl": 1.11, "zh": 0.28}
_LEAST, _MOST = 0.7, 1.6  # These are shares of the expected length.
_SLACK = 12  # This is in characters, for the chance variation of short lines.


def has_odd_length(source: str, translation: str, languages: tuple[str, str]) -> bool:
    least, most = _bounds(languages)
    return not least * len(source) - _SLACK <= len(translation) <= most * len(source) + 2 * _SLACK


@cache
def _bounds(languages: tuple[str, str]) -> tuple[float, float]:
    source, target = (_LENGTHS.get(primary_code(language), 1) for language in languages)
    ratio = target / source
    # Between a dense script and letters, copied names and code bring the ratio nearer to 1.
    low, high = sorted((ratio, 1)) if min(source, target) < 0.5 else (ratio, ratio)
    return _LEAST * low, _MOST * high
