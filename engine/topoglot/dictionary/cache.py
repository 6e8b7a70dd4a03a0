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
from topoglot.text.parallel.faults import MAX_NAMED, Reject, refuse, skip_warning

_CACHED_FROM_BYTES = 50_000
_KEPT = 8  # The cache keeps this many of each kind, and drops the least recently used.
_COMPILING = threading.Lock()
# Taken on import, so that it describes the running code even if an upgrade follows.
_CODE = digest_of_code(ENGINE / "dictionary", ENGINE / "kernels", ENGINE / "text")
_log = logging.getLogger("topoglot")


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
    build: Callable[[Reject], T],
    skip_bad: bool,
) -> T:
    """Return what `build` makes of the files, from the cache's `folder` if it was made before.

    With `skip_bad`, the records that `build` rejects are named in warnings, also on later calls.
    """
    digest, size = _fingerprint(files, languages)
    cached = user_cache_path("topoglot") / folder / f"{digest}{'-lenient' * skip_bad}.bin"
    name = kind.__name__.lower()
    if size < _CACHED_FROM_BYTES:
        found, warnings = _built(build, name, skip_bad)
    else:
        with _COMPILING:
            try:
                found, warnings = kind.load(cached), cached.with_suffix(".txt").read_text("utf-8")
                with suppress(OSError):
                    cached.touch()
            except (InputError, OSError):
                _log.info("Compiling the %s; this happens only once.", name)
                found, warnings = _built(build, name, skip_bad)
                with suppress(OSError):
                    _keep(found, warnings, cached)
    for warning in warnings.splitlines():
        _log.warning("%s", warning)
    return found


def _built(build: Callable[[Reject], T], name: str, skip_bad: bool) -> tuple[T, str]:
    """Return the result of `build`, and lines that tell which records it skipped."""
    warnings, count = [], 0

    def skip(error: InputError) -> None:
        nonlocal count
        if (count := count + 1) <= MAX_NAMED:
            warnings.append(skip_warning(error, Path(error.path or name).name))

    found = build(skip if skip_bad else refuse)
    if count > MAX_NAMED:
        warnings.append(f"In all, {count:,} records of the {name} were skipped.")
    return found, "\n".join(warnings)


def _keep(found: _Stored, warnings: str, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".txt").write_text(warnings, "utf-8", errors="replace")
    found.save(path)
    by_age = sorted(path.parent.glob("[!.]*.bin"), key=lambda other: other.stat().st_mtime)
    for old in by_age[:-_KEPT]:
        old.unlink()
        old.with_suffix(".txt").unlink(missing_ok=True)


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
