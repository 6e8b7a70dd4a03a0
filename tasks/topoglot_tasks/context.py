"""The context of a task that reads from and writes to the artifact store."""

from contextlib import ExitStack
from pathlib import Path
from typing import Any

from topoglot import planning
from topoglot.folders import link
from topoglot.planning import Input, Ref
from topoglot.planning.context import stored_as
from topoglot_storage.artifacts import Loan, missing
from topoglot_tasks.backend import Backend
from topoglot_tasks.fingerprints import copy_shared_files, require_unchanged


class TaskContext(planning.TaskContext):
    """Paths stay valid until `resources` is closed."""

    def __init__(self, backend: Backend, resources: ExitStack, comm: Any = None) -> None:
        super().__init__(comm)
        self._included: list[tuple[Ref, str]] = []
        self._backend = backend
        self._resources = resources

    def members(self, folder: Ref | Input) -> dict[str, int]:
        if (ref := stored_as(folder)) is None:
            return super().members(folder)
        if (manifest := self._backend.store.manifest(ref.key)) is None:
            raise missing(ref.key)
        start = f"{ref.member}/" if ref.member else ""
        return {n[len(start) :]: size for n, size in manifest.files.items() if n.startswith(start)}

    def include(self, source: Ref | Input, name: str, member: str = "") -> None:
        if ref := stored_as(source):
            self._included.append((ref / member if member else ref, name))
        else:
            super().include(source, name, member)

    def add_included(self) -> dict[str, Loan]:
        """Link the files that `include` named, except those that the store lends instead."""
        loans = {}
        for ref, name in self._included:
            for path, loan in self._backend.store.lend(ref.key, ref.member).items():
                inside = path.removeprefix(ref.member).removeprefix("/")
                target = "/".join(filter(None, (name, inside))) or path.rpartition("/")[2]
                if loan:
                    loans[target] = loan
                else:
                    self.link(Ref(ref.key, path), target)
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
        ref = stored_as(source)
        assert ref is not None
        return self._resources.enter_context(self._backend.store.open(ref.key, ref.member))
