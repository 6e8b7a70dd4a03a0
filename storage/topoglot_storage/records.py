"""Jobs, tasks and names as plain values. Importing them loads no database code."""

from dataclasses import dataclass, field
from typing import Any

PLAN = "plan"  # A step of the plan has this as its function and as its queue.
CODE = "@code"  # This argument of a task holds the digest of the code that planned it.
QUEUES = (PLAN, "cpu", "decode", "mpi")
FAILED = "failed: "  # The outcome of a schedule's slot begins so if it needs the operator.
NOT_FIRED = "due, but nothing has fired it; run `topoglot beat`, or `serve` if there is no broker"


@dataclass(frozen=True, kw_only=True)
class NewTask:
    key: str | None
    function: str
    arguments: dict[str, Any] = field(default_factory=dict)
    needs: tuple[str, ...] = ()  # These are the keys of the tasks that must finish first.
    queue: str = PLAN
    seconds: float = 0.0
    memory_bytes: int = 0
    ranks: int = 1
    summary: dict[str, Any] | None = None  # It is given if the artifact exists already.


@dataclass(frozen=True, kw_only=True)
class Claim:
    """One attempt's right to a task. It lapses when the task's `attempt` moves on."""

    id: int
    attempt: int
    job_id: str
    key: str | None
    function: str
    arguments: dict[str, Any]
    queue: str
    memory_bytes: int
    ranks: int

    @property
    def code(self) -> str | None:
        """The digest of the code that must run it; None for a job's first step, which any may.

        It is empty for a task from release 0.2.0, which recorded none.
        """
        return self.arguments.get(CODE, None if self.function == PLAN else "")

    @property
    def name(self) -> str:
        return task_name(self.function)


@dataclass(frozen=True)
class Message:
    """What the broker is told about a task. A worker needs only `id` to run it."""

    id: int
    job_id: str
    function: str
    queue: str
    memory_bytes: int


@dataclass(frozen=True)
class Worker:
    id: str  # It reads "NAME@CODE", where CODE is the digest of the worker's code.
    queues: list[str]
    cores: int
    memory_bytes: int
    ranks: int | None = None  # The most MPI ranks that it can start, if a scheduler limits them.

    @property
    def name(self) -> str:
        return self.id.partition("@")[0]

    @property
    def code(self) -> str:
        return self.id.partition("@")[2]

    def can_run(self, claim: Claim) -> bool:
        fits = claim.queue in self.queues and claim.memory_bytes <= self.memory_bytes
        return fits and claim.ranks <= (self.ranks or claim.ranks) and claim.code == self.code


@dataclass(frozen=True, kw_only=True)
class Job:
    id: str
    kind: str
    spec_type: str
    spec: dict[str, Any]
    name: str | None
    owner: str | None
    state: str
    cores: int
    memory_bytes: int
    result: dict[str, Any] | None  # key, member, kind, summary, version, promoted
    error: dict[str, Any] | None  # cause, fix, path, line, bad_input, task, traceback
    created_at: float
    started_at: float
    finished_at: float | None


@dataclass(frozen=True, kw_only=True)
class Progress:
    state: str
    fraction: float  # This much of the work is done, by the plan's estimates and without reuse.
    elapsed_s: float
    remaining_s: float | None
    tasks: dict[str, int]  # Tasks are counted by state, with `reused` apart from `done`.
    running: list[str]  # Names of the running tasks.


@dataclass(frozen=True, kw_only=True)
class TaskRecord:
    id: int
    name: str
    key: str | None
    queue: str
    state: str
    reused: bool
    attempt: int
    progress: float
    worker: str | None
    summary: dict[str, Any] | None
    started_at: float | None
    finished_at: float | None
    needs: list[int]


@dataclass(frozen=True, kw_only=True)
class Event:
    id: int
    task_id: int | None
    at: float
    level: str
    message: str


@dataclass(frozen=True, kw_only=True)
class Version:
    name: str
    version: int
    kind: str
    current: bool
    key: str
    member: str
    summary: dict[str, Any]
    job_id: str | None
    created_at: float

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"

    @property
    def objection(self) -> str:
        """Why its job did not promote it; empty if there was nothing against it."""
        return self.summary.get("verdict", "rejected") if is_rejected(self.summary) else ""


@dataclass(frozen=True, kw_only=True)
class Schedule:
    name: str
    cron: str
    timezone: str
    crawl: list[str]
    max_age_days: int | None
    paused: bool
    next_at: float


@dataclass(frozen=True)
class ScheduleRun:
    slot: float
    job_id: str | None
    outcome: str


@dataclass(frozen=True)
class Freed:
    artifacts: int
    size_bytes: int
    strays: int = 0  # Left in the store by attempts that died before being recorded.


def is_rejected(summary: dict[str, Any]) -> bool:
    """Whether a job found its result worse than the model that it started from."""
    return summary.get("promote") is False


def task_name(function: str) -> str:
    """`lm.count_shard` for `topoglot_tasks.lm.tasks:count_shard`."""
    module, _, name = function.rpartition(":")
    parts = module.split(".")
    area = parts[1] if parts[0] == "topoglot_tasks" else parts[-1]
    return f"{area}.{name}" if area else name
