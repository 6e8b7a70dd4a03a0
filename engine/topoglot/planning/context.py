"""What a running task sees: its inputs as local paths, and a folder for its result."""

from abc import ABC, abstractmethod
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from topoglot.errors import TopoglotError
from topoglot.folders import files_under
from topoglot.planning.inputs import Input, Ref


def stored_as(source: Ref | Input) -> Ref | None:
    """The artifact that holds `source`, if one does."""
    return source if isinstance(source, Ref) else source.ref


class TaskContext(ABC):
    """Paths stay valid until the task ends. Methods may be called from any thread."""

    def __init__(self, comm: Any = None) -> None:
        self.comm = comm  # This is the MPI communicator if the task runs on several ranks.
        self._paths: dict[Ref | Input, Path] = {}
        self._lock = Lock()

    @cached_property
    def out(self) -> Path:
        """An empty folder, which becomes the task's artifact."""
        return self._folder()

    @cached_property
    def scratch(self) -> Path:
        """An empty folder, removed when the task ends."""
        return self._folder()

    def path(self, source: Ref | Input, member: str = "") -> Path:
        """The file or folder on this machine. It must not be changed.

        With `member`, only that file or folder inside `source` is fetched and returned.
        """
        if member:
            ref = stored_as(source)
            return self.path(ref / member) if ref else self.path(source) / member
        with self._lock:
            if source not in self._paths:
                self._paths[source] = self._open(source)
            return self._paths[source]

    def members(self, folder: Ref | Input) -> dict[str, int]:
        """The size in bytes of each file in a folder, by its relative path. None is fetched."""
        return {name: found.st_size for name, found in files_under(self.path(folder)).items()}

    def link(self, source: Ref | Input | Path, name: str = "") -> Path:
        """Put a file, or a folder's content, into `out` under `name`, without copying.

        The files are shared with their source: to change one, unlink it and write a new one.
        """
        path = source if isinstance(source, Path) else self.path(source)
        target = self.out / (name or ("" if path.is_dir() else path.name))
        self._link(path, target)
        return target

    def include(self, source: Ref | Input, name: str, member: str = "") -> None:
        """Like `link`, for a file or folder that the task does not read, so it is not fetched.

        `member` chooses a part of `source`. It may be missing from `out` until the task has ended.
        """
        self.link(self.path(source, member), name)

    def as_user_sees(self, error: TopoglotError) -> TopoglotError:
        """`error` with local copies of inputs replaced by the names that the user gave."""
        inputs = [(str(path), s.name) for s, path in self._paths.items() if isinstance(s, Input)]
        for local, name in sorted(inputs, key=lambda pair: -len(pair[0])):
            error.cause = error.cause.replace(local, name)
            error.fix = error.fix and error.fix.replace(local, name)
            error.path = error.path and error.path.replace(local, name)
        return error

    @abstractmethod
    def _folder(self) -> Path:
        """Make an empty folder."""

    @abstractmethod
    def _open(self, source: Ref | Input) -> Path:
        """Bring `source` to this machine."""

    @abstractmethod
    def _link(self, source: Path, target: Path) -> None:
        """Make a file, or every file of a folder, appear at `target` too."""
