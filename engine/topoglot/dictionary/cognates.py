"""English spellings that a learned German word may have: `Hypoglykämie`, `hypoglycaemia`."""

import re
from itertools import islice, product

_MOST_SPELLINGS = 200
_SHORTEST_WORD = 6
_ENDINGS = {
    r"isch(e[mnrs]?)?": ("ic", "ical", "al", "ous"),
    r"isierung(en)?": ("isation", "ization"),
    r"ierung(en)?": ("ation", "ion"),
    r"iert(e[mnrs]?)?": ("ed", "ated"),
    r"ierend(e[mnrs]?)?": ("ing", "ating"),
    r"ieren": ("e", "ate", ""),
    r"ien": ("ies", "ias"),
    r"ie": ("y", "ia"),
    r"ität(en)?": ("ity",),
    r"är(e[mnrs]?)?": ("ar", "ary"),
    r"ös(e[mnrs]?)?": ("ous",),
    r"ell(e[mnrs]?)?": ("al",),
    r"osen?": ("osis", "ose"),
    r"(?<=[ae]n)z": ("ce", "cy"),
    r"((?<=[dlmrt])|(?<=[aio]n|iv))(e[mnrs]?|s)?": ("", "e", "s", "es", "a", "ous"),
}
_LETTERS = {"k": "ck", "z": "cz", "ä": ("ae", "e"), "ö": ("oe", "e"), "ü": "u", "f": ("f", "ph")}
_SOUNDS = (("ä", "e"), ("ö", "e"), ("ae", "e"), ("oe", "e"), ("ph", "f"), ("th", "t"))
_SAME_LETTERS = str.maketrans("kzy", "cci")
_OPENING_LETTERS = 4
_PATTERNS = [(re.compile(f"{pattern}$"), endings) for pattern, endings in _ENDINGS.items()]


def opening(word: str) -> str:
    """The first letters as cognates share them, or nothing for a short word."""
    plain = word.lower().translate(_SAME_LETTERS)
    for spelling, sound in _SOUNDS:
        plain = plain.replace(spelling, sound)
    return plain[:_OPENING_LETTERS] if len(plain) >= _OPENING_LETTERS else ""


def english_letters(word: str) -> str:
    """The likeliest spelling of all but the ending."""
    return re.sub(r"\Bz(?=[eiy])|k(?![eiy])", "c", word).replace("ä", "ae").replace("ö", "oe")


def english_spellings(word: str) -> list[str]:
    """Guesses, likeliest first, to be checked against a word list. `word` is in lower case."""
    if len(word) < _SHORTEST_WORD:
        return []
    stem = word
    endings: tuple[str, ...] = ("",)
    for pattern, replacements in _PATTERNS:
        if match := pattern.search(word):
            stem, endings = word[: match.start()], replacements
            break
    spellings = product(*(_LETTERS.get(letter, letter) for letter in stem), endings)
    return [guess for guess in map("".join, islice(spellings, _MOST_SPELLINGS)) if guess != word]
