"""Flower's picture of tasks and workers, kept equal to the job database.

Celery's own events describe messages, and a message is only a hint: it may be repeated, run
several tasks, or end with its worker and never be heard of again. So the events that Flower gets
for tasks are made here from SQL, which also gives a restarted Flower its history back.
"""

import logging
import re
import time
from collections import Counter
from collections.abc import Sequence
from typing import Any

from celery import Celery, states
from flower.events import Events
from tornado.ioloop import IOLoop

from topoglot_storage.activity import Activity, StartedTask
from topoglot_storage.database import Database
from topoglot_storage.dispatch import Dispatch
from topoglot_storage.errors import Unavailable
from topoglot_tasks.failures import from_record
from topoglot_worker.broker import COLLECT_TASK
from topoglot_worker.links import flower_task_id, flower_worker_name
from topoglot_worker.logs import redact

TASKS_KEPT = 10_000

_POLL_S = 1.0
# A task's end is stamped a moment before it is committed. One that takes longer over it has been
# seen running, and is then watched by its id.
_OVERLAP_S = 2.0
_MESSAGE_ID = re.compile(r"[0-9a-f]+-\d+-[0-9a-f]+")  # See `Dispatcher.send`.
_EVENTS = {"done": "succeeded", "failed": "failed", "cancelled": "revoked", "running": "started"}
_ENDED = ("done", "failed", "cancelled")
_TEXT_SHOWN = 1000

log = logging.getLogger("topoglot.flower")


class DatabaseEvents(Events):
    """Of Celery's events, only the workers' load and the runs of `gc` are used."""

    def __init__(self, app: Celery, database: Database, io_loop: IOLoop) -> None:
        super().__init__(app, io_loop, enable_events=False, max_tasks_in_memory=TASKS_KEPT)
        self.outage: str | None = None  # It says why the picture is not being updated.
        self._activity, self._dispatch = Activity(database), Dispatch(database)
        self._open: dict[int, StartedTask] = {}  # These were unfinished when last seen.
        self._loads: dict[str, Any] = {}
        self._online: set[str] = set()
        self._since = self._activity.database.now()
        self._show(self._activity.latest(TASKS_KEPT), self._present())

    def start(self) -> None:
        super().start()
        self.io_loop.add_callback(self._follow)

    def on_event(self, event: dict[str, Any]) -> None:
        if event["type"].startswith("worker-"):
            self._loads[event["hostname"]] = event.get("loadavg")
        elif not _MESSAGE_ID.fullmatch(event.get("uuid", "")):
            super().on_event(event | {"local_received": None})

    async def _follow(self) -> None:
        try:
            self._show(*await self.io_loop.run_in_executor(None, self._read, list(self._open)))
            self.outage = None
        except Exception as error:
            if self.outage is None:
                log.warning("%s", error, exc_info=not isinstance(error, Unavailable))
            self.outage = redact(str(error))
        self.io_loop.call_later(_POLL_S, self._follow)

    def _read(self, watched: list[int]) -> tuple[list[StartedTask], set[str]]:
        now = self._activity.database.now()
        found = self._activity.changed(self._since - _OVERLAP_S, watched), self._present()
        self._since = now
        return found

    def _present(self) -> set[str]:
        return {flower_worker_name(worker.name) for worker in self._dispatch.workers()}

    def _show(self, tasks: Sequence[StartedTask], present: set[str]) -> None:
        vanished = self._open
        self._open = {task.id: task for task in tasks if task.state not in _ENDED}
        for task in tasks:
            self._show_task(task, vanished.pop(task.id, None))
        for task in vanished.values():
            self._send_for(task, "revoked", exception="its job was planned again")
        self._show_workers(present)

    def _show_task(self, task: StartedTask, before: StartedTask | None) -> None:
        if before and (before.state, before.attempt) == (task.state, task.attempt):
            return
        shown = self.state.tasks.data.get(flower_task_id(task.job_id, task.id))
        if shown and shown.ready:
            return
        if shown is None or shown.retries != task.attempt - 1:
            self._send_for(task, "received", task.started_at, **_description(task))
            self._send_for(task, "started", task.started_at, retries=task.attempt - 1)
        elif shown.state == states.RETRY and task.state not in _EVENTS:
            return  # It is still waiting for its next attempt.
        event = _EVENTS.get(task.state, "retried")
        if event != "started":
            self._send_for(task, event, task.finished_at or task.started_at, **_outcome(task))

    def _show_workers(self, present: set[str]) -> None:
        running = (task for task in self._open.values() if task.state == "running")
        active = Counter(flower_worker_name(task.worker) for task in running)
        now = time.time()
        for name in present:
            status = {"freq": 2 * _POLL_S, "active": active[name], "loadavg": self._loads.get(name)}
            self._send("worker-heartbeat", name, now, local_received=now, **status)
        for name in self._online - present:
            self._send("worker-offline", name, now)
            self._loads.pop(name, None)
        self._online = present
        # A dead worker counts its tasks until their leases lapse, as the database does.
        for name, worker in self.state.workers.data.items():
            worker.active = active[name]
        for task in list(self.state.tasks_by_type[COLLECT_TASK]):
            if not task.ready and task.worker.hostname not in present:
                lost = {"uuid": task.uuid, "exception": "its worker stopped"}
                self._send("task-revoked", task.worker.hostname, now, **lost)

    def _send_for(
        self, task: StartedTask, event: str, at: float | None = None, **fields: Any
    ) -> None:
        uuid, worker = flower_task_id(task.job_id, task.id), flower_worker_name(task.worker)
        self._send(f"task-{event}", worker, at or time.time(), uuid=uuid, **fields)

    def _send(self, kind: str, worker: str, at: float, **fields: Any) -> None:
        # Celery takes an event with `local_received` as a sign that its worker is alive.
        common = {"type": kind, "hostname": worker, "timestamp": at, "local_received": None}
        self.state.event(common | {"clock": self.state.event_count} | fields)


def _description(task: StartedTask) -> dict[str, Any]:
    arguments = {name: value for name, value in task.arguments.items() if name.isidentifier()}
    return {
        "name": task.name,
        "args": f"job {task.job_id}, task {task.id}, queue {task.queue}",
        "kwargs": redact(_brief(arguments))[:_TEXT_SHOWN],
        "routing_key": task.queue,
    }


def _outcome(task: StartedTask) -> dict[str, Any]:
    """Return what Flower shows of how a task ended. One that recovered keeps its last failure."""
    fields: dict[str, Any] = {"exception": task.last_failure and redact(task.last_failure)}
    if task.state == "done":
        fields["result"] = redact(repr(task.summary))[:_TEXT_SHOWN]
        fields["runtime"] = (task.finished_at or task.started_at) - task.started_at
    elif task.state == "failed" and task.job_error:
        fields["exception"] = redact(str(from_record(task.job_error)))
        fields["traceback"] = redact(task.job_error.get("traceback") or "") or None
    elif task.state == "cancelled":
        fields["exception"] = "its job failed" if task.job_error else "its job was cancelled"
    return fields


def _brief(value: Any) -> str:
    """Arguments for people to read: inputs by name, artifacts by the end of their keys."""
    if isinstance(value, list):
        more = [f"and {len(value) - 3} more"] * (len(value) > 3)
        return f"[{', '.join([*map(_brief, value[:3]), *more])}]"
    if not isinstance(value, dict):
        return repr(value)
    if value.keys() == {"key", "member"}:
        return f"@{value['key'][-8:]}/{value['member']}".removesuffix("/")
    if "digest" in value and "name" in value:
        return repr(value["name"])
    return f"({', '.join(f'{name}={_brief(item)}' for name, item in value.items())})"
