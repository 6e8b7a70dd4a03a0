"""What the overview page shows: the backlog, the workers, the schedules and recent failures."""

import math
import time
from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple

from topoglot_api.server.service import Service
from topoglot_storage.activity import Activity, StartedTask
from topoglot_storage.dispatch import Dispatch
from topoglot_storage.records import Worker
from topoglot_storage.schedules import Schedules
from topoglot_tasks.code import code_digest
from topoglot_worker.health import Check, run_check

_FAILURES_SHOWN = 10
_RECENT_S = 86400.0
_CHECK_EVERY_S = 5.0


class WorkerRow(NamedTuple):
    name: str
    state: str  # It is busy, idle, draining, or silent if it holds tasks but no longer checks in.
    worker: Worker | None
    tasks: list[StartedTask]


class Overview:
    def __init__(self, service: Service) -> None:
        self._backend, self._embedded = service.backend, service.runner.embedded
        self._activity = Activity(service.backend.database)
        self._broker: tuple[float, Check | None] = (-math.inf, None)

    def values(self) -> dict[str, Any]:
        """Return the values of the page's template."""
        schedules = Schedules(self._backend.database)
        return {
            "embedded": self._embedded,
            "broker": self._broker_check(),
            "backlog": self._activity.backlog(),
            "workers": self._workers(),
            "code": code_digest(),
            "schedules": [(each, schedules.runs(each.name, 1)) for each in schedules.all()],
            "troubles": schedules.troubles(),
            "failed_jobs": self._backend.jobs.recent(_FAILURES_SHOWN, "failed"),
            "failed_attempts": self._activity.failed_attempts(_RECENT_S, _FAILURES_SHOWN),
        }

    def unserved(self, queues: Collection[str]) -> list[str]:
        """Return those of the queues from which nothing takes tasks."""
        if self._embedded:
            return []
        workers = Dispatch(self._backend.database).workers()
        return sorted(set(queues).difference(*(worker.queues for worker in workers)))

    def _workers(self) -> list[WorkerRow]:
        held = defaultdict(list)
        for task in self._activity.running():
            held[task.worker].append(task)
        rows = []
        for worker in Dispatch(self._backend.database).workers():
            tasks = held.pop(worker.name, [])
            state = "draining" if not worker.queues else "busy" if tasks else "idle"
            rows.append(WorkerRow(worker.name, state, worker, tasks))
        unlisted = "busy" if self._embedded else "silent"
        return rows + [WorkerRow(name, unlisted, None, tasks) for name, tasks in held.items()]

    def _broker_check(self) -> Check | None:
        """Open pages ask every second, and the check makes a new connection, so it is kept."""
        checked_at, check = self._broker
        if time.monotonic() > checked_at + _CHECK_EVERY_S:
            self._broker = time.monotonic(), check  # Other requests need not wait for this one.
            check = run_check("broker", self._backend)
            self._broker = time.monotonic(), check
        return check
