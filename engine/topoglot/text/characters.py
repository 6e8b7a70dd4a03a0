"""The class of each Unicode character, as a table for kernels."""

import unicodedata

import numpy as np
from numpy.typing import NDArray

from topoglot.jit import inline
from topoglot.kernels.intrinsics import i64

# Classes from LOWER up form words, and those from LOWER to CASELESS are letters.
UNSEEN, SPACE, INVISIBLE, SYMBOL, IDEOGRAPH, LOWER, UPPER, CASELESS, DIGIT, MARK = range(10)

_BY_CATEGORY = {
    **dict.fromkeys(("Cc", "Zs", "Zl", "Zp"), SPACE),
    **dict.fromkeys(("Lo", "Lm", "Nl", "Pc"), CASELESS),
    **dict.fromkeys(("Mn", "Mc", "Me"), MARK),
    **{"Cf": INVISIBLE, "Ll": LOWER, "Lu": UPPER, "Lt": UPPER, "Nd": DIGIT, "No": DIGIT},
}
_ASCII = bytes(range(128))


def _classify(code: int) -> int:
    character = chr(code)
    if character == "\u200b":  # The zero-width space separates words.
        return SPACE
    if unicodedata.name(character, "").startswith("CJK"):
        return IDEOGRAPH
    return _BY_CATEGORY.get(unicodedata.category(character), SYMBOL)


# Classifying all of Unicode would slow every start, so the table fills as characters turn up.
_CLASSES = np.zeros(0x110000, np.uint8)
_CLASSES[:128] = [_classify(code) for code in _ASCII]


def classes_for(text: bytes) -> NDArray[np.uint8]:
    """The table, complete for `text`. Raises `UnicodeDecodeError` unless that is UTF-8."""
    if not text.isascii():
        text.decode()
        others = text.translate(None, _ASCII).decode().encode("utf-32-le")
        codes = np.frombuffer(others, "<u4")
        for code in set(codes[_CLASSES[codes] == UNSEEN].tolist()):
            _CLASSES[code] = _classify(code)
    return _CLASSES


@inline
def decode(text: NDArray[np.uint8], at: int) -> tuple[int, int]:
    """The code point that starts at byte `at` of valid UTF-8, and where the next one starts."""
    lead = i64(text[np.uint64(at)])
    if lead < 0x80:
        return lead, at + 1
    size = 2 if lead < 0xE0 else 3 if lead < 0xF0 else 4
    code = lead & (0x7F >> size)
    for i in range(at + 1, at + size):
        code = code << 6 | i64(text[np.uint64(i)]) & 0x3F
    return code, at + size
