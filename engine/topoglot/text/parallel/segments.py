"""Files whose segments correspond: a source, its references, and translations of it."""

from collections.abc import Sequence
from pathlib import Path

from topoglot.errors import InputError
from topoglot.text.documents.formats import format_of
from topoglot.text.files import read_lines
from topoglot.text.parallel.sgml import in_order_of, is_sgml, read_segments


def read_parallel(paths: Sequence[Path]) -> list[list[str]]:
    """Equally many segments from each file: its lines, or the `<seg>` elements of WMT SGML.

    Blank lines at the end of a file count only as far as another file has text there.
    """
    check_not_binary(paths)
    tagged = {path: read_segments(path) for path in paths if is_sgml(path)}
    first = next(iter(tagged), Path())
    texts = [
        in_order_of(tagged[first], tagged[path], (first, path))
        if path in tagged
        else list(read_lines(path))
        for path in paths
    ]
    used = [max((n for n, line in enumerate(t, 1) if line.strip()), default=0) for t in texts]
    check_lengths(paths, [*map(len, texts)], used)
    return [lines[: max(used)] for lines in texts]


def check_not_binary(paths: Sequence[Path]) -> None:
    """Refuse a binary file by its format, before it is taken for text in a wrong encoding."""
    for path in paths:
        if path.is_file() and format_of(path) == "parquet":
            fix = "export its columns as text files, one segment a line"
            raise InputError("this is a Parquet file, not text", fix, path)


def check_lengths(paths: Sequence[Path], lengths: Sequence[int], used: Sequence[int]) -> None:
    """Each file must have a line wherever any has text. `used` counts up to the last that does."""
    longest = used.index(max(used))
    for path, length in zip(paths, lengths, strict=True):
        if not length or not used[longest]:
            raise InputError("this file holds no text", "give one segment a line", path)
        if length < used[longest]:
            cause = f"has {length} lines, but {paths[longest]} has {lengths[longest]}"
            fix = "give each file the same segments, one a line; blank lines between them count"
            raise InputError(cause, fix, path)
