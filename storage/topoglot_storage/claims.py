"""How tasks change state: claims, leases, completion and failure.

Every change is one conditional UPDATE on the task's state and attempt. A change that affects other
tasks first locks the job's row, which orders it against planning and cancelling.
"""

from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any

from sqlalchemy import Connection, bindparam, case, func, select, update

from topoglot_storage.database import NOW, Database
from topoglot_storage.jobs import end_job, log
from topoglot_storage.records import Claim, task_name
from topoglot_storage.schema import IN_TURN, dependencies, jobs, tasks

CLAIM_COLUMNS = [tasks.c[field.name] for field in fields(Claim)]

BACKLOG = 64  # `claim_from_backlog` leaves this many of a job's ready tasks to other workers.

# Every task runs these statements, so they are built only once.
_HELD = update(tasks).where(
    tasks.c.id == bindparam("task"),
    tasks.c.attempt == bindparam("held"),
    tasks.c.state == "running",
)
_LOCK_JOB = (
    select(jobs.c.id)
    .filter_by(id=bindparam("job"), state="running")
    .with_for_update(key_share=True)
)
_FIRST_READY = (
    select(tasks.c.id)
    .where(tasks.c.state == "ready", tasks.c.job_id == jobs.c.id, tasks.c.deadline <= NOW)
    .order_by(*IN_TURN)
    .limit(1)
    .correlate(jobs)
    .scalar_subquery()
)
_READY = (
    select(*CLAIM_COLUMNS)
    .select_from(jobs.join(tasks, tasks.c.id == _FIRST_READY))
    .where(jobs.c.state == "running", func.coalesce(jobs.c.owner, "") == bindparam("of"))
    .order_by(jobs.c.started_at)
)
_START = (
    update(tasks)
    .values(
        state="running",
        attempt=tasks.c.attempt + 1,
        progress=0.0,
        started_at=NOW,
        deadline=NOW + bindparam("lease_s"),
    )
    .returning(*CLAIM_COLUMNS)
)
_CLAIM = _START.where(
    tasks.c.id == bindparam("task"), (tasks.c.state == "ready") | (tasks.c.state == "queued")
)
_BACKLOG = (
    select(tasks.c.id)
    .where(tasks.c.state == "ready", tasks.c.job_id == bindparam("job"), tasks.c.deadline <= NOW)
    .order_by(*IN_TURN)
    .offset(BACKLOG)
    .limit(1)
    .correlate(None)
)
_CLAIM_FROM_BACKLOG = _START.where(
    tasks.c.id == _BACKLOG.scalar_subquery(),
    tasks.c.state == "ready",
    tasks.c.function == bindparam("same_function"),
    tasks.c.ranks == 1,
    tasks.c.memory_bytes <= bindparam("reserved_bytes"),
)
_RENEW = _HELD.values(deadline=NOW + bindparam("lease_s"))
_COMPLETE = _HELD.values(state="done", progress=1.0, finished_at=NOW)
_UNBLOCK = (
    update(tasks)
    .where(
        tasks.c.id.in_(select(dependencies.c.task_id).filter_by(needs_id=bindparam("task"))),
        tasks.c.blockers > 0,
    )
    .values(
        blockers=tasks.c.blockers - 1,
        state=case((tasks.c.blockers == 1, "ready"), else_=tasks.c.state),
    )
)


def lock_job(connection: Connection, job_id: str) -> bool:
    """Lock the job's row until the transaction ends; return whether the job is running."""
    return connection.execute(_LOCK_JOB, {"job": job_id}).first() is not None


class Claims:
    def __init__(self, database: Database, *, lease_s: float, max_failures: int) -> None:
        self.database = database
        self.lease_s = lease_s
        self.max_failures = max_failures

    def ready(self, owner: str | None) -> list[Claim]:
        """The next task that could be claimed in each of the owner's jobs, oldest job first."""
        with self.database.read() as connection:
            return [
                Claim(**row._asdict()) for row in connection.execute(_READY, {"of": owner or ""})
            ]

    def claim(self, task_id: int, worker: str) -> Claim | None:
        """Take the task, unless another attempt has it or it is no longer wanted."""
        with self.database.statement() as connection:
            values = {"task": task_id, "worker": worker, "lease_s": self.lease_s}
            row = connection.execute(_CLAIM, values).first()
        return Claim(**row._asdict()) if row else None

    def claim_from_backlog(self, done: Claim, worker: str) -> Claim | None:
        """Take a task like `done` without waiting for its message, if the job has a backlog."""
        values: dict[str, Any] = {
            "job": done.job_id,
            "same_function": done.function,
            "worker": worker,
        }
        values |= {"reserved_bytes": done.memory_bytes, "lease_s": self.lease_s}
        with self.database.statement() as connection:
            row = connection.execute(_CLAIM_FROM_BACKLOG, values).first()
        return Claim(**row._asdict()) if row else None

    def renew(self, claim: Claim, progress: float) -> bool:
        """Extend the lease and record progress; return whether the claim still holds."""
        with self.database.statement() as connection:
            values = _held(claim) | {"progress": progress, "lease_s": self.lease_s}
            return bool(connection.execute(_RENEW, values).rowcount)

    def complete(
        self, claim: Claim, summary: Mapping[str, Any], also: Callable[[Connection], None]
    ) -> bool:
        """Mark the task done, unblock its dependents and call `also`, if the claim still holds."""
        with self.database.write() as connection:
            if not lock_job(connection, claim.job_id):
                return False
            if not connection.execute(_COMPLETE, _held(claim) | {"summary": summary}).rowcount:
                return False
            connection.execute(_UNBLOCK, {"task": claim.id})
            also(connection)
            return True

    def release(self, claim: Claim, delay_s: float = 0.0) -> None:
        """Give a task back without counting a failure."""
        with self.database.write() as connection:
            back = _HELD.values(state="ready", progress=0.0, deadline=NOW + delay_s)
            connection.execute(back, _held(claim))

    def fail(self, claim: Claim, error: Mapping[str, Any], *, retry: bool) -> None:
        """Count a failure. Without `retry`, or at the cap, the job fails with `error`."""
        self._fail(claim, error, retry, _HELD)

    def reap(self) -> int:
        """Fail the attempts of workers whose leases have lapsed; return how many there were."""
        lapsed = tasks.c.deadline < NOW
        query = select(tasks.c.worker, *CLAIM_COLUMNS).join(jobs)
        query = query.where(tasks.c.state == "running", lapsed, jobs.c.owner.is_(None))
        with self.database.read() as connection:
            rows = [row._asdict() for row in connection.execute(query)]
        for row in rows:
            worker = row.pop("worker")
            error = {
                "cause": f"the task's process on the worker {worker} died or stopped answering",
                "fix": "read that worker's log; if it ran out of memory, give it more",
            }
            self._fail(Claim(**row), error, True, _HELD.where(lapsed), backoff_s=0.0)
        return len(rows)

    def _fail(
        self, claim: Claim, error: Mapping[str, Any], retry: bool, held: Any, backoff_s: float = 1.0
    ) -> None:
        name = task_name(claim.function)
        count = held.values(state="failed", failures=tasks.c.failures + 1)
        with self.database.write() as connection:
            lock_job(connection, claim.job_id)
            failures = connection.scalar(count.returning(tasks.c.failures), _held(claim))
            if failures is None:
                return
            message = f"{name} failed on attempt {claim.attempt}: {error['cause']}"
            log(connection, claim.job_id, message, "warning", claim.id)
            if retry and failures < self.max_failures:
                again = {"state": "ready", "deadline": NOW + backoff_s * 2 ** (failures - 1)}
                connection.execute(update(tasks).filter_by(id=claim.id).values(progress=0, **again))
            else:
                error = {**error, "task": name, "attempts": failures}
                end_job(connection, claim.job_id, "failed", "failed", error=error)


def _held(claim: Claim) -> dict[str, Any]:
    return {"task": claim.id, "held": claim.attempt}
