"""The container behind every stored model: named arrays and JSON metadata in one mappable file.

Layout: the magic, the header's length (8 bytes, little-endian), the JSON header, then the arrays,
each aligned to 64 bytes.
"""

import json
import math
import mmap
import os
import sys
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from topoglot.errors import InputError

MAGIC = b"TOPOGLOT"
_ALIGNMENT = 64
_NO_RESERVE = 0x4000 if sys.platform == "linux" else 0  # Lets a file larger than memory be mapped.
_MAPPINGS: WeakValueDictionary[tuple[int, ...], mmap.mmap] = WeakValueDictionary()
_SYMPTOMS = ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError

Arrays = dict[str, NDArray[Any]]


class Format(NamedTuple):
    """A kind of file, such as "language model", and the newest version that this release writes."""

    kind: str
    version: int


class ArrayFile(NamedTuple):
    arrays: Arrays
    meta: dict[str, Any]
    version: int


class Chunked(NamedTuple):
    """An array to be saved without ever being whole in memory."""

    dtype: np.dtype[Any]
    shape: tuple[int, ...]
    chunks: Iterable[NDArray[Any]]  # Consecutive runs of its rows

    @property
    def nbytes(self) -> int:
        return self.dtype.itemsize * math.prod(self.shape)


@contextmanager
def atomic_path(path: Path) -> Iterator[Path]:
    """Yield a temporary path with the same suffixes, which replaces `path` on a clean exit."""
    draft = path.with_name(f".{uuid.uuid4().hex[:8]}.{path.name}")
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def save(
    path: Path,
    format_: Format,
    arrays: Mapping[str, NDArray[Any] | Chunked],
    meta: Mapping[str, Any] | None = None,
) -> None:
    """Write the file atomically. Equal contents give equal bytes."""
    with atomic_path(path) as draft, draft.open("wb") as file:
        _write(file, _header(format_, arrays, meta or {}), arrays)


@contextmanager
def save_growing(
    path: Path, format_: Format, arrays: Arrays, meta: Mapping[str, Any], name: str
) -> Iterator[BinaryIO]:
    """Like `save`, with a last array of bytes that the caller writes from the file's position on.

    Its length must end as a multiple of 64. Until then `meta` may grow by a few hundred bytes.
    """

    def header(size: int) -> bytes:
        return _header(format_, {**arrays, name: Chunked(np.dtype(np.uint8), (size,), [])}, meta)

    room = len(header(0)) + 512
    with atomic_path(path) as draft, draft.open("w+b") as file:
        _write(file, bytes(room), arrays)
        file.flush()
        start = file.tell()
        yield file
        final = header(file.seek(0, os.SEEK_END) - start)
        if len(final) > room:
            raise ValueError("the metadata outgrew its place")
        file.seek(16)
        file.write(final.ljust(room))


def _header(
    format_: Format, arrays: Mapping[str, NDArray[Any] | Chunked], meta: Mapping[str, Any]
) -> bytes:
    entries, size = {}, 0
    for name, array in arrays.items():
        entries[name] = {"dtype": array.dtype.str, "shape": array.shape, "offset": size}
        size = _aligned(size + array.nbytes)
    header = {**format_._asdict(), "meta": dict(meta), "arrays": entries, "size": size}
    return json.dumps(header).encode()


def _write(file: BinaryIO, header: bytes, arrays: Mapping[str, NDArray[Any] | Chunked]) -> None:
    file.write(MAGIC + len(header).to_bytes(8, "little") + header)
    for array in arrays.values():
        file.write(bytes(-file.tell() % _ALIGNMENT))
        for chunk in array.chunks if isinstance(array, Chunked) else [array]:
            file.write(np.ascontiguousarray(chunk, array.dtype).reshape(-1).view(np.uint8).data)
    file.write(bytes(-file.tell() % _ALIGNMENT))


def load(path: Path, format_: Format, *, shared: bool = False) -> ArrayFile:
    """Map the file. The arrays are copy-on-write, so kernels compile once for them and for ours.

    Callers that never write ask for `shared` arrays: tasks that run at once then use one mapping.
    """
    try:
        with path.open("rb") as file:
            if file.read(len(MAGIC)) != MAGIC:
                raise InputError(
                    f"this is not a topoglot {format_.kind}",
                    "give a file that topoglot wrote",
                    path,
                )
            data = mmap.mmap(file.fileno(), 0, flags=mmap.MAP_PRIVATE | _NO_RESERVE)
            if shared:
                status = os.fstat(file.fileno())
                identity = status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
                data = _MAPPINGS.setdefault(identity, data)
    except OSError as error:
        raise InputError(os.strerror(error.errno or 0), "check the path", path) from error
    with checking(path, format_):
        return _parse(path, data, format_)


@contextmanager
def checking(path: Path, format_: Format) -> Iterator[None]:
    """Report missing, mistyped or contradictory contents met in this block as a damaged file."""
    try:
        yield
    except InputError:
        raise
    except _SYMPTOMS as error:
        raise damaged(path, format_) from error


def require(condition: object) -> None:
    """Inside `checking`: state something that kernels rely on."""
    if not condition:
        raise ValueError("the contents contradict each other")


def require_array(
    array: NDArray[Any], dtype: type, shape: tuple[int | None, ...], below: int | None = None
) -> None:
    """Inside `checking`: the array has this type and shape, where None is any length.

    Given `below`, its values are indices into that many things, which takes a pass over them.
    """
    require(array.dtype == dtype and array.ndim == len(shape))
    require(all(size in (None, found) for size, found in zip(shape, array.shape, strict=True)))
    require(below is None or not array.size or 0 <= array.min() <= array.max() < below)


def check_version(version: int, format_: Format, path: Path) -> None:
    if version > format_.version:
        cause = f"this {format_.kind} has format version {version}, from a newer release"
        raise InputError(cause, "upgrade topoglot", path)


def damaged(path: Path, format_: Format) -> InputError:
    """The error for a file whose contents contradict each other."""
    return InputError(f"this {format_.kind} is cut short or damaged", "copy it again", path)


def nested(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """Name one object's arrays so that they can share a file with others."""
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def section(prefix: str, arrays: Mapping[str, NDArray[Any]]) -> Arrays:
    """Undo `nested`."""
    start = f"{prefix}."
    return {name.removeprefix(start): a for name, a in arrays.items() if name.startswith(start)}


def _parse(path: Path, data: mmap.mmap, format_: Format) -> ArrayFile:
    header_end = 16 + int.from_bytes(data[8:16], "little")
    header = json.loads(data[16:header_end])
    if header["kind"] != format_.kind:
        cause = f"expected a topoglot {format_.kind}, but this holds: {header['kind']}"
        raise InputError(cause, "check the path", path)
    check_version(header["version"], format_, path)
    start, size, arrays = _aligned(header_end), 0, {}
    for name, entry in header["arrays"].items():
        dtype, shape = np.dtype(entry["dtype"]), entry["shape"]
        require(entry["offset"] == size and dtype.isnative)
        arrays[name] = np.frombuffer(data, dtype, math.prod(shape), start + size).reshape(shape)
        size = _aligned(size + arrays[name].nbytes)
    require(size == header["size"] == len(data) - start)
    return ArrayFile(arrays, header["meta"], header["version"])


def _aligned(offset: int) -> int:
    return offset + -offset % _ALIGNMENT
