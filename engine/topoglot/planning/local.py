"""Running a planner's tasks in this process, with no database, store or workers."""

import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple, ParamSpec

from threadpoolctl import threadpool_limits

from topoglot import folders, runtime
from topoglot.errors import TopoglotError
from topoglot.planning.context import TaskContext
from topoglot.planning.inputs import File, Input, Model, Ref, digest_of, encode, hash_file
from topoglot.planning.plan import Needs, Plan, Result
from topoglot.planning.task import Summary, Task

P = ParamSpec("P")


def run_plan(planner: Callable[[Plan], Result], out: Path) -> Summary:
    """Run a planner, move its output to the new path `out`, and return its summary.

    Intermediate results lie in a temporary folder beside `out`.
    """
    # BLAS rounds differently on several threads, so it gets one, as it does in the commands.
    with (
        threadpool_limits(1, "blas"),
        tempfile.TemporaryDirectory(prefix=".topoglot-", dir=out.parent) as folder,
    ):
        plan = LocalPlan(Path(folder))
        result = planner(plan)
        plan.path(result.output).rename(out)
        return encode(result.summary)


def local_file(path: Path, name: str | None = None) -> File:
    """Describe a file of this machine as an input. It has the digest that a job would give it."""
    digest, size = digest_of(("", hash_file(path))), path.stat().st_size
    return File(name=name or str(path), location=str(path.absolute()), digest=digest, size=size)


def local_model(path: Path) -> Model:
    """Describe a model of this machine as an input."""
    return Model(name=str(path), location=str(path.absolute()))


class _Call(NamedTuple):
    task: Task[...]
    arguments: dict[str, Any]
    inputs: list[Ref]


class LocalPlan(Plan):
    """Keeps each task's result under `folder`. Tasks that are ready together share the threads."""

    def __init__(self, folder: Path) -> None:
        super().__init__(runtime.thread_count(), runtime.current().memory_bytes)
        self._folder = folder
        self._waiting: dict[str, _Call] = {}
        self._done: dict[str, Summary] = {}

    def add(
        self, task: Task[P], needs: Needs | None = None, /, *args: P.args, **kwargs: P.kwargs
    ) -> Ref:
        call = _Call(task, task.bind(*args, **kwargs), [])
        key = digest_of(task.address, encode(call.arguments, call.inputs))
        if key not in self._done:
            self._waiting[key] = call
        return Ref(key)

    def summaries(self, refs: Iterable[Ref]) -> list[Summary]:
        keys = [ref.key for ref in refs]
        while any(key in self._waiting for key in keys):
            ready = [
                key
                for key, call in self._waiting.items()
                if all(ref.key in self._done for ref in call.inputs)
            ]
            with runtime.use(memory_bytes=self.memory_bytes // min(len(ready), self.cores)):
                runtime.parallel_map(self._run, ready)
        return [self._done[key] for key in keys]

    def path(self, ref: Ref) -> Path:
        """Run the task behind `ref` if it has not run, and return its file or folder."""
        self.summary(ref)
        return self._folder / ref.key / ref.member

    def _run(self, key: str) -> None:
        task, arguments, _ = self._waiting.pop(key)
        with tempfile.TemporaryDirectory(dir=self._folder) as own:
            ctx = _LocalContext(self._folder, Path(own))
            try:
                summary = task(ctx, **arguments)
            except TopoglotError as error:
                ctx.as_user_sees(error)
                raise
            ctx.out.rename(self._folder / key)
        self._done[key] = encode(summary or {})


class _LocalContext(TaskContext):
    def __init__(self, results: Path, own: Path) -> None:
        super().__init__()
        self._results, self._own = results, own

    def _folder(self) -> Path:
        folder = Path(tempfile.mkdtemp(dir=self._own), "files")  # It gets the usual permissions.
        folder.mkdir()
        return folder

    def _open(self, source: Ref | Input) -> Path:
        if isinstance(source, Ref):
            return self._results / source.key / source.member
        return self._open(source.ref) if source.ref else Path(source.location)

    def _link(self, source: Path, target: Path) -> None:
        """The user's own files are copied, so that later edits cannot change the result."""
        if source.is_relative_to(self._results):
            folders.link(source, target)
        elif source.is_dir():
            for name in folders.files_under(source):
                folders.copy(source / name, target / name)
        else:
            folders.copy(source, target)
