"""The weights of domains in a sample: reading them, and turning them into numbers of words."""

import math
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from topoglot.errors import InputError
from topoglot.text.files import read_lines
from topoglot.text.tables import HEADER_ROWS, first_rows

OTHERS = "*"  # This name stands for each domain that is not listed.
_FIX = "give a domain's id or name and then its weight on each line, or one JSON object"
_LINE_FIX = f"{_FIX}; a title needs the header domain,weight below it"
_DOMAIN, _WEIGHT = "(domain|id|name|cluster)", "(weight|share|percent|proportion)"
_HEADER = re.compile(rf"(?i)\W*{_DOMAIN}\D*{_WEIGHT}\D*")
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_END = r"\s*%?\"?[\s,;]*"
# A comma is a decimal mark where a tab, a semicolon or quotes show that it is no separator.
_WITH_COMMA = re.compile(rf"(.+?)(?:[\t;]\s*\"?|,\s*\")(\d+,\d+){_END}")
_WITH_POINT = re.compile(rf"(.+?)\s*[\s,;:=]\s*\"?({_NUMBER}){_END}")
_MAX_BYTES = 1 << 20
_LONGEST_LINE = 500


class Weight(NamedTuple):
    domain: str  # This is an id or a name.
    weight: float
    line: int | None


def read_weights(path: Path) -> list[Weight]:
    """Read a JSON object, or lines that each have a domain and a weight, such as those of CSV."""
    if path.stat().st_size > _MAX_BYTES:
        raise InputError("this file is too large to be a list of weights", _FIX, path)
    lines = list(read_lines(path))
    is_json = "".join(lines).lstrip().startswith("{")
    weights = list(_from_json("\n".join(lines), path) if is_json else _from_lines(lines, path))
    for domain, weight, line in weights:
        if not 0 <= weight < math.inf:
            cause = f"the weight of {domain!r} is {weight:g}"
            raise InputError(cause, "give a number that is 0 or more", path, line)
    if not any(weight for _, weight, _ in weights):
        raise InputError("no domain has a weight above 0", _FIX, path)
    return weights


def weights_by_domain(
    weights: Sequence[Weight], names: Mapping[str, str | None], source: str
) -> dict[str, float]:
    """Return the weight of each domain in `names`, which gives the name for each id."""
    found: dict[str, float] = {}
    for given, weight, line in weights:
        matches = [OTHERS] if given == OTHERS else _matches(given, names)
        if len(matches) > 1:
            cause = f"the domains {' and '.join(matches)} are all named {given!r}"
            raise InputError(cause, "give the id instead", source, line)
        if not matches and weight:
            known = ", ".join(f"{id_} ({name})" for id_, name in list(names.items())[:30])
            cause = f"no row has the domain {given!r}"
            raise InputError(cause, f"choose from {known}", source, line)
        if matches and matches[0] in found:
            cause = f"the domain {given!r} is listed twice"
            raise InputError(cause, "give each domain one weight", source, line)
        found |= dict.fromkeys(matches, weight)
    return {id_: found.get(id_, found.get(OTHERS, 0.0)) for id_ in names}


def quotas(weights: Sequence[float], available: Sequence[int], words: int, fill: bool) -> list[int]:
    """Share out `words` by weight. With `fill`, what a domain lacks goes to the others."""
    shares = [0] * len(weights)
    open_ = [index for index, weight in enumerate(weights) if weight]
    open_.sort(key=lambda index: available[index] / weights[index])
    for place, index in enumerate(open_):
        shares[index] = round(words * weights[index] / sum(weights[at] for at in open_[place:]))
        words -= min(shares[index], available[index]) if fill else shares[index]
    return shares


def _matches(given: str, names: Mapping[str, str | None]) -> list[str]:
    """Find a domain by its id, by its name, or by both as a table or a folder's name has them."""
    if (id_ := given.removesuffix(".0")) in names:  # Spreadsheets add the decimal.
        return [id_]
    by_name = [id_ for id_, name in names.items() if name and _words(name) == _words(given)]
    both = [id_ for id_, name in names.items() if _words(f"{id_} {name}") == _words(given)]
    return by_name or both


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())


def _from_json(text: str, path: Path) -> Iterator[Weight]:
    try:
        stored: dict[str, Any] = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        cause = f"broken JSON at column {error.colno}: {error.msg}"
        raise InputError(cause, _FIX, path, error.lineno) from error
    for domain, value in stored.items():
        if not re.fullmatch(_NUMBER, str(value).strip()):
            raise InputError(f"the weight of {domain!r} is not a number", _FIX, path)
        yield Weight(domain.strip(), float(value), None)


def _two_columns(lines: list[str]) -> list[str]:
    """Narrow a table whose header has more columns, or another order, to domains and weights."""
    for at, line in enumerate(lines[:HEADER_ROWS]):
        for separator in "\t;,":
            header = _cells(line, separator)
            domain, weight = _column(header, _DOMAIN), _column(header, _WEIGHT)
            if domain is None or weight is None or domain == weight:
                continue
            if (domain, weight, len(header)) == (0, 1, 2):
                return lines
            rows = (_cells(below, separator) + [""] * len(header) for below in lines[at + 1 :])
            return [""] * at + ["domain\tweight", *(f"{r[domain]}\t{r[weight]}" for r in rows)]
    return lines


def _cells(line: str, separator: str) -> list[str]:
    return [cell for _, cells in first_rows([line], separator) for cell in cells]


def _column(header: list[str], names: str) -> int | None:
    """Find the first of the names, which are tried in turn, as a word of a heading."""
    order = names.strip("()").split("|")
    found = (at for name in order for at, cell in enumerate(header) if name in _words(cell))
    return next(found, None)


def _from_lines(lines: list[str], path: Path) -> Iterator[Weight]:
    """Titles may stand above a header. Without a header, every line must hold a weight."""
    lines = _two_columns([unicodedata.normalize("NFKC", line[:_LONGEST_LINE]) for line in lines])
    lines = [line.strip() for line in lines]
    start = next((at for at, line in enumerate(lines, 1) if _HEADER.fullmatch(line)), 0)
    for number, line in enumerate(lines[start:], start + 1):
        if not line.strip('\t ,;"') or line.startswith(("#", "sep=")) or _HEADER.fullmatch(line):
            continue
        if not (match := _WITH_COMMA.fullmatch(line) or _WITH_POINT.fullmatch(line)):
            raise InputError("this line does not end in a weight", _LINE_FIX, path, number)
        if re.fullmatch(r"[1-9]\d{0,2},\d{3}", match[2]):
            cause = f"it is not clear whether {match[2]} has decimals or thousands"
            raise InputError(cause, "write it with a point, or without the comma", path, number)
        yield Weight(match[1].strip("\t ,;:=\"'"), float(match[2].replace(",", ".")), number)
