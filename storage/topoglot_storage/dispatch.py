"""Which tasks have a message on the broker, and which workers are there to take them."""

from collections.abc import Collection
from dataclasses import fields

from sqlalchemy import Integer, bindparam, case, delete, func, select, update

from topoglot_storage.database import NOW, Database
from topoglot_storage.records import Message, Worker
from topoglot_storage.schema import IN_TURN, jobs, tasks, workers

IN_FLIGHT_S = 4.0  # A message may be on its way to the broker, or from it, for this long.
PRESENCE_S = 10.0  # A worker that has been silent for longer is not counted.

_MESSAGE = [tasks.c[field.name] for field in fields(Message)]
_OF_JOB = tasks.c.job_id == bindparam("job")
_QUEUED = select(func.count()).where(tasks.c.state == "queued", _OF_JOB).correlate(None)
_ROOM = bindparam("window", type_=Integer) - _QUEUED.scalar_subquery()
_NEXT = (
    select(tasks.c.id)
    .where(tasks.c.state == "ready", _OF_JOB, tasks.c.deadline <= NOW)
    .order_by(*IN_TURN)
    .limit(case((_ROOM > 0, _ROOM), else_=0))
    .with_for_update(skip_locked=True)
    .cte()
    .prefix_with("MATERIALIZED", dialect="postgresql")
)
_ENQUEUE = (
    update(tasks)
    .where(tasks.c.id.in_(select(_NEXT.c.id)))
    .values(state="queued", deadline=NOW + IN_FLIGHT_S)
    .returning(*_MESSAGE)
)


class Dispatch:
    """A job has at most a window of messages queued, so a new job never waits behind a backlog."""

    def __init__(self, database: Database) -> None:
        self.database = database

    def enqueue(self, job_id: str, window: int) -> list[Message]:
        """Mark ready tasks as queued until the window is full. The caller sends their messages."""
        with self.database.statement() as connection:
            rows = connection.execute(_ENQUEUE, {"job": job_id, "window": window}).all()
        return [Message(*row) for row in sorted(rows, key=lambda row: row.id)]

    def overdue(self) -> list[int]:
        """Tasks that were queued long enough ago for their messages to have arrived."""
        query = select(tasks.c.id).where(tasks.c.state == "queued", tasks.c.deadline < NOW)
        with self.database.read() as connection:
            return list(connection.scalars(query))

    def unqueue(self, task_ids: Collection[int], *, lost: bool) -> set[str]:
        """Make queued tasks ready and return their jobs. With `lost`, only overdue ones count."""
        back = update(tasks).where(tasks.c.id.in_(task_ids), tasks.c.state == "queued")
        back = back.where(tasks.c.deadline < NOW) if lost else back
        with self.database.statement() as connection:
            back = back.values(state="ready", deadline=0.0)
            return set(connection.scalars(back.returning(tasks.c.job_id)))

    def live_jobs(self) -> list[str]:
        """The running jobs that are left to workers, oldest first."""
        query = select(jobs.c.id).filter_by(state="running", owner=None).order_by("started_at")
        with self.database.read() as connection:
            return list(connection.scalars(query))

    def check_in(self, worker: Worker) -> None:
        values = vars(worker) | {"seen_at": NOW}
        statement = self.database.upsert(workers).values(values)
        with self.database.statement() as connection:
            connection.execute(statement.on_conflict_do_update(index_elements=["id"], set_=values))

    def check_out(self, worker_id: str) -> None:
        gone = (workers.c.id == worker_id) | (workers.c.seen_at < NOW - 3600)
        with self.database.statement() as connection:
            connection.execute(delete(workers).where(gone))

    def workers(self) -> list[Worker]:
        query = select(*(workers.c[field.name] for field in fields(Worker))).order_by("id")
        with self.database.read() as connection:
            rows = connection.execute(query.where(workers.c.seen_at > NOW - PRESENCE_S))
            return [Worker(*row) for row in rows]
