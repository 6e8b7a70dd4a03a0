"""The folders and buckets that requests may read."""

import os
import stat
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from topoglot.errors import InputError
from topoglot.folders import with_companions
from topoglot.text.files import expand
from topoglot_api.messages import BUCKET, SERVER_PATH
from topoglot_api.server.limits import Forbidden
from topoglot_storage.bucket import split_url


class Roots:
    """The places that the server may read. A refusal never reveals whether something exists."""

    def __init__(self, roots: Sequence[str], secret: Path) -> None:
        """The file `secret` is refused even inside a root."""
        self._secret = _real(secret)
        self._prefixes = tuple(_prefix(root) for root in roots if root.startswith(BUCKET))
        folders = (root.removeprefix(SERVER_PATH) for root in roots if not root.startswith(BUCKET))
        self._folders = [_real(Path(folder).expanduser()) for folder in folders if folder]
        for folder in self._folders:
            if not folder.is_dir():
                raise InputError("this root is not a folder", "check --root", folder)

    def check_bucket(self, url: str) -> None:
        if not _prefix(url).startswith(self._prefixes):
            raise _outside(url)

    def files(self, url: str) -> list[Path]:
        """Return the files that a `file://` path, folder or pattern means."""
        return self._listed(url, lambda pattern: expand([pattern]))

    def model(self, url: str) -> Path:
        self._listed(url, lambda path: _under(path) if path.is_dir() else with_companions(path))
        return self.path(url)

    def path(self, url: str) -> Path:
        path = Path(url.removeprefix(SERVER_PATH))
        if not path.is_absolute() or ".." in path.parts or "\0" in url:
            raise _outside(url)
        self._check([path], url)
        return path

    def _listed(self, url: str, list_files: Callable[[Path], list[Path]]) -> list[Path]:
        try:
            found = list_files(self.path(url))
            self._check(found, url)
            if not all(stat.S_ISREG(path.stat().st_mode) for path in found):
                raise InputError("this names something that is not a regular file", path=url)
        except OSError as error:
            raise InputError(f"it cannot be read: {error.strerror}", path=url) from error
        return found

    def _check(self, paths: Iterable[Path], url: str) -> None:
        for real in map(_real, paths):
            if real == self._secret or not any(map(real.is_relative_to, self._folders)):
                raise _outside(url)


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # `Path.resolve` raises for a loop of links.


def _prefix(url: str) -> str:
    return "/".join(split_url(url)).removesuffix("/") + "/"


def _under(folder: Path) -> list[Path]:
    """List the files at any depth, and the links to folders, which are not followed."""
    return [path for path in folder.rglob("*") if path.is_symlink() or not path.is_dir()]


def _outside(url: str) -> Forbidden:
    return Forbidden(
        "this is, or links to, a place that the server may not read",
        fix="upload the file, or start the server with a --root that holds it",
        path=url,
    )
