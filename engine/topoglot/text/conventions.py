"""Mends what copying words from one language into another leaves wrong in the output."""

import re

from topoglot.text.languages import language

_VOWEL_SOUND = re.compile(r"(?!eu|ew|once|one\b|one-)[aeio][a-z]|un[^ai]|u[lmpr][^aeiou]")
# After these, "a" is likelier a label than an article: "point a and b", "vitamin a is".
_FOLLOWS_A_LABEL = "also an and are as at if in into is it of on or"


def with_paired_quotes(words: list[str]) -> list[str]:
    """Separate phrases translate the two ends of a quotation, and may choose different marks."""
    if words.count('"') % 2 == 0 or words.count("'") != 1:
        return words
    at = words.index("'")
    before, after = words[at - 1] if at else "", "".join(words[at + 1 : at + 2])
    may_be_possessive = after == "s" or (before.endswith("s") and after.isalpha())
    return words if may_be_possessive else [*words[:at], '"', *words[at + 1 :]]


def fitted_to_neighbours(words: list[str], target_language: str) -> list[str]:
    """Return one line's words, with `a` and apostrophes changed as the next word requires."""
    words, has_an = words.copy(), language(target_language).an_before_vowel
    for i, word in enumerate(words):
        if word[:1] == "'":
            # A word that French rules split keeps an apostrophe, which the clitic repeats.
            if i and word[1:] and words[i - 1][1:].endswith("'"):
                words[i - 1] = words[i - 1][:-1]
        elif has_an and (word == "a" or (word == "A" and not i)) and i + 1 < len(words):
            following = words[i + 1]
            if _VOWEL_SOUND.match(following) and following not in _FOLLOWS_A_LABEL.split():
                words[i] += "n"
    return words
