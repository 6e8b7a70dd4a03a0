"""Inputs at s3:// addresses, which workers read themselves."""

from pathlib import Path

from topoglot.errors import InputError
from topoglot.planning.inputs import File, Input, digest_of
from topoglot_storage.bucket import Bucket, split_url


def objects_at(url: str) -> list[File]:
    """The object at `url`, or else the visible ones under it, in the order of their keys."""
    root, key = split_url(url)
    bucket = Bucket(root)
    found = [exact] if key and (exact := bucket.head(key)) else bucket.list(key)
    return [
        File(name=name, location=name, digest=digest_of(item["e_tag"]), size=item["size"])
        for item in sorted(found, key=lambda item: item["path"].split("/"))
        if "/." not in item["path"][len(key) :] and item["path"] != f"{key}/"
        for name in [f"{root}/{item['path']}"]
    ]


def list_files(url: str) -> list[File]:
    if not (files := objects_at(url)):
        raise InputError("there are no objects at this address", "check the address", url)
    return files


def download(source: Input, folder: Path) -> Path:
    root, key = split_url(source.location)
    path = folder / key.rpartition("/")[2]
    if digest_of(Bucket(root).download(key, path)) != source.digest:
        raise InputError("it changed while the job ran", "submit the job again", source.name)
    return path
