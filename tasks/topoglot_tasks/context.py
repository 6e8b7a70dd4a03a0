"""What a running task sees: its inputs as local paths, and a folder for its result."""

from contextlib import ExitStack
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any

from topoglot.errors import TopoglotError
from topoglot_storage.artifacts import Loan, link
from topoglot_tasks.backend import Backend
from topoglot_tasks.fingerprints import require_unchanged
from topoglot_tasks.inputs import Input, Ref


class TaskContext:
    """Paths stay valid until `resources` is closed. Methods may be called from any thread."""

    def __init__(self, backend: Backend, resources: ExitStack, comm: Any = None) -> None:
        self.comm = comm  # The MPI communicator if the task runs on several ranks.
        self._included: dict[str, Ref] = {}
        self._backend = backend
        self._resources = resources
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

    def path(self, source: Ref | Input) -> Path:
        """The file or folder on this machine. It must not be changed."""
        with self._lock:
            if source not in self._paths:
                self._paths[source] = self._open(source)
            return self._paths[source]

    def link(self, source: Ref | Input, name: str = "") -> Path:
        """Put a file, or a folder's content, into `out` under `name`, without copying.

        The files are shared with their source: to change one, unlink it and write a new one.
        """
        path = self.path(source)
        target = self.out / (name or ("" if path.is_dir() else path.name))
        link(path, target)
        return target

    def include(self, file: Ref, name: str) -> None:
        """Like `link`, for a file that the task does not read: it is added once the task ends."""
        self._included[name] = file

    def add_included(self) -> dict[str, Loan]:
        """Link the files that `include` named, except those that the store lends instead."""
        loans = {}
        for name, file in self._included.items():
            if loan := self._backend.store.lend(file.key, file.member):
                loans[name] = loan
            else:
                self.link(file, name)
        return loans

    def check_unchanged(self) -> None:
        """Refuse a result made from a file that is no longer what the job's keys say it is."""
        for source in self._paths:
            if isinstance(source, Input):
                require_unchanged(source)

    def as_user_sees(self, error: TopoglotError) -> TopoglotError:
        """`error` with local copies of inputs replaced by the names that the user gave."""
        inputs = [(str(path), s.name) for s, path in self._paths.items() if isinstance(s, Input)]
        for local, name in sorted(inputs, key=lambda pair: -len(pair[0])):
            error.cause = error.cause.replace(local, name)
            error.fix = error.fix and error.fix.replace(local, name)
            error.path = error.path and error.path.replace(local, name)
        return error

    def _folder(self) -> Path:
        return self._resources.enter_context(self._backend.store.workspace.folder())

    def _open(self, source: Ref | Input) -> Path:
        if isinstance(source, Input) and source.ref is None:
            if source.location.startswith("s3://"):
                from topoglot_tasks.buckets import download

                return download(source, self._folder())
            require_unchanged(source)
            return Path(source.location)
        ref = source if isinstance(source, Ref) else source.ref
        assert ref is not None
        return self._resources.enter_context(self._backend.store.open(ref.key, ref.member))
