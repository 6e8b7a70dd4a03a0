"""What the service's tasks are doing, as the overview page and Flower show it."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, fields
from typing import Any

from sqlalchemy import ColumnElement, Select, case, func, select

from topoglot_storage.database import Database
from topoglot_storage.dispatch import Dispatch
from topoglot_storage.records import QUEUES, task_name
from topoglot_storage.schema import events, jobs, tasks

_FOR_WORKERS = jobs.c.owner.is_(None)
_IS_FAILURE = (events.c.level == "warning") & events.c.message.contains(" failed on attempt ")
_LAST_FAILURE = (
    select(events.c.message)
    .where(events.c.job_id == tasks.c.job_id, events.c.task_id == tasks.c.id, _IS_FAILURE)
    .order_by(events.c.id.desc())
    .limit(1)
    .scalar_subquery()
)


@dataclass(frozen=True, kw_only=True)
class Backlog:
    """The unfinished tasks of one queue, and the workers that take it."""

    queue: str
    waiting: int  # These could start now, whether or not their messages have been sent.
    running: int
    blocked: int  # These need other tasks to finish first.
    workers: int
    cores: int


@dataclass(frozen=True, kw_only=True)
class StartedTask:
    """A task that has had at least one attempt, as its latest attempt left it."""

    id: int
    job_id: str
    function: str
    arguments: dict[str, Any]
    queue: str
    state: str
    attempt: int
    progress: float
    worker: str
    summary: dict[str, Any] | None
    started_at: float
    finished_at: float | None  # For a failed or cancelled task, this is when its job ended.
    last_failure: str | None  # This is the line of the job's log about its latest failed attempt.
    job_error: dict[str, Any] | None

    @property
    def name(self) -> str:
        return task_name(self.function)


@dataclass(frozen=True)
class FailedAttempt:
    job_id: str
    at: float
    message: str


_DERIVED = {
    "finished_at": func.coalesce(tasks.c.finished_at, jobs.c.finished_at),
    "last_failure": case((tasks.c.failures > 0, _LAST_FAILURE)),
    "job_error": jobs.c.error,
}
_STARTED = (
    select(*(_DERIVED.get(f.name, tasks.c.get(f.name)).label(f.name) for f in fields(StartedTask)))  # type: ignore[union-attr]
    .select_from(tasks.join(jobs))
    .where(_FOR_WORKERS, tasks.c.attempt > 0)
    .order_by(tasks.c.id.desc())
)


class Activity:
    """Jobs that a command runs by itself are left out, since no worker takes part in them."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def backlog(self) -> list[Backlog]:
        """Return a row for every queue, even one that is empty or that no worker takes."""
        query = select(tasks.c.queue, tasks.c.state, func.count()).join(jobs)
        query = query.where(jobs.c.state == "running", _FOR_WORKERS)
        with self.database.read() as connection:
            rows = connection.execute(query.group_by(tasks.c.queue, tasks.c.state))
            counts = Counter({(queue, state): count for queue, state, count in rows})
        workers = Dispatch(self.database).workers()
        return [
            Backlog(
                queue=queue,
                waiting=counts[queue, "ready"] + counts[queue, "queued"],
                running=counts[queue, "running"],
                blocked=counts[queue, "waiting"],
                workers=sum(queue in worker.queues for worker in workers),
                cores=sum(worker.cores for worker in workers if queue in worker.queues),
            )
            for queue in QUEUES
        ]

    def running(self) -> list[StartedTask]:
        return self._tasks(_STARTED.where(tasks.c.state == "running"))

    def latest(self, limit: int) -> list[StartedTask]:
        """Return the tasks that were planned last, oldest first."""
        return self._tasks(_STARTED.limit(limit))

    def changed(self, since: float, watched: Collection[int]) -> list[StartedTask]:
        """Return the tasks that are unfinished or ended after `since`, and the watched ones."""
        recent = (tasks.c.state != "done") | (tasks.c.finished_at > since)
        found = self._tasks(_STARTED.where(_live_since(since), recent))
        if rest := set(watched) - {task.id for task in found}:
            found += self._tasks(_STARTED.where(tasks.c.id.in_(rest)))
        return found

    def failed_attempts(self, within_s: float, limit: int) -> list[FailedAttempt]:
        """Return the latest failed attempts in jobs that have not failed, newest first."""
        query = select(events.c.job_id, events.c.at, events.c.message).join(jobs)
        since = self.database.now() - within_s
        query = query.where(_live_since(since), _FOR_WORKERS, jobs.c.state != "failed", _IS_FAILURE)
        with self.database.read() as connection:
            rows = connection.execute(query.order_by(events.c.at.desc()).limit(limit))
            return [FailedAttempt(*row) for row in rows]

    def _tasks(self, query: Select[Any]) -> list[StartedTask]:
        with self.database.read() as connection:
            return [StartedTask(**row._asdict()) for row in connection.execute(query)][::-1]


def _live_since(since: float) -> ColumnElement[bool]:
    return (jobs.c.state == "running") | (jobs.c.finished_at > since)
