"""Gives a glossary's translation the inflection that its term has in the text."""

import re
from collections import defaultdict
from functools import lru_cache

from simplemma.strategies.dictionaries.dictionary_factory import (
    SUPPORTED_LANGUAGES,
    DefaultDictionaryFactory,
)

from topoglot.text.languages import language, primary_code

_PLURAL_WITH_S = ("ca", "en", "es", "fr", "nl", "pt")
_HEAD_FIRST = ("ca", "es", "fr", "it", "pt", "ro")
_GERMAN_PLURAL_CUE = re.compile(
    r"alle[nr]?|beiden?|mehreren?|vielen?|einigen?|zwei|drei|vier|fünf|sechs|sieben|acht|neun|zehn"
    r"|[2-9]|\d{2,3}"
)
_MOST_FORMS = 8


def inflected(
    target: str, entry: str, written: str, previous: str, languages: tuple[str, str]
) -> list[str]:
    """Return the forms of a translation that may fit, the likeliest first.

    Args:
        target: The translation, as the glossary gives it.
        entry: Its source term, as the glossary gives it.
        written: That term as the text has it.
        previous: The word before it in the text.
        languages: The source and the target language.
    """
    theirs, ours = map(primary_code, languages)
    words = target.split(" ")
    head = 0 if ours in _HEAD_FIRST else words.index("of") - 1 if "of" in words[1:] else -1
    word = words[head]
    if (
        not word.isalpha()
        or word[1:] != word[1:].lower()
        or (ours == "en" and word.istitle() and words[1:])
    ):
        return [target]  # This is a name or a symbol.
    side = 0 if theirs in _HEAD_FIRST else -1
    base, form = entry.split()[side], written.split()[side].lower()
    is_noun = base.istitle() or not language(theirs).capitalises_nouns
    if is_noun and _is_plural(base.lower(), form, previous.lower(), theirs):
        forms = _plurals(word, ours)
    elif form == base.lower() or (is_noun and theirs == "de"):
        return [target]
    elif ours == "en" and theirs == "de" and base.endswith("n"):
        head, word = 0, words[0]
        forms = _english_verb_forms(word, form)
    elif ours == "en" and theirs == "de":
        return [target]  # English adjectives do not agree.
    else:
        forms = [word, *_other_forms(word, ours)]
    head %= len(words)
    return [" ".join([*words[:head], each, *words[head + 1 :]]) for each in forms[:_MOST_FORMS]]


def _is_plural(base: str, form: str, previous: str, code: str) -> bool:
    if code != "de":
        return code in _PLURAL_WITH_S and form != base and form.endswith(("s", "x"))
    if form == base:  # `Ordner` is its own plural.
        return base.endswith(("er", "el", "en")) and bool(_GERMAN_PLURAL_CUE.fullmatch(previous))
    is_genitive = form in (base + "s", base + "es") and not base.endswith(tuple("aiouy"))
    return not (is_genitive or previous.endswith(("des", "eines", "dieses", "dem", "einem")))


def _plurals(word: str, code: str) -> list[str]:
    others = _other_forms(word, code)
    if code == "en":
        regular = _with_s(word)
        irregular = [form for form in others if not form.endswith(("ed", "ing", "er", "est"))]
        is_irregular = word.lower() in ("child", "foot", "mouse", "tooth") or word.endswith("man")
        if is_irregular:
            irregular = [form for form in irregular if form != regular]
        elif regular in others or not irregular:
            return [word if word.endswith("s") and not others else regular]
        return irregular or [regular]
    if code in _PLURAL_WITH_S and code != "nl":
        return [form for form in others if form.endswith(("s", "x"))][:1] or [
            word + "s" * (word[-1] not in "sxz")
        ]
    if code == "de" and word.endswith(("er", "el", "en")):
        others.insert(0, word)
    return [form for form in others if code != "de" or not form.endswith("s")] or others or [word]


def _with_s(word: str) -> str:
    if re.search("[^aeiou]y$", word):
        return word[:-1] + "ies"
    return word + ("es" if word.endswith(("s", "x", "z", "ch", "sh")) else "s")


def _english_verb_forms(verb: str, german: str) -> list[str]:
    others = _other_forms(verb, "en")
    past = [form for form in others if not form.endswith(("s", "ing"))]
    past = past or [re.sub("e?$", "ed", verb, count=1)]
    if re.search("^(?:.{0,5}ge.+(?:t|en)|.+te(?:n|st)?)$", german):
        return past
    return [*past, _with_s(verb), verb] if german.endswith("t") else [verb, *past]


def _other_forms(word: str, code: str) -> list[str]:
    return sorted(_forms_by_lemma(code).get(word, ()), key=lambda form: (len(form), form))


@lru_cache(maxsize=2)
def _forms_by_lemma(code: str) -> dict[str, list[str]]:
    forms = defaultdict(list)
    if code in SUPPORTED_LANGUAGES:
        for form, lemma in DefaultDictionaryFactory().get_dictionary(code).items():
            if form != lemma and form.isalpha() and form[0].isupper() == lemma[:1].isupper():
                forms[lemma].append(form)
    return dict(forms)
