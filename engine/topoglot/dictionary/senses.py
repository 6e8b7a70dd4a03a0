"""A phrase's translations with their shares, for the form that it has in the text."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache

from topoglot.dictionary.index import Dictionary, Translation
from topoglot.dictionary.matching import Match
from topoglot.text.lemmas import lemmas_of

_OTHER_FORM = 0.1  # The weight of a translation that is listed for another form of the word.
_GERMAN_PLURAL = re.compile("(e|n|er|a)$")

Shares = list[tuple[str, float]]  # Distinct translations, best first; the numbers sum to 1


def shares_of(match: Match, dictionary: Dictionary) -> tuple[Shares, set[str]]:
    """Also give the translations that are listed for this very form."""
    translations = match.translations(dictionary)
    exact = {t.text for t in translations if t.source_form == match.form}
    weights = []
    for found in translations:
        if found.source_form == match.form:
            weights.append((found.text, found.weight))
        elif dictionary.languages == ("de", "en"):
            text, fit = _inflected(found, match.form)
            weights.append((text, found.weight * fit * _OTHER_FORM))
        else:
            weights.append((found.text, found.weight * _OTHER_FORM))
    return normalised(weights), exact


def normalised(weights: Iterable[tuple[str, float]]) -> Shares:
    summed = defaultdict[str, float](float)
    for text, weight in weights:
        summed[text] += weight
    total = sum(summed.values())
    return sorted(((text, w / total) for text, w in summed.items()), key=lambda item: -item[1])


def _inflected(found: Translation, form: str) -> tuple[str, float]:
    """The English of a German entry, for another `form` of that, and a factor for its weight."""
    listed, word = found.source_text.rpartition(" ")[2], form.rpartition(" ")[2]
    if not listed[:1].isupper():  # An inflected adjective stands before a noun; a phrase cannot.
        return found.text, 0.3 if " " in found.text and " " not in form else 1
    if listed.lower() == word:  # Only the words before the noun differ.
        return found.text, 5
    head, of, rest = found.text.partition(" of ")
    before, space, noun = head.rpartition(" ")
    plural = _plural(noun)
    if not _GERMAN_PLURAL.search(word):
        return found.text, 0.2 if plural == noun else 1
    return (before + space + plural + of + rest, 1) if plural else (found.text, 0.5)


@lru_cache(maxsize=1 << 14)
def _plural(noun: str) -> str | None:
    """An English noun's regular plural, if there is such a word. A plural stays as it is."""
    regular = re.sub("(?<=[^aeiou])y$", "ie", re.sub("(s|x|sh|ch)$", r"\1e", noun)) + "s"
    lemma, of_regular = lemmas_of([noun, regular], "en")
    if lemma != noun.lower() and "-" not in noun:
        return noun
    return regular if of_regular == noun.lower() else None
