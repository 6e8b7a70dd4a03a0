"""Writing a result to the place that the user chose, whole or not at all."""

import filecmp
import os
import shutil
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import orjson

from topoglot.errors import InputError
from topoglot.folders import copy, files_under, link, with_companions
from topoglot.planning.inputs import File, Input, hash_file

# Every other kind is one file.
FOLDER_KINDS = ("atlas", "corpus", "classifier", "experiment", "export", "system")
MARKER = ".topoglot.json"  # Lists what was written, so that only that is ever replaced.
_ATTRIBUTE = "user.topoglot"  # Holds the hash of a one-file result, for the same purpose.
_STAGING = ".topoglot-partial-"
_LITTER = (MARKER, ".DS_Store", "Thumbs.db")
_ELSEWHERE = "choose another path for --out"


def check_out(out: Path, kind: str, inputs: Iterable[Input] = ()) -> None:
    """Raise unless a result of this `kind` can be written to `out` without losing anything."""
    out_folder = kind in FOLDER_KINDS
    if out.exists() and out.is_dir() != out_folder:
        found, wanted = ("file", "folder") if out_folder else ("folder", "file")
        raise InputError(f"this is a {found}, but the result is a {wanted}", _ELSEWHERE, out)
    if _is_stream(out):
        return
    if out.exists() and any(isinstance(i, File) and _holds(out, i.location) for i in inputs):
        raise InputError("this is also among the inputs", _ELSEWHERE, out)
    if out.is_file() and not _may_replace(out.resolve(), kind):
        cause = "is not a language model" if kind == "lm" else "is not a result, or was edited"
        raise InputError(f"this file exists and {cause}", f"remove it, or {_ELSEWHERE}", out)
    if out.is_dir() and (foreign := _foreign_files(out, kind)):
        raise InputError(
            f"this folder holds something else ({foreign[0]})",
            fix="choose a new or empty folder for --out",
            path=out,
        )
    start = out.resolve() if out.is_dir() else out.resolve().parent
    nearest = next(folder for folder in (start, *start.parents) if folder.exists())
    try:
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        cause = f"cannot write in {nearest}: {error.strerror}"
        raise InputError(cause, _ELSEWHERE, out) from error


def export(result: Path, out: Path, kind: str, *, move: bool = False) -> None:
    """Copy a result to `out`, replacing an earlier one of the same kind.

    With `move`, the result is a temporary one whose files may be taken instead of copied.
    """
    check_out(out, kind)
    if _is_stream(out):
        with result.open("rb") as source, out.open("wb") as stream:
            stream.writelines(iter(lambda: source.read(1 << 20), b""))
        return
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    # An existing folder is filled rather than replaced: it may be a mount or someone's cwd.
    beside = out if out.is_dir() else out.parent
    with tempfile.TemporaryDirectory(prefix=_STAGING, dir=beside) as staging:
        new = Path(staging, "new")
        if result.is_dir():
            new.mkdir()
            for name in files_under(result):
                _stage(result / name, new / name, out / name, move)
            (new / MARKER).unlink(missing_ok=True)
            marker = {"version": 1, "kind": kind, "files": list(files_under(new))}
            (new / MARKER).write_bytes(orjson.dumps(marker))
            _move_folder(new, out)
        else:
            for file in with_companions(result):
                name = out.name + file.name.removeprefix(result.name)
                _stage(file, new / name, out.with_name(name), move)
            if kind != "lm":
                _leave_mark(new / out.name, out)
            for file in sorted(new.iterdir(), reverse=True):  # The result itself comes last.
                file.replace(out.with_name(file.name))


def _stage(source: Path, staged: Path, final: Path, move: bool) -> None:
    """Make `staged` a file with the content of `source` that shares nothing with the store."""
    staged.parent.mkdir(parents=True, exist_ok=True)
    if _is_separate_copy(final, source):
        # Keeping the file keeps its identity, so jobs that read it still reuse their results.
        link(final, staged)
    elif move and source.stat().st_nlink == 1:
        shutil.move(source, staged)
    else:
        copy(source, staged)


def _is_separate_copy(path: Path, source: Path) -> bool:
    if path.is_symlink() or not path.is_file() or path.stat().st_nlink > 1:
        return False
    filecmp.clear_cache()
    return filecmp.cmp(path, source, shallow=False)


def _leave_mark(file: Path, out: Path) -> None:
    """Record that `file`, which is about to become `out`, is a result that may be replaced."""
    mark = hash_file(file).encode()
    try:
        os.setxattr(file, _ATTRIBUTE, mark)
    except (OSError, AttributeError):  # The file system or the platform has no such attributes.
        _mark_file(out).write_bytes(mark)


def _mark_file(out: Path) -> Path:
    return out.with_name(f".{out.name}.topoglot")


def _may_replace(file: Path, kind: str) -> bool:
    """Whether a file is empty, an unedited result, or a language model that gives way to one."""
    if not file.stat().st_size:
        return True
    marks = []
    with suppress(OSError, AttributeError):
        marks.append(os.getxattr(file, _ATTRIBUTE))
    with suppress(OSError):
        marks.append(_mark_file(file).read_bytes())
    with suppress(OSError, InputError):
        if kind == "lm":
            from topoglot.lm.filetypes import FileType, type_of

            return type_of(file) in (FileType.QUERY, FileType.ARPA)
        return bool(marks) and hash_file(file).encode() in marks
    return False


def _move_folder(new: Path, out: Path) -> None:
    if not out.exists():
        new.rename(out)
        return
    for index, old in enumerate(list(out.iterdir())):
        if old != new.parent and old.name != MARKER:
            old.rename(new.with_name(str(index)))
    for entry in sorted(new.iterdir(), key=lambda entry: entry.name != MARKER):
        entry.replace(out / entry.name)


def _foreign_files(folder: Path, kind: str) -> list[str]:
    try:
        marker = orjson.loads((folder / MARKER).read_bytes())
        ours = set(marker["files"]) if marker["kind"] == kind else set()
    except (OSError, ValueError, TypeError, KeyError):
        ours = set()
    for parent, _, names in os.walk(folder):
        found = [Path(parent, name).relative_to(folder).as_posix() for name in sorted(names)]
        found = [name for name in found if not name.startswith(_STAGING)]
        if foreign := [name for name in found if name not in ours and name not in _LITTER]:
            return foreign
    return []


def _is_stream(path: Path) -> bool:
    return path.is_fifo() or path.is_char_device() or path == Path("/dev/stdout")


def _holds(path: Path, location: str) -> bool:
    return location.startswith("/") and Path(location).resolve().is_relative_to(path.resolve())
