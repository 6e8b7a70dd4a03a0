"""Writes a number of one language in the format of another, where its value is certain."""

import re

from topoglot.text.languages import language, primary_code

GROUP_SPACES = " \u00a0\u202f\u2009"
_GROUPS = "[1-9][0-9]{0,2}(?:%s[0-9]{3})+"
_WITH_COMMA = re.compile(rf"[0-9]+,[0-9]+|{_GROUPS % '[.]'}(?:,[0-9]+)?")
# English `4.4` may be a section or a version. Left alone, `1.250` would be read as 1250.
_WITH_POINT = re.compile(rf"0\.[0-9]+|[0-9]+\.[0-9]{{3}}|{_GROUPS % ','}(?:\.[0-9]+)?")
_DECIMAL = re.compile(r"[0-9]+\.[0-9]+")
_IP_ADDRESS = re.compile(r"(?:(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])(?:\.|$)){4}")
_GROUPED_BY_SPACES = "bg cs et fi fr hu lt lv nb no pl ru sk sv uk"

# Each language's words for 10^6, 10^9 and 10^12: the singular, the plural, and any others.
_SCALES = {
    "de": ("Million Millionen Mio", "Milliarde Milliarden Mrd", "Billion Billionen"),
    "en": ("million million", "billion billion", "trillion trillion"),
    "fr": ("million millions", "milliard milliards", "billion billions"),
    "it": ("milione milioni", "miliardo miliardi", "bilione bilioni"),
    "nl": ("miljoen miljoen", "miljard miljard", "biljoen biljoen"),
}
SCALE_WORDS = sorted({word for rows in _SCALES.values() for row in rows for word in row.split()})


def localised_number(number: str, languages: tuple[str, str], is_quantity: bool = False) -> str:
    """Return digits and separators as the target language writes them.

    Args:
        number: Such as `1.234,5` or `1 250 000`. Dates, versions and addresses stay as they are.
        languages: The source and the target language.
        is_quantity: Whether a unit or a currency stands beside the number.
    """
    theirs, ours = (language(tag).decimal_mark for tag in languages)
    if not theirs or not ours or theirs == ours:
        return number
    groups = re.split(f"[{GROUP_SPACES}]", number)
    if len(groups) > 1:
        # With one ordinary space these may be two numbers, and either reading stays right.
        certain = ours == "." and (len(groups) > 2 or " " not in number)
        number = number.replace(theirs, ours)
        return re.sub(f"[{GROUP_SPACES}]", ",", number) if certain else number
    if theirs == ",":
        is_plain: object = _WITH_COMMA.fullmatch(number) and (
            is_quantity or not _IP_ADDRESS.fullmatch(number)
        )
    else:
        is_plain = _WITH_POINT.fullmatch(number) or (is_quantity and _DECIMAL.fullmatch(number))
    if not is_plain:
        return number
    group = "\u00a0" if primary_code(languages[1]) in _GROUPED_BY_SPACES.split() else theirs
    return number.translate({ord(theirs): ours, ord(ours): group})


def scale_word(word: str, number: str, languages: tuple[str, str]) -> str | None:
    """Translate the word for a power of ten after `number`. German `Billion` is a trillion."""
    source, target = (_SCALES.get(primary_code(tag), ()) for tag in languages)
    for theirs, ours in zip(source, target, strict=False):
        if word.removesuffix(".") in theirs.split():
            return ours.split()[number != "1"]
    return None
