"""Seeded ways to damage a file. Each takes its bytes and a `random.Random`, and returns others."""

import json
import re

import numpy as np

from topoglot.arrayfile import MAGIC

_FIELDS = [b"", b"-1", b"0", b"1e999", b"nan", b"9" * 9, b"9" * 30, b"|||", b"::", b"\0", b"\xff"]
_FIELDS += [
    b"\n",
    b"\t",
    b"<",
    b"</doc>",
    b"<s>",
    b"(",
    b"/",
    b"[x]",
    b"=",
    b"\\end\\",
    b"a " * 300,
]
_VALUES = [None, -1, 0, 2, 1.5, 10**9, 1e300, "", "x", [], [0], {}, True]


def damaged(data, rng):
    """Cut short, with a run of bytes lost, or changed in a way that suits the kind of file."""
    at = rng.randrange(len(data))
    if (roll := rng.random()) < 0.05:
        return data[:at]
    if roll < 0.15:
        size = min(rng.choice([1, 8, 512]), len(data) - at)
        return data[:at] + rng.choice([bytes, rng.randbytes])(size) + data[at + size :]
    if data.startswith(MAGIC):
        return rng.choice([_in_header, _in_meta, _in_array, _in_array, _in_array])(data, rng)
    try:
        return json.dumps(_changed(json.loads(data), rng)).encode()
    except ValueError:
        return rng.choice([_in_field, _in_field, _in_lines])(data, rng)


def _in_field(data, rng):
    fields = re.split(rb"([\s=]+)", data)
    fields[rng.randrange(len(fields))] = rng.choice([*_FIELDS, *rng.choices(fields, k=10)])
    return b"".join(fields)


def _in_lines(data, rng):
    lines = data.splitlines(keepends=True)
    lines[rng.randrange(len(lines))] = b"".join(rng.choices(lines, k=rng.randrange(3)))
    return b"".join(lines)


def _changed(value, rng):
    """The JSON value with one part, at any depth, replaced or removed."""
    if not (value and isinstance(value, dict | list)) or rng.random() < 0.1:
        return rng.choice(_VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if rng.random() < 0.15:
        del value[key]
    else:
        value[key] = _changed(value[key], rng)
    return value


def _split(data):
    """An array file's header, and its arrays' bytes."""
    end = 16 + int.from_bytes(data[8:16], "little")
    return data[16:end], data[end + -end % 64 :]


def _joined(header, body):
    start = MAGIC + len(header).to_bytes(8, "little") + header
    return start + bytes(-len(start) % 64) + body


def _in_header(data, rng):
    """One character of a number or a type is another."""
    header, body = _split(data)
    at = rng.choice(
        [match.start() for match in re.finditer(rb"\d|[<|](?=.\d)|[iuf](?=\d)", header)]
    )
    choices = b"0123456789" if header[at : at + 1].isdigit() else b"iufbcSV>"
    return _joined(header[:at] + bytes([rng.choice(choices)]) + header[at + 1 :], body)


def _in_meta(data, rng):
    header, body = _split(data)
    header = json.loads(header)
    return _joined(json.dumps(header | {"meta": _changed(header["meta"], rng)}).encode(), body)


def _in_array(data, rng):
    """One, some or all of an array's values are extreme, or off by a little."""
    header, body = _split(data)
    body = bytearray(body)
    entry = rng.choice([e for e in json.loads(header)["arrays"].values() if all(e["shape"])])
    array = np.frombuffer(body, entry["dtype"], np.prod(entry["shape"], dtype=int), entry["offset"])
    places = rng.choices(range(len(array)), k=rng.choice([1, len(array) // 20 + 1, len(array)]))
    if array.dtype.kind == "f":
        array[places] = rng.choice([np.nan, np.inf, -np.inf, 3e38, -3e38, -1, 0])
    elif rng.random() < 0.3:
        array[places] = np.roll(array, rng.choice([-1, 1]))[places]
    else:
        array[places] = np.array(rng.choice([-1, 0, 1, 255, 10**6, 2**31 - 1, -(2**31)]))
    return _joined(header, bytes(body))
