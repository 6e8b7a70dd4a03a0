"""What a Celery worker's child processes do: the one adapter between messages and tasks."""

import gc
import logging
import os
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import orjson
from celery import current_app, shared_task, signals

from topoglot.errors import Cancelled, InputError, TopoglotError
from topoglot.runtime import reuse_freed_memory
from topoglot_storage.records import PLAN
from topoglot_tasks.backend import Backend
from topoglot_tasks.coordinator import Coordinator
from topoglot_tasks.settings import format_size
from topoglot_worker.attempts import Attempt, Attempts
from topoglot_worker.broker import COLLECT_TASK, RUN_TASK, Dispatcher
from topoglot_worker.capacity import Capacity
from topoglot_worker.logs import configure_logging

LIMITS_VARIABLE = "TOPOGLOT_WORKER_LIMITS"

_WAIT_FOR_ROOM_S = 2.0  # This is less than the time after which a message is presumed lost.
_STOP_GRACE_S = 3.0
_BACKLOG_RUN_S = 0.1

log = logging.getLogger("topoglot.worker")


@dataclass(frozen=True, kw_only=True)
class WorkerLimits:
    """What the main process tells its children, through the environment."""

    name: str
    folder: str
    relay: str  # The address of its connections to PostgreSQL, or empty with SQLite.
    cores: int
    memory_bytes: int
    stop_at: float | None  # Running tasks are handed back at this Unix time.


class Child:
    def __init__(self) -> None:
        self.limits = WorkerLimits(**orjson.loads(os.environ[LIMITS_VARIABLE]))
        self.coordinator = Coordinator(Backend(relay=self.limits.relay))
        self.dispatcher = Dispatcher(self.coordinator, current_app._get_current_object())
        self.capacity = Capacity(
            Path(self.limits.folder), self.limits.cores, self.limits.memory_bytes
        )
        self.attempts = Attempts(self.coordinator, self.capacity.budget, self.limits.memory_bytes)
        self.attempts.worker = self.limits.name
        threading.Thread(target=self._enforce_stops, daemon=True).start()

    def handle(self, task_id: int, memory_bytes: int) -> None:
        """Act on a message. How its task ends is recorded in SQL, where Flower reads it."""
        if memory_bytes > self.limits.memory_bytes:
            return self._too_large(task_id, memory_bytes)
        with (
            ExitStack() as afterwards,
            self.capacity.reserved(memory_bytes, _WAIT_FOR_ROOM_S) as granted,
        ):
            if not granted:
                self._hand_back(task_id)
            elif attempt := self.attempts.claim(task_id):
                afterwards.callback(self.dispatcher.dispatch, attempt.claim.job_id)
                self._run_with_backlog(attempt)

    def _run_with_backlog(self, first: Attempt) -> None:
        """A message costs more than a tiny task, so one may serve a short run of them."""
        attempt: Attempt | None = first
        while attempt:
            self.attempts.run(attempt)
            _log_outcome(attempt)
            if attempt.summary is None or time.monotonic() >= first.began_at + _BACKLOG_RUN_S:
                return
            attempt = self.attempts.claim_from_backlog(first.claim)

    def _too_large(self, task_id: int, memory_bytes: int) -> None:
        workers = [worker for worker in self.dispatcher.table.workers() if worker.queues]
        largest = max([self.limits.memory_bytes, *(worker.memory_bytes for worker in workers)])
        if memory_bytes <= largest:
            time.sleep(0.2)  # This lets a larger worker get ahead of this one at the broker.
            return self._hand_back(task_id)
        error = InputError(
            f"a task needs about {format_size(memory_bytes)} of memory, "
            f"but the largest worker has {format_size(largest)}",
            fix="start a worker with a higher --memory, then `topoglot jobs retry` the job",
        )
        if claim := self.coordinator.claims.claim(task_id, self.attempts.worker):
            self.coordinator.fail(claim, error)
        log.warning("%s", error.cause)

    def _hand_back(self, task_id: int) -> None:
        for job_id in self.dispatcher.table.unqueue([task_id], lost=False):
            self.dispatcher.dispatch(job_id)

    def _enforce_stops(self) -> None:
        """End this process if its task ignores being stopped. Celery starts another."""
        while True:
            time.sleep(0.25)
            for attempt in list(self.attempts.running.values()):
                if self.limits.stop_at and time.time() > self.limits.stop_at:
                    attempt.stop.set()
                if attempt.stop.is_set() and not attempt.ended.wait(_STOP_GRACE_S):
                    try:
                        self.coordinator.claims.release(attempt.claim)
                    finally:
                        os._exit(1)


def _log_outcome(attempt: Attempt) -> None:
    claim, error = attempt.claim, attempt.error
    fields = {"job": claim.job_id, "task": claim.id, "attempt": claim.attempt}
    fields["seconds"] = round(time.monotonic() - attempt.began_at, 3)
    if error is not None and not isinstance(error, Cancelled):
        crash = None if isinstance(error, TopoglotError) else error
        log.warning("%s failed: %s", claim.name, error, extra=fields, exc_info=crash)
    elif attempt.summary is None:
        log.info("%s was stopped", claim.name, extra=fields)
    else:
        level = logging.DEBUG if claim.function == PLAN else logging.INFO
        log.log(level, "%s is done", claim.name, extra=fields)


@cache
def _child() -> Child:
    return Child()


@shared_task(name=RUN_TASK, throws=(TopoglotError,))
def run(task_id: int, memory_bytes: int) -> None:
    _child().handle(int(task_id), int(memory_bytes))


@shared_task(name=COLLECT_TASK, throws=(TopoglotError,))
def collect(older_than_s: float) -> dict[str, int]:
    return vars(_child().coordinator.catalog.clean(older_than_s=older_than_s))


@signals.setup_logging.connect
def _set_up_logging(**_: Any) -> None:
    configure_logging()


@signals.worker_process_init.connect
def _prepare(**_: Any) -> None:
    configure_logging()
    # A child is a new program, so it does not inherit these choices of the command.
    reuse_freed_memory()
    gc.set_threshold(200_000)
    try:
        _child()
    except TopoglotError as error:  # The first message tries again.
        log.warning("%s", error.cause)
