"""Listing, copying and linking the files that make up a model or a result."""

import fcntl
import os
import shutil
from pathlib import Path

_FICLONE = 0x40049409  # The Linux request that makes one file a copy-on-write clone of another.


def files_under(folder: Path) -> dict[str, os.stat_result]:
    """Every file at any depth, by relative path, in sorted order."""
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return {path.relative_to(folder).as_posix(): path.stat() for path in sorted(paths)}


def is_companion(name: str, model: str) -> bool:
    """Whether a file describes a one-file model, as `a.arpa.tokenizer.json` does `a.arpa`."""
    return name.startswith(f"{model}.") and name.endswith(".json")


def with_companions(path: Path) -> list[Path]:
    """A one-file model, then the files beside it that describe it."""
    model = path.name
    names = (name for name in os.listdir(path.parent) if is_companion(name, model))  # noqa: PTH208
    return [path, *map(path.with_name, sorted(names))]


def copy(source: Path, target: Path) -> None:
    """Make `target` an independent copy of a file, instantly where the file system can clone."""
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        with source.open("rb") as original, target.open("wb") as clone:
            fcntl.ioctl(clone, _FICLONE, original.fileno())
    except OSError:
        shutil.copyfile(source, target)


def link(source: Path, target: Path) -> None:
    """Hard-link a file, or every file of a folder; copy where that cannot be done."""
    if source.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        for child in source.iterdir():
            link(child, target / child.name)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(source.resolve(), target)
    except (FileExistsError, FileNotFoundError):
        raise
    except OSError:
        copy(source, target)
