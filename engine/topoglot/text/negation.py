"""The words that negate a sentence, in the languages for which they are listed here."""

import re
from functools import cache

from topoglot.text.languages import primary_code

# For each language, the words that surely negate, and then further words that may render one.
_PATTERNS = {
    "de": (
        r"nicht|nichts|nie|niemals|niemand\w{0,2}|kein(?:e[mnrs]?|s|erlei|esfalls|eswegs)?|weder",
        r"nein|ohne|kaum|nirgend\w+|un(?!d$|s$|ser|ter)\w{4,}|\w{3,}(?:los|frei)\w{0,2}|fehl\w+|erst",
    ),
    "el": (r"δεν?|μην?|ούτε", r"όχι|χωρίς|ποτέ|καν[εέ]\w+|καμ[ιί]\w+|τίποτ\w|αδ[υύ]ν\w+|αποτυχ\w+"),
    "en": (
        r"not|no|never|nothing|nobody|none|neither|cannot|'t|\w+n't",
        r"nor|nowhere|without|hardly|non(?:-\w+)?|(?:un(?!der|til|ion|it|iv)|dis)\w{4,}|\w{3,}less"
        r"|i(?:mposs|mprob|mpro?per|nval|ncor|ncom|ncon|nsuf|nadeq|nacc|nappr|nact|ncap|neff|lleg|rre)\w+"
        r"|fail\w*|lack\w*|missing",
    ),
    "es": (r"no|nunca|jamás|nadie|ning[uú]n[oa]?|tampoco", r"ni|nada|sin|i[mn]\w{5,}|des\w{5,}"),
    "fr": (
        r"ne|n'|aucune?",
        r"pas|jamais|rien|personne|non|ni|sans|nulle?|guère|i[mn]\w{5,}|échec|manqu\w+",
    ),
    "it": (r"non|nessun[oa]?|niente", r"no|né|mai|nulla|senza|i[mn]\w{5,}"),
    "nl": (r"niet|niets|geen|nooit|niemand", r"nee|noch|zonder|on(?!der|ze)\w{4,}"),
    "pt": (r"não|nunca|ninguém|nenhuma?", r"nem|nada|sem|jamais|i[mn]\w{5,}"),
}


@cache
def negations(languages: tuple[str, str]) -> tuple[re.Pattern[str], re.Pattern[str]] | None:
    """Return patterns for a source word that negates, and for a target word that may render it.

    Both match whole words in lower case. The result is None unless both languages are known.
    """
    source, target = (_PATTERNS.get(primary_code(tag)) for tag in languages)
    if source is None or target is None:
        return None
    sure, possible = source[0], "|".join(target)
    start, end = r"(?:(?<!\w)|(?='))", r"(?:(?!\w)|(?<='))"
    return re.compile(f"{start}(?:{sure}){end}"), re.compile(f"{start}(?:{possible}){end}")


def loses_negation(text: str, translation: str, languages: tuple[str, str]) -> bool:
    """Whether a text surely negates, and its translation has no word that may render that."""
    if (patterns := negations(languages)) is None:
        return False
    text, translation = (each.lower().replace("’", "'") for each in (text, translation))
    return bool(patterns[0].search(text)) and not patterns[1].search(translation)
