"""The embedded runner: tasks on threads of this process, within one budget of cores and memory."""

import logging
import threading
import time
from importlib import import_module
from typing import Self

from topoglot import runtime
from topoglot_storage.errors import Unavailable
from topoglot_storage.records import PLAN, Claim
from topoglot_tasks.coordinator import Coordinator
from topoglot_worker.attempts import Attempt, Attempts

_IDLE_S = 0.5

log = logging.getLogger("topoglot.worker")


class Pool:
    """Runs the jobs of the coordinator's owner from entering the `with` block until leaving it."""

    def __init__(self, coordinator: Coordinator, *, threads: int, memory_bytes: int) -> None:
        self.coordinator = coordinator
        self.attempts = Attempts(coordinator, runtime.ThreadBudget(threads), memory_bytes)
        self.changed = threading.Event()  # It is set when a job may have ended, until cleared.
        self.failure: BaseException | None = None  # This error stopped a command's pool.
        self._wake = threading.Event()
        self._closing = False
        self._last_start: dict[str, float] = {}  # Each job last started a task at this time.
        self._threads = [threading.Thread(target=self._schedule, name="scheduler", daemon=True)]

    def __enter__(self) -> Self:
        self._threads[0].start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wake(self) -> None:
        """Look for ready tasks now; call it after submitting a job."""
        self._wake.set()

    def close(self, timeout_s: float = 0.5) -> None:
        """Stop all tasks. Any that is still inside a long call after `timeout_s` is left behind."""
        self._closing = True
        self.wake()
        self.attempts.close()
        deadline = time.monotonic() + timeout_s
        for thread in self._threads:
            thread.join(max(0.0, deadline - time.monotonic()))

    def _schedule(self) -> None:
        reaped_at = 0.0
        while not self._closing:
            self._wake.clear()
            try:
                if self.coordinator.owner is None and time.monotonic() > reaped_at + 1:
                    reaped_at = time.monotonic()
                    self.coordinator.claims.reap()
                if self._start_next():
                    continue
            except Exception as error:
                self._handle_database_error(error)
            self._wake.wait(_IDLE_S)

    def _start_next(self) -> bool:
        """Start at most one task; return whether it is worth looking again at once."""
        ready = self.coordinator.claims.ready(self.coordinator.owner)
        self._last_start = {task.job_id: self._last_start.get(task.job_id, 0.0) for task in ready}
        if not ready:
            return False
        # Plans go first and need no core. Jobs then take turns, so none waits for a larger one.
        task = min(ready, key=lambda task: (task.function != PLAN, self._last_start[task.job_id]))
        if task.function != PLAN:
            if not self._fits(task):
                return False
            if not self.attempts.budget.slots.acquire(timeout=_IDLE_S):
                return True
        attempt = None
        try:
            attempt = None if self._closing else self.attempts.claim(task.id)
        finally:
            if attempt is None:
                self._free(task)
        if attempt is not None:
            self._last_start[task.job_id] = time.monotonic()
            thread = threading.Thread(target=self._run, args=(attempt,), daemon=True)
            thread.start()
            self._threads = [*filter(threading.Thread.is_alive, self._threads), thread]
        return True

    def _fits(self, task: Claim) -> bool:
        """A task that needs more than there is runs alone."""
        used = [attempt.claim.memory_bytes for attempt in list(self.attempts.running.values())]
        return not used or sum(used) + task.memory_bytes <= self.attempts.memory_bytes

    def _run(self, attempt: Attempt) -> None:
        try:
            if attempt.claim.function != PLAN:
                # Threads that enter Numba's circular imports by different modules can deadlock.
                import_module("topoglot.jit")
            self.attempts.run(attempt)
        except Exception as error:
            self._handle_database_error(error)
        finally:
            self._free(attempt.claim)
            self.wake()
            if attempt.claim.function == PLAN or attempt.error:
                self.changed.set()

    def _free(self, task: Claim) -> None:
        if task.function != PLAN:
            self.attempts.budget.slots.release()

    def _handle_database_error(self, error: Exception) -> None:
        """The database failed. A service waits for it to come back; a command gives up."""
        if self.coordinator.owner is None:
            log.warning("%s", error, exc_info=not isinstance(error, Unavailable))
        elif not self._closing:
            self.failure = error
            self.changed.set()
