"""Large dictionaries and memories are compiled once, and kept in the user's cache folder."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Protocol, Self, TypeVar

import xxhash
from platformdirs import user_cache_path

from topoglot.codedigest import ENGINE, digest_of_code
from topoglot.errors import InputError
from topoglot.text.files import plain_name

_CACHED_FROM_BYTES = 50_000
_KEPT = 8  # The cache keeps this many of each kind, and drops the least recently used.
_COMPILING = threading.Lock()
# Taken on import, so that it describes the running code even if an upgrade follows.
_CODE = digest_of_code(ENGINE / "dictionary", ENGINE / "kernels", ENGINE / "text")


class _Stored(Protocol):
    def save(self, path: Path) -> None: ...
    @classmethod
    def load(cls, path: Path) -> Self: ...


T = TypeVar("T", bound=_Stored)


def compiled(
    kind: type[T],
    folder: str,
    files: list[Path],
    languages: tuple[str, str],
    build: Callable[[], T],
) -> T:
    """Return what `build` makes of the files, from the cache's `folder` if it was made before."""
    digest, size = _fingerprint(files, languages)
    if size < _CACHED_FROM_BYTES:
        return build()
    cached = user_cache_path("topoglot") / folder / f"{digest}.bin"
    with _COMPILING:
        with suppress(InputError):
            found = kind.load(cached)
            with suppress(OSError):
                cached.touch()
            return found
        message = "Compiling the %s; this happens only once."
        logging.getLogger("topoglot").info(message, kind.__name__.lower())
        found = build()
        with suppress(OSError):
            cached.parent.mkdir(parents=True, exist_ok=True)
            found.save(cached)
            by_age = sorted(cached.parent.glob("[!.]*.bin"), key=lambda path: path.stat().st_mtime)
            for path in by_age[:-_KEPT]:
                path.unlink()
        return found


def _fingerprint(files: list[Path], languages: tuple[str, str]) -> tuple[str, int]:
    digest, size = xxhash.xxh3_128(repr((_CODE, languages)).encode()), 0
    for path in files:
        try:
            with path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
                    size += len(block)
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", "check the path", path) from error
        digest.update(f"{plain_name(path).suffix} {size}".encode(errors="replace"))
    return digest.hexdigest(), size
