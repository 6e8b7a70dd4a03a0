"""Finds numbers with their units, and writes them in the target language's format."""

import re
from collections import Counter
from collections.abc import Iterator

from topoglot.text.numbers import GROUP_SPACES, SCALE_WORDS, localised_number, scale_word
from topoglot.translate.engine import Span

_UNITS = """(?:[kKMGTP]i?B|[kKMG]?bit|[kKMG]bps|[kMG]?Hz|[kmMGT]?Wh?|[km]?V|mAh?|dB|dpi|px|pt|ppm|
    °[CF]|kcal|k[JN]|[kh]?Pa|[mµμn]?mol|[kmµμn]?g|[mcdµμ]?[lL]|[kcmµμn]?m[²³]?|[mµμn]s|ha|rpm)"""
_SPACED = rf"[1-9][0-9]{{0,2}}(?:[{GROUP_SPACES}][0-9]{{3}}(?![0-9])){{1,6}}(?:[.,][0-9]+)?"
_DIGITS = rf"{_SPACED}|[0-9]+(?:[.,][0-9]+)*"
_NUMBER = re.compile(
    rf"""(?<![\w.,]) (?P<sign>(?<![^\s(])[-−+±])?
    (?P<digits> (?:{_DIGITS}) (?:[-–:/×](?:{_DIGITS})){{0,8}} ) (?![0-9])
    (?: (?P<unit>[{GROUP_SPACES}]?{_UNITS}(?:/(?:{_UNITS}|[sh]|min))*) (?![\w'’]|-\w)
      | [{GROUP_SPACES}](?P<scale>{"|".join(SCALE_WORDS)})\b(?:(?<=Mio|Mrd)\.(?=\s))? )?""",
    re.VERBOSE,
)
_ONE_NUMBER = re.compile(_DIGITS)
_RUN = re.compile("[0-9]+")
_LABEL = re.compile(
    r"(?i)\b(?:version|release|v|ip|se[ck]tion|abschnitt|kapitel|chapter|chapitre|nr|no|§)\.?:? ?$"
)
_AMOUNT = re.compile(r"(?i)\s?(?:[%$€£]|per\s?cent|prozent|euro|dollar)")


def find_quantities(text: str, languages: tuple[str, str], all_: bool = False) -> Iterator[Span]:
    """Yield the numbers that an engine might damage. `all_` adds the plain whole numbers."""
    if not _RUN.search(text):
        return
    for match in _NUMBER.finditer(text):
        sign, digits, unit, scale = (group or "" for group in match.groups())
        before = text[max(match.start() - 12, 0) : match.start()]
        if all_ or sign or unit or not digits.isdigit():
            is_quantity = bool(unit or scale or _AMOUNT.match(text, match.end()))
            is_quantity |= before.rstrip()[-1:] in ("$", "€", "£")
            target = digits
            if is_quantity or not _LABEL.search(before):
                target = _localised(digits, languages, is_quantity)
            stop = match.end("unit" if unit else "digits")
            yield Span(match.start(), stop, "number", (sign + target + unit,))
        if scale and (word := scale_word(scale, digits, languages)):
            yield Span(match.start("scale"), match.end(), "number", (word,))


def _localised(digits: str, languages: tuple[str, str], is_quantity: bool) -> str:
    return _ONE_NUMBER.sub(lambda one: localised_number(one[0], languages, is_quantity), digits)


def digit_runs(text: str) -> Counter[str]:
    """Count the runs of digits. No way of writing separators changes them."""
    return Counter(_RUN.findall(text))
