"""Which code this process runs, so that the results of different code are never mixed.

Every artifact's key holds the digest of the code that planned it, and only that code may make it.
"""

import sys
from functools import cache, lru_cache
from pathlib import Path

from topoglot.codedigest import ENGINE, digest_of_code, package_files
from topoglot.errors import TopoglotError

PACKAGES = (ENGINE, Path(__file__).parent)


@cache
def code_digest() -> str:
    """The digest of the engine, the tasks and their libraries when this process first asked."""
    return digest_of_code(*PACKAGES)


def code_has_changed() -> bool:
    """Whether the installed code now differs from what this process started with."""
    return code_digest() != digest_of_code(*PACKAGES)


def require_unchanged_code() -> None:
    """Raise if this process may have loaded parts of two versions, as during an upgrade."""
    times = [path.exists() and path.stat().st_mtime_ns for path in _assets()]
    _check_once((len(sys.modules), *times))


@cache
def _assets() -> list[Path]:
    files = (path for package in PACKAGES for path in package_files(package))
    return [Path(path) for path in files if not path.endswith(".py")]


@lru_cache(maxsize=1)
def _check_once(loaded: tuple[int, ...]) -> None:
    """New code gets in only by an import or an asset, so a pass holds while `loaded` does."""
    if code_has_changed():
        raise TopoglotError(
            "topoglot or one of its libraries was changed on disk while this process ran",
            fix="restart the worker or server and retry the job, or run the command again",
        )
