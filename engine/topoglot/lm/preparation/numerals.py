"""Numbers and the signs around them as words, by the Unicode CLDR's spelling rules."""

import logging
import re
from contextlib import suppress
from functools import lru_cache

from unicode_rbnf import FormatPurpose, RbnfEngine
from unicode_rbnf.engine import RbnfError

from topoglot.text.languages import language as rules_of
from topoglot.text.languages import primary_code

CURRENCIES = "$€£"

_YEARS = range(1100, 2100)
_MOST_DIGITS = 9  # A longer run is a code, which is read digit by digit.

log = logging.getLogger("topoglot")


class Numerals:
    def __init__(self, language: str) -> None:
        code, self._rules = primary_code(language), rules_of(language)
        self.signs = dict(
            zip("%&" + CURRENCIES, self._rules.spoken_symbols.split(", "), strict=False)
        )
        self.point, self.comma = ".," if self._rules.spoken_decimal_mark == "." else ",."
        point, comma = re.escape(self.point), re.escape(self.comma)
        number = rf"[1-9]\d{{0,2}}(?:{comma}\d{{3}}){{1,4}}(?!\d)|\d+"
        ordinal = self._rules.ordinal_endings
        self._pattern = re.compile(rf"({number})(?:{point}(\d+)|({ordinal})$|('?s)$)?")
        self._spell = lru_cache(1 << 16)(self._format)
        self._engine = None
        if code in RbnfEngine.get_supported_languages():
            self._engine = RbnfEngine.for_language(code)
        else:
            log.warning("Numbers cannot be spelt in the language %s; they are left out.", code)

    def say(self, token: str) -> str:
        """The token with words in place of its digits."""
        return self._pattern.sub(lambda match: f" {self._say(*match.groups())} ", token)

    def _say(
        self, whole: str, fraction: str | None, ordinal: str | None, plural: str | None
    ) -> str:
        digits = whole.replace(self.comma, "")
        if (len(whole) > _MOST_DIGITS and digits == whole) or (digits[1:] and not int(digits[0])):
            return " ".join(map(self._spell, digits + (fraction or "")))
        if fraction:
            point = self._spell("0.5").split()[1:2]
            return " ".join([self._spell(digits), *point, *map(self._spell, fraction)])
        if ordinal:
            return self._spell(digits, FormatPurpose.ORDINAL)
        is_year = self._rules.years_in_hundreds and len(whole) == 4 and int(whole) in _YEARS
        words = self._spell(digits, FormatPurpose.YEAR if is_year else FormatPurpose.CARDINAL)
        if plural and self._rules.plural_numbers:
            return re.sub("y$", "ie", words) + "s"
        return f"{words} {plural or ''}"

    def _format(self, number: str, purpose: FormatPurpose = FormatPurpose.CARDINAL) -> str:
        with suppress(RbnfError, ValueError):  # Not every language has rules for every number.
            if self._engine:
                return self._engine.format_number(number, purpose).text.lower()
        return ""
