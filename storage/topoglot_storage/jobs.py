"""Starting, stopping and inspecting whole jobs."""

import secrets
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, case, delete, func, insert, select, update

from topoglot_storage.database import NOW, Database
from topoglot_storage.errors import Conflict, NotFound
from topoglot_storage.records import PLAN, Event, Job, NewTask, Progress, TaskRecord, task_name
from topoglot_storage.schema import dependencies, events, jobs, tasks

_JOBS = select(*(jobs.c[field.name] for field in fields(Job)))
_UNFINISHED = ("waiting", "ready", "queued", "running")


def log(
    connection: Connection, job_id: str, message: str, level: str = "info", task: int | None = None
) -> None:
    row = {"job_id": job_id, "task_id": task, "level": level, "message": message.replace("\0", "")}
    connection.execute(insert(events).values(at=NOW), row)


def add_tasks(connection: Connection, job_id: str, new: Sequence[NewTask]) -> None:
    """Insert tasks and their edges. The job's row must be locked, so that none finishes unseen."""
    rows = select(tasks.c.key, tasks.c.id, tasks.c.state).filter_by(job_id=job_id)
    old = {row.key: row for row in connection.execute(rows.where(tasks.c.key.is_not(None)))}
    done = {key for key, row in old.items() if row.state == "done"}
    done |= {task.key for task in new if task.summary is not None}
    values = []
    for task in new:
        reused = task.summary is not None
        blockers = 0 if reused else sum(key not in done for key in task.needs)
        state = "done" if reused else "waiting" if blockers else "ready"
        values.append(
            {name: value for name, value in vars(task).items() if name != "needs"}
            | {"job_id": job_id, "state": state, "blockers": blockers, "reused": reused}
        )
    added = connection.execute(insert(tasks).returning(tasks.c.key, tasks.c.id), values)
    ids = {row.key: row.id for row in (*old.values(), *added)}
    edges = [
        {"task_id": ids[task.key], "needs_id": ids[key]}
        for task in new
        for key in task.needs
        if key in ids
    ]
    if edges:
        connection.execute(insert(dependencies), edges)


def plan_afresh(connection: Connection, job_id: str) -> None:
    """Replace all of a job's tasks by the first step of its plan."""
    connection.execute(delete(tasks).filter_by(job_id=job_id))
    add_tasks(connection, job_id, [NewTask(key=None, function=PLAN)])


def extend_job(
    connection: Connection, job_id: str, new: Sequence[NewTask], unplanned_s: float
) -> None:
    connection.execute(update(jobs).filter_by(id=job_id).values(unplanned_s=unplanned_s))
    if new:
        add_tasks(connection, job_id, new)


def end_job(connection: Connection, job_id: str, state: str, message: str, **values: Any) -> bool:
    """Move a running job to a final state and withdraw its unfinished tasks."""
    running = update(jobs).filter_by(id=job_id, state="running")
    ended = connection.execute(running.values(state=state, finished_at=NOW, **values))
    if ended.rowcount:
        unfinished = update(tasks).where(tasks.c.job_id == job_id, tasks.c.state.in_(_UNFINISHED))
        connection.execute(unfinished.values(state="cancelled"))
        log(connection, job_id, message, "error" if state == "failed" else "info")
    return bool(ended.rowcount)


class Jobs:
    def __init__(self, database: Database) -> None:
        self.database = database

    def create(
        self,
        *,
        idempotency_key: str | None = None,
        also: Callable[[Connection, str], None] | None = None,
        **values: Any,
    ) -> str:
        """Add a job with the first step of its plan. A repeated key gives the earlier job.

        `also` is given the new job's id in its transaction, and undoes it by raising.
        """
        job_id = secrets.token_hex(6)
        statement = self.database.upsert(jobs).on_conflict_do_nothing().returning(jobs.c.id)
        row = {"id": job_id, "state": "running", "idempotency_key": idempotency_key, **values}
        with self.database.write() as connection:
            if connection.scalar(statement.values(created_at=NOW, started_at=NOW), row):
                add_tasks(connection, job_id, [NewTask(key=None, function=PLAN)])
                log(connection, job_id, "submitted")
                if also:
                    also(connection, job_id)
                return job_id
            earlier = connection.execute(_JOBS.filter_by(idempotency_key=idempotency_key)).one()
        if any(getattr(earlier, name) != values.get(name) for name in ("kind", "spec", "name")):
            raise Conflict(
                f"the idempotency key belongs to job {earlier.id}, which is a different request",
                fix="use a new key for each request",
            )
        return earlier.id

    def cancel(self, job_id: str, reason: str = "cancelled") -> bool:
        """Stop a job; return whether it was running."""
        with self.database.write() as connection:
            return end_job(connection, job_id, "cancelled", reason)

    def abandon(self, owners: Sequence[str]) -> None:
        """Cancel the jobs of commands that have died."""
        orphans = select(jobs.c.id).where(jobs.c.state == "running", jobs.c.owner.in_(owners))
        with self.database.write() as connection:
            for job_id in connection.scalars(orphans).all():
                end_job(connection, job_id, "cancelled", "its command was killed")

    def restart(self, job_id: str, **values: Any) -> None:
        """Plan a failed or cancelled job afresh. Its finished tasks will be reused."""
        stopped = update(jobs).where(jobs.c.id == job_id, jobs.c.state.in_(("failed", "cancelled")))
        reset = {"state": "running", "error": None, "finished_at": None, "started_at": NOW}
        with self.database.write() as connection:
            if restarted := connection.execute(stopped.values(**reset, **values)).rowcount:
                plan_afresh(connection, job_id)
                log(connection, job_id, "retried")
        if not restarted:
            raise Conflict(
                f"job {job_id} is {self.get(job_id).state}",
                fix="only failed and cancelled jobs can be retried",
            )

    def log(self, job_id: str, message: str, level: str = "info", task: int | None = None) -> None:
        with self.database.write() as connection:
            log(connection, job_id, message, level, task)

    def get(self, job_id: str) -> Job:
        found = self._rows(_JOBS.filter_by(id=job_id)) if job_id.isalnum() else []
        if not found:
            raise NotFound(f"there is no job {job_id!r}", fix="see `topoglot jobs list`")
        return Job(**found[0]._asdict())

    def recent(self, limit: int = 20, state: str | None = None) -> list[Job]:
        query = _JOBS.filter_by(state=state) if state else _JOBS
        rows = self._rows(query.order_by(jobs.c.created_at.desc()).limit(limit))
        return [Job(**row._asdict()) for row in rows]

    def count(self, **columns: Any) -> int:
        """How many jobs have these values."""
        return self._rows(select(func.count()).select_from(jobs).filter_by(**columns))[0][0]

    def progress(self, job_id: str) -> Progress:
        elapsed = func.coalesce(jobs.c.finished_at, NOW) - jobs.c.started_at
        found = self._rows(select(jobs.c.state, jobs.c.unplanned_s, elapsed).filter_by(id=job_id))
        if not found:
            self.get(job_id)
        state, total_s, elapsed_s = found[0]
        done_s = 0.0
        counts: Counter[str] = Counter()
        running = []
        groups = (tasks.c.function, tasks.c.state, tasks.c.reused)
        share = case((tasks.c.state == "done", 1.0), else_=tasks.c.progress)
        totals = (func.count(), func.sum(tasks.c.seconds), func.sum(tasks.c.seconds * share))
        query = select(*groups, *totals).where(tasks.c.job_id == job_id, tasks.c.key.is_not(None))
        for function, status, reused, count, seconds, done in self._rows(query.group_by(*groups)):
            counts["reused" if reused else status] += count
            if not reused:
                total_s, done_s = total_s + seconds, done_s + done
            if status == "running":
                running.append(task_name(function))
        fraction = 1.0 if state == "done" else min(done_s / total_s, 1.0) if total_s else 0.0
        known = state == "running" and fraction > 0.05  # Before that, starting up swamps the rate.
        return Progress(
            state=state,
            fraction=fraction,
            elapsed_s=elapsed_s,
            remaining_s=elapsed_s * (1 - fraction) / fraction if known else None,
            tasks=dict(counts),
            running=sorted(running),
        )

    def tasks(self, job_id: str, limit: int | None = None, after: int = 0) -> list[TaskRecord]:
        """The job's tasks in the order in which they were planned, from the id `after` on."""
        names = [field.name for field in fields(TaskRecord) if field.name in tasks.c]
        mine = (tasks.c.job_id == job_id, tasks.c.id > after)
        query = select(tasks.c.function, *(tasks.c[name] for name in names)).where(*mine)
        rows = self._rows(query.order_by(tasks.c.id).limit(limit))
        needs = defaultdict(list)
        edges = select(dependencies).join(tasks, tasks.c.id == dependencies.c.task_id).where(*mine)
        for edge in self._rows(edges.where(tasks.c.id <= rows[-1].id)) if rows else []:
            needs[edge.task_id].append(edge.needs_id)
        return [
            TaskRecord(
                name=task_name(row.function),
                needs=sorted(needs[row.id]),
                **dict(zip(names, row[1:], strict=True)),
            )
            for row in rows
        ]

    def summaries(self, job_id: str) -> dict[str, dict[str, Any] | None]:
        """By key, the summary of each task of the job; None while it is unfinished."""
        query = select(tasks.c.key, tasks.c.summary).where(tasks.c.key.is_not(None))
        return dict(self._rows(query.filter_by(job_id=job_id)))

    def events(self, job_id: str, limit: int | None = None, after: int = 0) -> list[Event]:
        query = select(*(events.c[field.name] for field in fields(Event)))
        query = query.where(events.c.job_id == job_id, events.c.id > after)
        return [Event(**row._asdict()) for row in self._rows(query.order_by("id").limit(limit))]

    def _rows(self, query: Any) -> Sequence[Any]:
        with self.database.read() as connection:
            return connection.execute(query).all()
