"""Running claimed tasks while their leases are kept alive, on a worker or inside a command."""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from topoglot import runtime
from topoglot.errors import Cancelled
from topoglot_storage.artifacts import Manifest
from topoglot_storage.errors import Unavailable
from topoglot_storage.records import PLAN, Claim
from topoglot_tasks.coordinator import Coordinator
from topoglot_tasks.execution import execute

HEARTBEAT_S = 0.5  # Progress and cancellation are also noticed at this interval.
_DATABASE_RETRIES = 60

T = TypeVar("T")

_CURRENT: ContextVar[tuple[Coordinator, Claim] | None] = ContextVar("attempt", default=None)

log = logging.getLogger("topoglot.worker")


@dataclass
class Attempt:
    claim: Claim
    began_at: float = field(default_factory=time.monotonic)
    progress: float = 0.0
    stop: threading.Event = field(default_factory=threading.Event)
    ended: threading.Event = field(default_factory=threading.Event)
    summary: dict[str, Any] | None = None  # It is set if this attempt completed the task.
    error: BaseException | None = None

    def report(self, done: float) -> None:
        self.progress = max(self.progress, min(float(done), 1.0))


class _ToJobLog(logging.Handler):
    """Copies what a worker's task logs into the job's events, where its user can read it."""

    def emit(self, record: logging.LogRecord) -> None:
        if (current := _CURRENT.get()) and not current[0].owner:
            coordinator, claim = current
            with suppress(Unavailable):
                level = record.levelname.lower()
                coordinator.jobs.log(claim.job_id, record.getMessage(), level, claim.id)


logging.getLogger("topoglot").addHandler(_ToJobLog(logging.INFO))


class Attempts:
    def __init__(
        self, coordinator: Coordinator, budget: runtime.ThreadBudget, memory_bytes: int
    ) -> None:
        self.coordinator = coordinator
        self.budget = budget
        self.memory_bytes = memory_bytes
        self.worker = f"{socket.gethostname()}:{os.getpid()}"
        self.running: dict[tuple[int, int], Attempt] = {}
        self._closed = threading.Event()
        threading.Thread(target=self._renew_leases, name="heartbeat", daemon=True).start()

    def claim(self, task_id: int) -> Attempt | None:
        """Take a task. Its lease is renewed from now until `run` returns."""
        return self._begin(self.coordinator.claims.claim(task_id, self.worker))

    def claim_from_backlog(self, done: Claim) -> Attempt | None:
        return self._begin(self.coordinator.claims.claim_from_backlog(done, self.worker))

    def _begin(self, claim: Claim | None) -> Attempt | None:
        if claim is None:
            return None
        attempt = self.running[claim.id, claim.attempt] = Attempt(claim)
        return attempt

    def run(self, attempt: Attempt) -> None:
        """Run an attempt in this thread, which holds one core, and record how it ended."""
        claim = attempt.claim
        _CURRENT.set((self.coordinator, claim))
        try:
            with runtime.use(
                budget=self.budget,
                memory_bytes=self.memory_bytes,
                on_progress=attempt.report,
                stop=attempt.stop,
            ):
                self._work(attempt)
        except Cancelled as error:
            attempt.error = error
            self._record_with_retries(lambda: self.coordinator.claims.release(claim))
        except SystemExit:  # SIGTERM raises this, as when a scheduler takes the node back.
            with suppress(Unavailable):
                self.coordinator.claims.release(claim)
            raise
        except Exception as error:
            attempt.error = failure = error
            self._record_with_retries(lambda: self.coordinator.fail(claim, failure))
        finally:
            _CURRENT.set(None)
            del self.running[claim.id, claim.attempt]
            attempt.ended.set()

    def close(self) -> None:
        """Ask every running attempt to stop."""
        self._closed.set()
        for attempt in list(self.running.values()):
            attempt.stop.set()

    def _work(self, attempt: Attempt) -> None:
        claim, backend = attempt.claim, self.coordinator.backend
        if claim.code not in (None, self.coordinator.code):
            self.coordinator.decline(claim)
            return
        if claim.function == PLAN:
            attempt.summary = self.coordinator.advance(claim)
            return
        if claim.ranks > (backend.settings.mpi_ranks or claim.ranks):
            self.coordinator.decline_ranks(claim)
            return
        manifest: Manifest | None
        if claim.ranks > 1:
            from topoglot_worker.mpi import launch

            manifest = launch(backend, claim)
        else:
            manifest = execute(backend, claim)
        assert manifest is not None
        if self._record_with_retries(lambda: self.coordinator.complete(claim, manifest)):
            attempt.summary = manifest.summary

    def _record_with_retries(self, record: Callable[[], T]) -> T:
        """Call `record`. A worker waits for the database to restart rather than lose its work."""
        for _ in range(0 if self.coordinator.owner else _DATABASE_RETRIES):
            with suppress(Unavailable):
                return record()
            time.sleep(1)
        return record()

    def _renew_leases(self) -> None:
        while not self._closed.wait(HEARTBEAT_S):
            for attempt in list(self.running.values()):
                try:
                    if not self.coordinator.claims.renew(attempt.claim, attempt.progress):
                        attempt.stop.set()
                except Unavailable as error:
                    log.warning("No heartbeat: %s", error.cause)
                    break
