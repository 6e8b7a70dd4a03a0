"""The tables of the job database. Times are Unix seconds by the database's clock."""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    Index,
    Integer,
    MetaData,
    Table,
    Text,
    UniqueConstraint,
)

REVISION = "0004"

metadata = MetaData()

_SERIAL = BigInteger().with_variant(Integer, "sqlite")


def _required(name: str, *details: Any, **options: Any) -> Column[Any]:
    return Column(name, *details, nullable=False, **options)


jobs = Table(
    "jobs",
    metadata,
    Column("id", Text, primary_key=True),
    _required("kind", Text),
    _required("spec_type", Text),
    _required("spec", JSON),
    Column("name", Text),  # The result is registered under it when the job succeeds.
    Column("owner", Text),  # It names the command that runs the job, or is NULL if workers do.
    Column("idempotency_key", Text, unique=True),
    _required("state", Text, index=True),  # running, done, failed, cancelled
    _required("cores", Integer),
    _required("memory_bytes", BigInteger),
    _required("unplanned_s", Double, default=0.0),  # It estimates work not yet in `tasks`.
    Column("result", JSON),
    Column("error", JSON),
    _required("created_at", Double),
    _required("started_at", Double),  # A retry sets it anew.
    Column("finished_at", Double),
)

tasks = Table(
    "tasks",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _required("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE")),
    Column("key", Text),  # It names the task's artifact, or is NULL for a step of the plan.
    _required("function", Text),
    _required("arguments", JSON),
    _required("queue", Text),
    _required("seconds", Double),
    _required("memory_bytes", BigInteger),
    _required("ranks", Integer),
    _required("state", Text),  # waiting, ready, queued, running, done, failed, cancelled
    _required("blockers", Integer),  # It counts the unfinished dependencies.
    _required("reused", Boolean),
    _required("attempt", Integer, default=0),
    _required("failures", Integer, default=0),
    _required("progress", Double, default=0.0),
    # At this time a ready task may start, a queued task's message is presumed lost, and a running
    # task's lease ends.
    _required("deadline", Double, default=0.0),
    Column("worker", Text),
    Column("summary", JSON),
    Column("started_at", Double),
    Column("finished_at", Double),
    UniqueConstraint("job_id", "key"),
    Index("ix_tasks_state_job_id", "state", "job_id", "deadline", "id"),
    sqlite_autoincrement=True,  # A late message must never name a newer task.
)

# Ready tasks start in this order. Ordered by id alone, PostgreSQL would scan the finished ones.
IN_TURN = (tasks.c.deadline, tasks.c.id)

dependencies = Table(
    "dependencies",
    metadata,
    Column("needs_id", _SERIAL, ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True),
    Column(
        "task_id", _SERIAL, ForeignKey("tasks.id", ondelete="CASCADE"), primary_key=True, index=True
    ),
)

events = Table(
    "events",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _required("job_id", Text, ForeignKey("jobs.id", ondelete="CASCADE"), index=True),
    Column("task_id", BigInteger),
    _required("at", Double),
    _required("level", Text),
    _required("message", Text),
)

# Every artifact's key starts with the prefix in this table's one row, so that `gc` on one database
# can never delete what another has put in the same store.
key_prefix = Table(
    "key_prefix",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    _required("prefix", Text),
)

artifacts = Table(
    "artifacts",
    metadata,
    Column("key", Text, primary_key=True),
    _required("size_bytes", BigInteger),
    _required("summary", JSON),
    _required("used_at", Double, index=True),
)

# In S3, an artifact may point at another's objects instead of holding copies.
loans = Table(
    "loans",
    metadata,
    Column("key", Text, ForeignKey("artifacts.key", ondelete="CASCADE"), primary_key=True),
    Column("lender", Text, primary_key=True, index=True),
)

names = Table(
    "names",
    metadata,
    Column("name", Text, primary_key=True),
    _required("kind", Text),
    _required("current", Integer),
    _required("latest", Integer),
)

versions = Table(
    "versions",
    metadata,
    Column("name", Text, ForeignKey("names.name", ondelete="CASCADE"), primary_key=True),
    Column("version", Integer, primary_key=True),
    _required("key", Text, index=True),
    _required("member", Text),
    _required("summary", JSON),
    Column("job_id", Text),
    _required("created_at", Double),
)

workers = Table(
    "workers",
    metadata,
    Column("id", Text, primary_key=True),
    _required("queues", JSON),
    _required("cores", Integer),
    _required("memory_bytes", BigInteger),
    _required("seen_at", Double),
    Column("ranks", Integer),
)

schedules = Table(
    "schedules",
    metadata,
    Column("name", Text, primary_key=True),  # Its atlas has the same name.
    _required("cron", Text),
    _required("timezone", Text),
    _required("crawl", JSON),
    Column("max_age_days", Integer),
    _required("paused", Boolean),
    _required("next_at", Double),
)

schedule_runs = Table(
    "schedule_runs",
    metadata,
    Column("name", Text, ForeignKey("schedules.name", ondelete="CASCADE"), primary_key=True),
    Column("slot", Double, primary_key=True),
    Column("job_id", Text),
    _required("note", Text),
)

schedule_files = Table(
    "schedule_files",
    metadata,
    Column("name", Text, ForeignKey("schedules.name", ondelete="CASCADE"), primary_key=True),
    Column("identity", Text, primary_key=True),
    Column("job_id", Text),
)

memory_pairs = Table(
    "memory_pairs",
    metadata,
    Column("name", Text, primary_key=True),
    Column("source_language", Text, primary_key=True),
    Column("target_language", Text, primary_key=True),
    Column("digest", Text, primary_key=True),  # It is that of the source, with its spaces evened.
    _required("source", Text),
    _required("target", Text),
)

sessions = Table(
    "sessions",
    metadata,
    Column("digest", Text, primary_key=True),
    _required("expires_at", Double),
)
