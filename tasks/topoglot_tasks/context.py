"""The context of a task that reads from and writes to the artifact store."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from topoglot import planning
from topoglot.folders import link
from topoglot.planning import Input, Ref
from topoglot_storage.artifacts import Loan
from topoglot_tasks.backend import Backend
from topoglot_tasks.fingerprints import copy_shared_files, require_unchanged


class TaskContext(planning.TaskContext):
    """Paths stay valid until `resources` is closed."""

    def __init__(self, backend: Backend, resources: ExitStack, comm: Any = None) -> None:
        super().__init__(comm)
        self._included: dict[str, Ref] = {}
        self._backend = backend
        self._resources = resources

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

    def detach_from_inputs(self) -> None:
        """Make the result independent of the user's files, and raise if one of them has changed."""
        inputs = [source for source in self._paths if isinstance(source, Input)]
        try:
            copy_shared_files(self.out, inputs)
        finally:  # A deleted input also fails the copy, and is the better explanation.
            for source in inputs:
                require_unchanged(source)

    def _link(self, source: Path, target: Path) -> None:
        link(source, target)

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
