"""The records of users: finding their fields, and keeping their values exact as JSON."""

import base64
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import orjson

Record = dict[str, Any]

# These are the places of a page's address, in the order of preference. HPLT has `u`, OSCAR has
# `warc_headers`, and datatrove, Dolma and RedPajama have `metadata` or `meta`.
URL_FIELDS = (
    *("url", "uri", "link", "metadata.url", "meta.url"),
    *("warc-target-uri", "warc_headers.warc-target-uri", "meta.warc_headers.warc-target-uri"),
    *("metadata.warc-target-uri", "metadata.warc_headers.warc-target-uri", "u"),
)
_URL_PLACES = [(name.partition(".")[0], name) for name in URL_FIELDS]
_ROUNDED = 2.0**63  # orjson reads a whole number that needs more than 64 bits as a float.
_STRING_OR_CONSTANT = re.compile(rb'("(?:[^"\\]++|\\.)*+"?)|NaN|-?Infinity')
_ESCAPE = re.compile(rb"\\(?:ud[89ab]..\\ud[c-f]..|(ud[89a-f][0-9a-f]{2})|.)", re.IGNORECASE)


def parse_json(text: bytes) -> Any:
    """Parse JSON with whole numbers of any size. Raises `orjson.JSONDecodeError`.

    Python's `json` writes more than the standard allows. Its `NaN` and `Infinity` are read as null,
    and half of a surrogate pair as U+FFFD. A value that is nested some hundred levels deep raises
    `RecursionError`.
    """
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError:
        text = _STRING_OR_CONSTANT.sub(lambda found: found[1] or b"null", text)
        text = _ESCAPE.sub(lambda found: rb"\ufffd" if found[1] else found[0], text)
        value = orjson.loads(text)
    return json.loads(text) if _may_be_rounded(value) else value


def json_line(value: Any) -> bytes:
    """Return a value as a line of JSON. Bytes become Base64, and unknown types become strings."""
    try:
        return orjson.dumps(value, default=_as_json, option=orjson.OPT_APPEND_NEWLINE)
    except orjson.JSONEncodeError:  # It holds a very large number, or is nested very deeply.
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"), default=_as_json)
        return f"{text}\n".encode()


def lowered(record: Mapping[str, Any]) -> Record:
    """Return the record with its field names as `field_of` needs them."""
    return {key.strip().lower(): value for key, value in record.items()}


def field_of(fields: Mapping[str, Any], name: str) -> Any:
    """Return a field of a `lowered` record, or None. A dot may lead into a nested object."""
    if (value := fields.get(name.lower())) is not None or "." not in name:
        return value
    outer, _, inner = name.partition(".")
    nested = fields.get(outer.lower())
    if isinstance(nested, str) and nested.startswith("{"):  # Tables hold objects as JSON text.
        with suppress(orjson.JSONDecodeError):
            nested = parse_json(nested.encode(errors="replace"))
    return field_of(lowered(nested), inner) if isinstance(nested, dict) else None


def url_of(fields: Mapping[str, Any]) -> str | None:
    """Return the address in a `lowered` record, wherever the common corpora keep it."""
    for outer, name in _URL_PLACES:
        if outer in fields and (url := as_text(field_of(fields, name))):
            # A field with so short a name may hold anything.
            return url if name != "u" or "://" in url else None
    return None


def without_field(record: Record, name: str) -> Record:
    """Return a copy of the record that lacks the field which `field_of` finds by this name."""
    rest = {key: value for key, value in record.items() if key.strip().lower() != name.lower()}
    outer, _, inner = name.lower().partition(".")
    if inner and len(rest) == len(record):
        for key, value in record.items():
            if key.strip().lower() == outer and isinstance(value, dict):
                rest[key] = without_field(value, inner)
    return rest


def as_text(value: Any) -> str | None:
    return None if value is None else str(value).strip() or None


def _may_be_rounded(value: Any) -> bool:
    if type(value) is dict:
        value = value.values()
    elif type(value) is not list:
        return type(value) is float and abs(value) >= _ROUNDED
    kinds = set(map(type, value))
    if dict in kinds or list in kinds:
        return any(map(_may_be_rounded, value))
    return float in kinds and any(abs(n) >= _ROUNDED for n in value if type(n) is float)


def _as_json(value: Any) -> Any:
    if hasattr(value, "tolist"):  # It is an array or a number of NumPy.
        return value.tolist()
    return base64.b64encode(value).decode() if isinstance(value, bytes) else str(value)
