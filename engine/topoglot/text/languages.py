"""The rules of each language, and the matching of tags such as `de`, `de-AT`, `pt_BR` and `DE`.

Other modules never compare a tag as it was written. They ask `language` for its rules, or compare
the results of `primary_code`.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache


@dataclass(frozen=True, kw_only=True)
class Language:
    """The rules of one language. The defaults are those of a language that has no entry here."""

    # These rules decide tokens, so a change to them needs a new `tokenizer.VERSION`.
    abbreviations: str = ""  # Keep their full stop, in any case, and do not end a sentence.
    number_prefixes: str = ""  # The same, but only before a digit.
    elides: bool = False  # An apostrophe ends a word (l' homme) instead of starting one (it 's).
    elides_before_space: bool = False  # ... even with a space after it (σ' αυτό).
    ordinal_stop: bool = False  # "3." is an ordinal number.
    splits_hyphens: bool = False  # Hyphens join words freely, so each part is a token.
    semicolon_asks: bool = False  # ";" is the question mark.
    spoken_symbols: str = ""  # The words for %, &, $, € and £, with commas between them.
    ordinal_endings: str = "(?!)"  # A pattern for what follows the digits of an ordinal number.
    years_in_hundreds: bool = False  # 1984 is said as nineteen (hundred) eighty-four.
    plural_numbers: bool = False  # "80s" is said as one word, "eighties".
    spoken_decimal_mark: str = ","  # The mark that is assumed when numbers are spelt out.

    # These rules serve translating, writing the output and scoring it.
    decimal_mark: str = ""  # It is empty where it is unknown or where usage varies.
    capitalises_nouns: bool = False
    possessive_apostrophe: bool = False  # An apostrophe may end a plural: the dogs' bowls.
    an_before_vowel: bool = False  # The article "a" becomes "an" before a vowel sound.
    stemmer: str | None = None  # The name of the Snowball stemmer that METEOR uses.
    bleu_tokenizer: str = "13a"  # The name of sacreBLEU's tokenizer.
    spaces_punctuation: bool = False  # A space goes before ; : ! ? % and inside guillemets.
    guillemets_point_in: bool = False  # »so« instead of «so».


_LANGUAGES = {
    "de": Language(
        abbreviations="abb abs abt anm aufl bd bspw bzgl bzw ca dgl dipl dr ebd etc evtl ff fr geb "
        "gem ggf hr hrsg inkl jh kap max mio mrd nr prof sog st std str tel usw vgl zzgl abl",
        number_prefixes="art min tab s",
        ordinal_stop=True,
        splits_hyphens=True,
        spoken_symbols="prozent, und, dollar, euro, pfund",
        ordinal_endings=r"\.",
        years_in_hundreds=True,
        capitalises_nouns=True,
        guillemets_point_in=True,
    ),
    "el": Language(
        abbreviations="αρ αριθ βλ δηλ δρ εκ κ κα κεφ κλπ κτλ παρ σελ τηλ χλμ",
        elides=True,
        elides_before_space=True,
        semicolon_asks=True,
        spoken_symbols="τοις εκατό, και, δολάρια, ευρώ, λίρες",
        ordinal_endings="ος|ου|ο|ης|η",
    ),
    "en": Language(
        abbreviations="approx capt cf col dr gov hon jr lt messrs mr mrs ms mt prof rep rev sen "
        "sgt sr st vs",
        number_prefixes="art ch fig no nos p para pp sec vol jan feb mar apr aug sep sept oct nov "
        "dec",
        spoken_symbols="percent, and, dollars, euros, pounds",
        ordinal_endings="st|nd|rd|th",
        years_in_hundreds=True,
        plural_numbers=True,
        possessive_apostrophe=True,
        an_before_vowel=True,
    ),
    "fr": Language(
        abbreviations="apr av cf chap dr env ex mlle mm mme pr st ste",
        number_prefixes="art fig no p pp vol",
        elides=True,
        spoken_symbols="pour cent, et, dollars, euros, livres",
        ordinal_endings="er|ère|ème|e",
        spaces_punctuation=True,
    ),
    "ca": Language(elides=True),
    "it": Language(abbreviations="avv dott ing prof sig", elides=True),
    "ja": Language(bleu_tokenizer="char"),
    "ko": Language(bleu_tokenizer="char"),
    "lb": Language(capitalises_nouns=True),
    "zh": Language(bleu_tokenizer="zh"),
}

# These languages are written without spaces between words. The ranges, which are in order and
# include their ends, are the code points of their letters. A change to them changes tokens.
UNSPACED_LANGUAGES = frozenset({"ja", "km", "lo", "my", "th", "yue", "zh"})
UNSPACED_LETTERS = (
    *((0x0E01, 0x0E3A), (0x0E40, 0x0E4E), (0x0E81, 0x0ECE)),  # Thai and Lao
    *((0x1000, 0x103F), (0x1050, 0x108F), (0x1780, 0x17D3)),  # Burmese and Khmer
    *((0x3005, 0x3007), (0x3041, 0x309F), (0x30A1, 0x30FA), (0x30FC, 0x30FF)),  # Kana
    *((0x3400, 0x4DBF), (0x4E00, 0x9FFF), (0xF900, 0xFAFF)),  # Ideographs
    (0xFF66, 0xFF9F),  # Half-width kana
    *((0x20000, 0x3347F), (0xE0100, 0xE01EF)),  # Rare ideographs, and selectors of their variants
)

_DECIMAL_COMMA = "bg ca cs da de el et fi fr hr hu id it lt lv nb nl no pl pt ro ru sk sl sv tr uk"
_DECIMAL_POINT = "en ga he hi ja ko mt th zh"
_DECIMAL_MARK_VARIES = "de-ch de-li en-za fr-ch it-ch"
_SPOKEN_DECIMAL_POINT = "en he hi ja ko ms ta th zh"
ENGLISH_NAMES = {
    "ar": "Arabic", "bg": "Bulgarian", "ca": "Catalan", "cs": "Czech", "da": "Danish",
    "de": "German", "el": "Greek", "en": "English", "es": "Spanish", "et": "Estonian",
    "fa": "Persian", "fi": "Finnish", "fr": "French", "ga": "Irish", "he": "Hebrew", "hi": "Hindi",
    "hr": "Croatian", "hu": "Hungarian", "id": "Indonesian", "it": "Italian", "ja": "Japanese",
    "ko": "Korean", "lt": "Lithuanian", "lv": "Latvian", "nb": "Norwegian", "nl": "Dutch",
    "pl": "Polish", "pt": "Portuguese", "ro": "Romanian", "ru": "Russian", "sk": "Slovak",
    "sl": "Slovenian", "sv": "Swedish", "th": "Thai", "tr": "Turkish", "uk": "Ukrainian",
    "vi": "Vietnamese", "zh": "Chinese",
}  # fmt: skip
# Snowball names its stemmers after their languages.
_STEMMED = "ar ca da de el en es fi fr hu it nl pt ro ru sv tr"
_STEMMERS = {code: ENGLISH_NAMES[code].lower() for code in _STEMMED.split()} | {"no": "norwegian"}

_ISO_639_1 = """
aa ab af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz
ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig
ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg
mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn
ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts tt
tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
CODES = frozenset(_ISO_639_1.split())
UNDETERMINED = "und"  # This is ISO 639's code for a language that nobody stated.


@lru_cache(maxsize=256)
def language(tag: str) -> Language:
    """Return the rules for a tag, whatever its letter case, region or script."""
    code, *rest = _subtags(tag)
    mark = "," if code in _DECIMAL_COMMA.split() else "." if code in _DECIMAL_POINT.split() else ""
    varies = any(f"{code}-{region}" in _DECIMAL_MARK_VARIES.split() for region in rest)
    return replace(
        _LANGUAGES.get(code, Language()),
        decimal_mark="" if varies else mark,
        spoken_decimal_mark="." if code in _SPOKEN_DECIMAL_POINT.split() else ",",
        stemmer=_STEMMERS.get(code),
    )


def primary_code(tag: str) -> str:
    """Return the language alone, in lower case: `pt` for `pt_BR` or `PT`."""
    return _subtags(tag)[0]


def normal_tag(tag: str) -> str:
    """Return the tag as a system stores it: `pt-BR` for `PT_BR`."""
    return "-".join([primary_code(tag), *tag.replace("_", "-").split("-")[1:]])


def best_match(wanted: str, tags: Iterable[str]) -> str | None:
    """Return the tag that is `wanted` in any case, or else the first for another region of it."""
    related = [tag for tag in tags if primary_code(tag.strip()) == primary_code(wanted)]
    return min(related, key=lambda tag: _subtags(tag.strip()) != _subtags(wanted), default=None)


def _subtags(tag: str) -> list[str]:
    return tag.lower().replace("_", "-").split("-")
