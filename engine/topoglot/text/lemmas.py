"""Lemmas, from simplemma, and stop words, from stop-words. Both may lack a language."""

import threading
from collections.abc import Iterable
from functools import cache

import stop_words

from topoglot.text.languages import primary_code
from topoglot.text.marks import JOINER

_LOADING = threading.Lock()  # Two threads would each load the language.


def lemmas_of(words: Iterable[str], language: str) -> list[str]:
    """Lower-case lemmas. A hyphenated word's parts are spaced, and a hyphen alone is empty."""
    code = primary_code(language)
    with _LOADING:
        # Most commands want only the stop words, and this import compiles many patterns.
        import simplemma
        from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

        lemma = simplemma.Lemmatizer(cache_max_size=0).lemmatize
        if code not in SUPPORTED_LANGUAGES:
            return [" ".join(_parts(word)) for word in words]
        return [" ".join(lemma(p, code) for p in _parts(word)).lower() for word in words]


def forms_of(words: Iterable[str]) -> list[str]:
    """Like `lemmas_of`, but still inflected."""
    return [" ".join(_parts(word)) for word in words]


def joined(parts: Iterable[str]) -> str:
    """The key of a phrase, from its words' lemmas or forms."""
    return " ".join(filter(None, parts))


@cache
def stop_words_of(language: str) -> frozenset[str]:
    return frozenset(stop_words.safe_get_stop_words(primary_code(language)))


def _parts(word: str) -> list[str]:
    return [] if word == JOINER else word.lower().replace("-", " ").split()
