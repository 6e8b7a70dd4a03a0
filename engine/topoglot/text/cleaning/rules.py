"""The names of the rules that remove noise from web text (after Bungum 2021, chapter 6).

Noise is damage to the characters, which `repair` undoes before tokenising, or tokens that are no
part of the language, which `noise` removes afterwards. A user can name the rules one by one, and a
model stores those names. A crawl is cleaned unasked, so it gets only the cautious form of each
rule: see `repair.repaired` and `noise.denoised`. Importing this loads neither NumPy nor Numba.
"""

from collections.abc import Iterable
from enum import StrEnum

from topoglot.errors import InputError


class TokenRepair(StrEnum):
    """A cleaning rule, by the name that `--clean` takes and a model stores."""

    INVISIBLE = "invisible"
    ENCODING = "encoding"
    SPLIT_WORDS = "split-words"
    LEADING_PUNCTUATION = "leading-punctuation"
    REPEATS = "repeats"
    LONG_TOKENS = "long-tokens"
    NUMBERS = "numbers"
    DATES = "dates"


def parse_cleaning(names: Iterable[str]) -> tuple[TokenRepair, ...]:
    """Return the named rules in their fixed order. `noise` is all but `numbers` and `dates`."""
    wanted = {name.strip().lower() for name in names} - {""}
    if unknown := wanted - {*TokenRepair, "noise"}:
        cause = f"there is no cleaning step {min(unknown)!r}"
        raise InputError(cause, f"choose from noise, {', '.join(TokenRepair)}")
    if "noise" in wanted:
        wanted |= {*TokenRepair} - {TokenRepair.NUMBERS, TokenRepair.DATES}
    return tuple(step for step in TokenRepair if step in wanted)
