"""What tokenising and detokenising need to know about a language."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Language:
    abbreviations: str = ""  # Keep their full stop, in any case, and do not end a sentence.
    number_prefixes: str = ""  # The same, but only before a digit.
    elides: bool = False  # An apostrophe ends a word (l' homme) instead of starting one (it 's).
    elides_before_space: bool = False  # ... even with a space after it (σ' αυτό).
    ordinal_stop: bool = False  # "3." is an ordinal number.
    splits_hyphens: bool = False  # Hyphens join words freely, so each part is a token.
    semicolon_asks: bool = False  # ";" is the question mark.
    spaces_punctuation: bool = False  # A space goes before ; : ! ? % and inside guillemets.
    guillemets_point_in: bool = False  # »so« instead of «so».


_LANGUAGES = {
    "de": Language(
        abbreviations="abb abs abt anm aufl bd bspw bzgl bzw ca dgl dipl dr ebd etc evtl ff fr geb "
        "gem ggf hr hrsg inkl jh kap max mio mrd nr prof sog st std str tel usw vgl zzgl abl",
        number_prefixes="art min tab s",
        ordinal_stop=True,
        splits_hyphens=True,
        guillemets_point_in=True,
    ),
    "el": Language(
        abbreviations="αρ αριθ βλ δηλ δρ εκ κ κα κεφ κλπ κτλ παρ σελ τηλ χλμ",
        elides=True,
        elides_before_space=True,
        semicolon_asks=True,
    ),
    "en": Language(
        abbreviations="approx capt cf col dr gov hon jr lt messrs mr mrs ms mt prof rep rev sen "
        "sgt sr st vs",
        number_prefixes="art ch fig no nos p para pp sec vol jan feb mar apr aug sep sept oct nov "
        "dec",
    ),
    "fr": Language(
        abbreviations="apr av cf chap dr env ex mlle mm mme pr st ste",
        number_prefixes="art fig no p pp vol",
        elides=True,
        spaces_punctuation=True,
    ),
    "ca": Language(elides=True),
    "it": Language(abbreviations="avv dott ing prof sig", elides=True),
}

_DECIMAL_COMMA = "bg ca cs da de el et fi fr hr hu id it lt lv nb nl no pl pt ro ru sk sl sv tr uk"
_DECIMAL_POINT = "en ga he hi ja ko mt th zh"

_ISO_639_1 = """
aa ab af ak am an ar as av ay az ba be bg bi bm bn bo br bs ca ce ch co cr cs cu cv cy da de dv dz
ee el en eo es et eu fa ff fi fj fo fr fy ga gd gl gn gu gv ha he hi ho hr ht hu hy hz ia id ie ig
ii ik io is it iu ja jv ka kg ki kj kk kl km kn ko kr ks ku kv kw ky la lb lg li ln lo lt lu lv mg
mh mi mk ml mn mr ms mt my na nb nd ne ng nl nn no nr nv ny oc oj om or os pa pi pl ps pt qu rm rn
ro ru rw sa sc sd se sg si sk sl sm sn so sq sr ss st su sv sw ta te tg th ti tk tl tn to tr ts tt
tw ty ug uk ur uz ve vi vo wa wo xh yi yo za zh zu
"""
CODES = frozenset(_ISO_639_1.split())


def language(code: str) -> Language:
    """The rules for a code such as "de" or "de-AT". Other languages get the general ones."""
    return _LANGUAGES.get(code[:2].lower() if code[2:3] in "-_" else code, Language())


def decimal_mark(code: str) -> str:
    """Empty where it is not known, or varies by region."""
    if code.lower() in _DECIMAL_COMMA.split():
        return ","
    return "." if code.lower().replace("_", "-").split("-")[0] in _DECIMAL_POINT.split() else ""
