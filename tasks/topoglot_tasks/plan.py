"""The plan of a job, which turns what a planner asks for into rows of tasks for workers."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, ParamSpec, TypeVar

from topoglot import planning
from topoglot.planning import Needs, Result, Summary, Task
from topoglot.planning.inputs import Ref, digest_of, encode
from topoglot_storage.records import NewTask
from topoglot_tasks.code import code_digest

P = ParamSpec("P")
T = TypeVar("T")


class Step(NamedTuple):
    """The outcome of one replay."""

    tasks: list[NewTask]  # To be added to the job, dependencies first.
    awaited: tuple[str, ...]  # The plan goes on when these keys are done.
    result: Result | None  # Given once nothing is awaited.
    unplanned_s: float


class _Suspended(BaseException):
    pass


class Plan(planning.Plan):
    def __init__(
        self,
        *,
        cores: int,
        memory_bytes: int,
        known: Mapping[str, Summary | None],
        find: Callable[[Sequence[str]], dict[str, Summary]],
        key_prefix: str = "",
        shares_disk: bool = False,
    ) -> None:
        """`known` has the job's tasks so far (None: unfinished); `find` looks in the store."""
        super().__init__(cores, memory_bytes, shares_disk)
        self._known = known
        self._find = find
        self._key_prefix = key_prefix
        self._found: dict[str, Summary] = {}
        self._tasks: dict[str, NewTask] = {}
        self._awaited: list[str] = []

    def add(
        self, task: Task[P], needs: Needs | None = None, /, *args: P.args, **kwargs: P.kwargs
    ) -> Ref:
        arguments = task.bind(*args, **kwargs)
        refs: list[Ref] = []
        recipe = (task.address, code_digest(), encode(arguments, refs, portable=True))
        key = self._key_prefix + digest_of(*recipe)
        if key in self._known:  # Every replay comes this way, and only the dependencies matter.
            arguments = {}
        needs = needs or Needs()
        self._tasks.setdefault(
            key,
            NewTask(
                key=key,
                function=task.address,
                arguments=encode(arguments),
                needs=tuple(dict.fromkeys(ref.key for ref in refs)),
                queue="mpi" if needs.ranks > 1 else task.queue,
                seconds=float(needs.seconds),
                memory_bytes=int(needs.memory_bytes),
                ranks=needs.ranks,
            ),
        )
        return Ref(key)

    def summaries(self, refs: Iterable[Ref]) -> list[Summary]:
        keys = [ref.key for ref in refs]
        self._look_up(keys)
        self._awaited = [key for key in dict.fromkeys(keys) if self._summary(key) is None]
        if self._awaited:
            raise _Suspended
        return [self._summary(key) or {} for key in keys]

    def together(self, branches: Iterable[Callable[[], T]]) -> list[T]:
        """Follow several sub-plans side by side, and wait until all have given their results."""
        results, awaited, unplanned_s = [], [], 0.0
        for branch in branches:
            self._unplanned_s = 0.0
            try:
                results.append(branch())
            except _Suspended:
                awaited += self._awaited
                unplanned_s += self._unplanned_s
        self._awaited, self._unplanned_s = list(dict.fromkeys(awaited)), unplanned_s
        if awaited:
            raise _Suspended
        return results

    def replay(self, planner: Callable[["Plan", Any], Result], spec: Any) -> Step:
        try:
            result = planner(self, spec)
        except _Suspended:
            return Step(self._new(self._awaited), tuple(self._awaited), None, self._unplanned_s)
        new = self._new([result.output.key])
        planned = (*self._known, *(task.key for task in new))
        awaited = tuple(key for key in planned if key and self._summary(key) is None)
        return Step(new, awaited, None if awaited else result, 0.0)

    def _new(self, wanted: Sequence[str]) -> list[NewTask]:
        """Tasks that the job lacks. One whose dependents all exist need not be run again."""
        self._look_up(self._tasks)
        used = {key for task in self._tasks.values() for key in task.needs}
        needed = {*wanted, *(self._tasks.keys() - used)}
        new = []
        for key, task in reversed(self._tasks.items()):
            if key in self._found:
                new.append(replace(task, summary=self._found[key]))
            elif key in needed and key not in self._known:
                new.append(task)
                needed.update(task.needs)
        return new[::-1]

    def _look_up(self, keys: Iterable[str]) -> None:
        self._found |= self._find(
            [k for k in keys if k not in self._known and k not in self._found]
        )

    def _summary(self, key: str) -> Summary | None:
        return self._found.get(key, self._known.get(key))
