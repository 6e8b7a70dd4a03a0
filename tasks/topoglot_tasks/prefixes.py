"""The folders and S3 prefixes that schedules watch."""

import os
from pathlib import Path

from topoglot.errors import InputError
from topoglot.planning.inputs import File, digest_of
from topoglot.text.files import expand
from topoglot_tasks.fingerprints import stamp_of
from topoglot_tasks.resolve import local_file
from topoglot_tasks.settings import Settings


def checked_prefix(prefix: str, settings: Settings) -> str:
    """An s3:// prefix or a folder, either of which may still be empty."""
    place = _canonical(prefix)
    for own in (str(settings.home), settings.store_url):
        if f"{_canonical(own)}/".startswith(place.removesuffix("/") + "/"):
            raise InputError("this holds topoglot's own files", "give the crawls a place", prefix)
    files_at(place)  # A wrong folder, bucket or password is told now, not at the first slot.
    return place


def _canonical(place: str) -> str:
    if "://" not in place.removeprefix("file://"):
        return os.path.realpath(Path(place.removeprefix("file://")).expanduser())
    from topoglot_storage.bucket import split_url

    return "/".join(split_url(place)).removesuffix("/")


def files_at(prefix: str) -> list[File]:
    """List the files under a prefix, refusing links that would make the service read others."""
    if "://" in prefix:
        from topoglot_tasks.buckets import objects_at

        return objects_at(prefix)
    if not os.path.isdir(prefix):  # noqa: PTH112 (`is_dir` can raise)
        raise InputError("there is no such folder", "give a folder or an s3:// prefix", prefix)
    try:
        paths = expand([prefix])
    except InputError:  # The folder is empty.
        return []
    files = [*map(local_file, paths)]
    for file in files:
        real = Path(os.path.realpath(file.location))
        if not (real.is_relative_to(prefix) and real.is_file()):
            cause = "this is not a regular file inside the schedule's folder"
            raise InputError(cause, "put the file itself there, or a hard link", file.name)
    return files


def identity_of(file: File) -> str:
    """A digest that changes when the file does, and is found without reading it."""
    return digest_of(file.location, file.digest or stamp_of(Path(file.location), file))
