"""Inputs at s3:// addresses, which workers read themselves."""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

from topoglot.errors import InputError
from topoglot.planning.inputs import File, Input, digest_of
from topoglot.text.files import notes_among
from topoglot_storage.bucket import Bucket, Object, Refused, split_url

T = TypeVar("T")


def objects_at(url: str) -> list[File]:
    """The object at `url`, or else the visible ones under it, in the order of their keys."""
    root, key = split_url(url)

    def find(bucket: Bucket) -> list[Object]:
        exact = bucket.head(key) if key else None
        if exact and exact.size_bytes:
            return [exact]
        # Some servers show a folder as an empty object of the same name.
        return [*bucket.list(key)] or ([exact] if exact and not url.endswith("/") else [])

    files = [
        File(name=name, location=name, digest=digest_of(item.e_tag), size=item.size_bytes)
        for item in sorted(_reading(root, find), key=lambda item: item.key.split("/"))
        if "/." not in f"/{item.key}"[len(key) + bool(key) :]
        for name in [f"{root}/{item.key}"]
    ]
    notes = notes_among([file.name for file in files])
    return [file for file in files if file.name not in notes]


def list_files(url: str) -> list[File]:
    if not (files := objects_at(url)):
        raise InputError("there are no objects at this address", "check the address", url)
    return files


def download(source: Input, folder: Path) -> Path:
    root, _, key = source.location.removeprefix("s3://").partition("/")
    path = folder / key.rpartition("/")[2]
    e_tag = _reading(f"s3://{root}", lambda bucket: bucket.download(key, path))
    if digest_of(e_tag) != source.digest:
        raise InputError("it changed while the job ran", "submit the job again", source.name)
    return path


def _reading(root: str, read: Callable[[Bucket], T]) -> T:
    """Read a bucket with this process's credentials or, since it may be public, without any."""
    try:
        return read(Bucket(root))
    except Refused:
        with suppress(Refused):
            return read(Bucket(root, signed=False))
        raise
