"""Finding, opening and streaming text files, compressed or not."""

import codecs
import glob
import gzip
import lzma
import os
import re
import sys
import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from topoglot.errors import InputError
from topoglot.text.languages import CODES, normal_tag, primary_code

STDIN = Path("-")
# `clean`, `label` and `sample` write these side by side.
DOCUMENTS_FOLDER, DROPPED_FILE, CARD_FILE = "documents", "dropped.jsonl", "README.md"
BLOCK_BYTES = 8 << 20
_CHECKED_BYTES = 8 << 10
MAX_LINE_BYTES = 256 << 20
MAX_EXPANSION = 200  # Text compresses about fourfold.
_FREE_EXPANSION_BYTES = 128 << 20
COMPRESSION_SUFFIXES = (".gz", ".xz", ".bz2", ".zst")
_EXPORT = "export it as Parquet, JSON Lines or text"
_NOT_TEXT = (
    (rb"PK\x03\x04", "a ZIP archive or an Office file", "unpack it, or save it as text or CSV"),
    (rb"\xd0\xcf\x11\xe0", "an Office file", "save it as text or CSV"),
    (rb"%PDF-\d", "a PDF file", "extract its text"),
    (rb"(?s).{257}ustar(\x0000|  \0)", "a tar archive", "unpack it, and give its files"),
    (
        rb"(?s)ARROW1\0|FEA1\0|\xff{4}...\0",
        "an Arrow file",
        f"{_EXPORT}, as with Dataset.to_parquet",
    ),
    (rb"Obj\x01", "an Avro file", _EXPORT),
    (rb"ORC[\0-\x08\x0e-\x1f]", "an ORC file", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"\x89HDF|\x93NUMPY|\x80[\x02-\x05]", "a file of arrays or Python objects", _EXPORT),
    (rb"7z\xbc\xaf|Rar!\x1a|\x04\x22\x4d\x18", "a 7z, RAR or LZ4 archive", "unpack it"),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "an image", "leave it out"),
)


def expand(patterns: Iterable[str | PathLike[str]]) -> list[Path]:
    """The files meant by paths, folders (at any depth, without hidden files), globs and `-`."""
    files = []
    for pattern in patterns:
        path = Path(pattern).expanduser()
        if path == STDIN or path.exists():
            matches = [path]
        else:
            matches = sorted(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
        if not matches:
            raise InputError("there is no such file or folder", "check the path", pattern)
        found = [file for match in matches for file in _files_in(match)]
        if not found:
            raise InputError("this folder holds no files", "check the path", pattern)
        notes = notes_among([*map(str, found)])
        files += [file for file in found if str(file) not in notes]
    return files


def _files_in(path: Path) -> list[Path]:
    if path == STDIN or not path.is_dir():
        return [path]
    visible = (child for child in sorted(path.iterdir()) if not child.name.startswith("."))
    return [file for child in visible for file in _files_in(child)]


def notes_among(names: Collection[str]) -> set[str]:
    """Those of a folder's files that only describe the documents of a result such as `clean`'s."""
    notes = set()
    for name in names:
        folder, slash, last = name.rpartition("/")
        shards = f"{folder}{slash}{DOCUMENTS_FOLDER}/"
        if last == DROPPED_FILE and any(other.startswith(shards) for other in names):
            notes |= {name, f"{folder}{slash}{CARD_FILE}"}
    return notes


def plain_name(path: Path) -> Path:
    """The file's name in lower case, without a compression suffix."""
    name = Path(path.name.lower())
    return Path(name.stem) if name.suffix in COMPRESSION_SUFFIXES else name


def language_of(path: Path) -> str | None:
    """The language in a name such as `train.de.gz`, `news.de-en.en` or `corpus.pt_BR.txt`.

    Only capitals mark a region, since `de-en` names two languages.
    """
    for part in reversed(path.name.split(".")):
        if primary_code(part) in CODES and re.fullmatch(r"..|[a-z]{2}[-_][A-Z]{2}", part):
            return normal_tag(part)
    return None


@contextmanager
def open_binary(path: Path, salvage: bool = False) -> Iterator[BinaryIO]:
    """Open a file, or standard input for `-`, decompressed. Faults in it become `InputError`.

    The fast gzip reader loses the last block before a fault. With `salvage` a slower one is used.
    """
    import xopen

    file: Any
    try:
        if salvage and path.suffix.lower() == ".gz":
            file = gzip.open(path)  # noqa: SIM115
        else:
            file = xopen.xopen(sys.stdin.buffer if path == STDIN else path, "rb", threads=0)
        with file:
            yield file
    except (FileNotFoundError, IsADirectoryError, NotADirectoryError, PermissionError) as error:
        raise InputError(f"cannot be read: {error.strerror}", "check the path", path) from error
    except Exception as error:
        if not is_decompression_error(error):
            raise
        cause = f"the compressed data is cut short or damaged ({error})"
        raise InputError(cause, "copy the file again", path) from error


def is_decompression_error(error: BaseException) -> bool:
    """Each codec has its own type. An `OSError` with a number is the machine's fault instead."""
    return (
        isinstance(error, EOFError | zlib.error | lzma.LZMAError)
        or (isinstance(error, OSError) and error.errno is None)
        or type(error).__name__ in ("IsalError", "ZstdError")
        or type(error).__module__.startswith("zlib_ng")
    )


def read_blocks(path: Path, block_bytes: int = BLOCK_BYTES) -> Iterator[bytes]:
    """Runs of whole lines, checked to be UTF-8, without a byte-order mark. Lines end in LF."""
    for line, block in numbered_blocks(path, block_bytes):
        check_utf8(block, path, line)
        yield block


def numbered_blocks(
    path: Path,
    block_bytes: int = BLOCK_BYTES,
    max_line_bytes: int = MAX_LINE_BYTES,
    salvage: bool = False,
) -> Iterator[tuple[int, bytes]]:
    """As `read_blocks` but unchecked, with the number of each block's first line.

    The lines before a fault are given before it is raised.
    """
    line, total, fault = 1, 0, None
    pieces: list[bytes] = []
    try:
        with open_binary(path, salvage) as file:
            while _fill(file, pieces, block_bytes, max_line_bytes):
                block, pieces = b"".join(pieces), []
                total += len(block)
                check_expansion(file, total)
                block = as_text(block) if line == 1 else block
                yield line, block
                line += block.count(b"\n")
    except InputError as error:
        fault = error
    if fault is not None:
        block = b"".join(pieces)
        if block := block[: block.rfind(b"\n") + 1]:
            yield line, block.removeprefix(codecs.BOM_UTF8) if line == 1 else block
        line += block.count(b"\n")
        place = line if line > 1 or fault.path is None else None
        raise InputError(fault.cause, fault.fix, path, place) from fault.__cause__


def as_text(start: bytes) -> bytes:
    """A file, or its first whole lines, without a byte-order mark and with lines that end in LF.

    CR ends lines only in a file that has no LF, as spreadsheets on a Mac save them.
    """
    for magic, what, fix in _NOT_TEXT:
        if re.match(magic, start):
            raise InputError(f"this is {what}, not text", fix)
    start = start.removeprefix(codecs.BOM_UTF8)
    return start if b"\n" in start else start.replace(b"\r", b"\n")


def _fill(file: Any, pieces: list[bytes], size: int, max_line_bytes: int) -> bool:
    """Append `size` bytes and the rest of their last line, or return False at the end."""
    while size and (piece := file.read1(size)):
        pieces.append(piece)
        size -= len(piece)
    if pieces and not pieces[-1].endswith(b"\n"):
        rest = file.readline(max_line_bytes)
        if len(rest) == max_line_bytes:
            cause = f"this line is longer than {max_line_bytes >> 20} MB"
            raise InputError(cause, "break the text into lines")
        pieces.append(rest)
    return bool(pieces)


def check_expansion(file: BinaryIO, produced: int) -> None:
    """Refuse a compression bomb, given the number of bytes that `file` has given so far."""
    if produced > _FREE_EXPANSION_BYTES:
        with suppress(OSError):  # A pipe has no position.
            check_ratio(produced, os.lseek(file.fileno(), 0, os.SEEK_CUR))


def check_ratio(produced: int, consumed: int) -> None:
    if produced > max(_FREE_EXPANSION_BYTES, MAX_EXPANSION * consumed):
        cause = f"this expands more than {MAX_EXPANSION}-fold, as a compression bomb does"
        raise InputError(cause, "if the data is sound, decompress it first")


def check_utf8(data: bytes, path: Path, first_line: int = 1) -> None:
    done, view = 0, memoryview(data)
    try:
        while done < len(data):  # Short pieces stay in the cache, and most are plain ASCII.
            stop = done + _CHECKED_BYTES
            done += codecs.utf_8_decode(view[done:stop], "strict", stop >= len(data))[1]
    except UnicodeDecodeError as error:
        raise InputError(
            f"byte 0x{data[done + error.start]:02X} is not valid UTF-8",
            "save the file as UTF-8, or convert it with iconv",
            path,
            first_line + data.count(b"\n", 0, done + error.start),
        ) from error


def read_lines(path: Path) -> Iterator[str]:
    """Each line, without its LF or CRLF."""
    for block in read_blocks(path):
        if block:
            yield from block.decode().replace("\r\n", "\n").removesuffix("\n").split("\n")
