"""What a planner may ask for.

In a job, a planner that needs the summary of an unfinished task is suspended, and replayed from its
start when that task is done. So it must have no effects, and depend only on its arguments and on
summaries.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import ParamSpec, TypeVar

from topoglot.planning.inputs import Ref
from topoglot.planning.task import Summary, Task

P = ParamSpec("P")
T = TypeVar("T")


@dataclass(frozen=True, kw_only=True)
class Needs:
    """Estimates for scheduling. They are no part of a task's key, so must not change its result."""

    seconds: float = 1.0
    memory_bytes: int = 0
    ranks: int = 1


@dataclass(frozen=True)
class Result:
    """What a planner gives: a folder or one file, and facts about it."""

    output: Ref
    summary: Summary = field(default_factory=dict)


class Plan(ABC):
    """Collects tasks. Its attributes are only for choices that do not change results."""

    def __init__(self, cores: int, memory_bytes: int, shares_disk: bool = False) -> None:
        self.cores = cores
        self.memory_bytes = memory_bytes
        # The job runs on workers that pass results by a folder, so more tasks cost next to nothing.
        self.shares_disk = shares_disk
        self._unplanned_s = 0.0

    @abstractmethod
    def add(
        self, task: Task[P], needs: Needs | None = None, /, *args: P.args, **kwargs: P.kwargs
    ) -> Ref:
        """Ask for `task(ctx, **kwargs)`. It runs after the tasks whose `Ref`s it is given."""

    @abstractmethod
    def summaries(self, refs: Iterable[Ref]) -> list[Summary]:
        """What the tasks returned, as JSON data. The plan waits here until they are done."""

    def summary(self, ref: Ref) -> Summary:
        """What the task returned, as JSON data. The plan waits here until it is done."""
        return self.summaries([ref])[0]

    def expect(self, seconds: float) -> None:
        """Estimate the time of the tasks that can be added only after the next wait."""
        self._unplanned_s = float(seconds)

    def together(self, branches: Iterable[Callable[[], T]]) -> list[T]:
        """Follow several independent sub-plans, and wait until all have given their results."""
        return [branch() for branch in branches]
