"""Counts of what the job database holds, for monitoring."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from sqlalchemy import func, select

from topoglot_storage.database import NOW, Database
from topoglot_storage.dispatch import Dispatch
from topoglot_storage.records import QUEUES
from topoglot_storage.schedules import Schedules
from topoglot_storage.schema import artifacts, jobs, tasks


class Gauge(NamedTuple):
    name: str
    help: str
    labels: tuple[str, ...]
    values: Mapping[tuple[str, ...], float]


def read_gauges(database: Database) -> list[Gauge]:
    """Count the jobs, tasks, artifacts, workers and schedules as they are now."""
    live = jobs.c.state == "running"
    of_live = select().select_from(tasks.join(jobs)).where(live)

    def gauge(name: str, help_: str, source: Any, value: Any, *columns: Any) -> Gauge:
        with database.read() as connection:
            rows = connection.execute(source.add_columns(value, *columns).group_by(*columns))
            values = {tuple(row[1:]): float(row[0] or 0) for row in rows}
        return Gauge(name, help_, tuple(column.name for column in columns), values)

    workers = Dispatch(database).workers()
    serving = {(queue,): [w.cores for w in workers if queue in w.queues] for queue in QUEUES}
    count, by_queue = func.count(), ("queue",)
    oldest = NOW - func.min(jobs.c.started_at)
    size, failures = func.sum(artifacts.c.size_bytes), func.sum(tasks.c.failures)
    schedules = Schedules(database)
    troubles = schedules.troubles()
    in_order: dict[tuple[str, ...], float] = {
        (each.name,): each.name not in troubles for each in schedules.all()
    }
    return [
        gauge("jobs", "Jobs on record.", select(), count, jobs.c.kind, jobs.c.state),
        gauge("oldest_job_seconds", "Age of the oldest running job.", select().where(live), oldest),
        gauge("tasks", "Tasks of running jobs.", of_live, count, tasks.c.queue, tasks.c.state),
        gauge("failed_attempts", "Failed attempts in running jobs.", of_live, failures),
        gauge("artifact_bytes", "Size of all artifacts.", select(), size),
        Gauge("workers", "Live workers.", by_queue, {q: len(c) for q, c in serving.items()}),
        Gauge("worker_cores", "Their cores.", by_queue, {q: sum(c) for q, c in serving.items()}),
        Gauge("schedule_ok", "0 if it is overdue or its last slot failed.", ("name",), in_order),
    ]
