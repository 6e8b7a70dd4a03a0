"""The plural rules of languages, as the header of a PO file states them."""

import gettext
import re

from topoglot.text.languages import primary_code

_FEW = "n%10>=2 && n%10<=4 && (n%100<10 || n%100>=20)"
_RULES = {
    "af bg bn ca da de el en eo es et eu fi gl he hi hu it nb nl nn no pt sq sv sw": (2, "n != 1"),
    "fa fr hy oc pt-br tr": (2, "n > 1"),
    "id ja km ko lo ms my th vi zh": (1, "0"),
    "be bs hr ru sr uk": (3, f"n%10==1 && n%100!=11 ? 0 : {_FEW} ? 1 : 2"),
    "pl": (3, f"n==1 ? 0 : {_FEW} ? 1 : 2"),
    "cs sk": (3, "n==1 ? 0 : n>=2 && n<=4 ? 1 : 2"),
    "lt": (3, "n%10==1 && n%100!=11 ? 0 : n%10>=2 && (n%100<10 || n%100>=20) ? 1 : 2"),
    "lv": (3, "n%10==1 && n%100!=11 ? 0 : n != 0 ? 1 : 2"),
    "ro": (3, "n==1 ? 0 : n==0 || (n%100>0 && n%100<20) ? 1 : 2"),
    "sl": (4, "n%100==1 ? 0 : n%100==2 ? 1 : n%100==3 || n%100==4 ? 2 : 3"),
    "ar": (6, "n==0 ? 0 : n==1 ? 1 : n==2 ? 2 : n%100>=3 && n%100<=10 ? 3 : n%100>=11 ? 4 : 5"),
}
_BY_LANGUAGE = {tag: rule for tags, rule in _RULES.items() for tag in tags.split()}


def plural_forms(language: str) -> str | None:
    """Return the value of `Plural-Forms` for a language, if it is known."""
    tag = language.lower().replace("_", "-")
    rule = _BY_LANGUAGE.get(tag) or _BY_LANGUAGE.get(primary_code(language))
    return None if rule is None else "nplurals={}; plural=({});".format(*rule)


def singular_index(forms: str) -> int | None:
    """Return which form is the singular, or None if one form serves 1 and 2, as in Japanese."""
    try:
        index = gettext.c2py(re.findall(r"\bplural\s*=([^;]*)", forms)[0])
        return index(1) if index(1) != index(2) else None
    except (IndexError, ValueError, ZeroDivisionError):
        return 0
