"""The main process of a Celery worker."""

import logging
import os
import secrets
import signal
import socket
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace

import orjson
from billiard import semaphore_tracker
from celery.worker import state

from topoglot.errors import InputError, TopoglotError
from topoglot_storage.errors import Unavailable
from topoglot_storage.records import PLAN, QUEUES, Worker
from topoglot_tasks.backend import Backend
from topoglot_tasks.code import code_digest, code_has_changed
from topoglot_tasks.coordinator import Coordinator
from topoglot_worker.broker import Dispatcher, celery_app, waiting_tasks
from topoglot_worker.child import LIMITS_VARIABLE, WorkerLimits
from topoglot_worker.links import flower_worker_name
from topoglot_worker.logs import configure_logging

_UPKEEP_EVERY_S = 1.0
_CODE_CHECK_EVERY_S = 5.0  # It reads all the source. Each task makes sure for itself besides.
_MAX_DRAIN_S = 600.0
# A cache may hold the text of removed documents. Its files outlast the gap between weekly updates.
_CACHE_AGE_S, _CACHE_CHECK_EVERY_S = 8 * 86400.0, 3600.0
_CODE_CHANGED = "its code was changed on disk"

log = logging.getLogger("topoglot.worker")


def run_worker(
    backend: Backend,
    *,
    cores: int,
    memory_bytes: int,
    queues: Sequence[str] = QUEUES,
    concurrency: int | None = None,
    wall_time_s: float | None = None,
    idle_exit_s: float | None = None,
) -> None:
    """Take tasks until SIGTERM, which lets the running ones finish."""
    if unknown := sorted(set(queues) - set(QUEUES)):
        raise InputError(f"there is no queue {unknown[0]!r}", fix=f"use {', '.join(QUEUES[1:])}")
    app = celery_app(backend.settings)
    waiting_tasks(app)  # Wrong addresses and passwords fail here, not in the first task.
    backend.store.check()
    configure_logging()
    _outlive_semaphore_tracker()
    name = f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
    queues = list(dict.fromkeys([PLAN, *queues]))
    me = Worker(f"{name}@{code_digest()}", queues, cores, memory_bytes, backend.settings.mpi_ranks)
    drain_at = stop_at = None
    if wall_time_s is not None:
        drain_at = time.time() + wall_time_s - min(_MAX_DRAIN_S, wall_time_s / 4)
        stop_at = time.time() + wall_time_s - min(20.0, wall_time_s / 8)
    with _relay_for(backend) as relay, Backend(backend.settings, relay) as relayed:
        limits = WorkerLimits(
            name=name,
            folder=str(backend.store.workspace.path),
            relay=relay,
            cores=cores,
            memory_bytes=memory_bytes,
            stop_at=stop_at,
        )
        os.environ[LIMITS_VARIABLE] = orjson.dumps(limits).decode()
        supervisor = _Supervisor(Dispatcher(Coordinator(relayed), app), me, drain_at, idle_exit_s)
        worker = app.Worker(
            hostname=flower_worker_name(name),
            concurrency=min(concurrency or cores, cores),
            queues=me.queues,
            quiet=True,
            without_mingle=True,
            without_gossip=True,
            ready_callback=lambda _: supervisor.ready.set(),
        )
        supervisor.start()
        try:
            worker.start()
        finally:
            supervisor.close()
    if code_has_changed():  # A failing exit status makes a service manager start the new code.
        raise TopoglotError(f"the worker has stopped: {_CODE_CHANGED}", fix="start it again")


def _outlive_semaphore_tracker() -> None:
    """Let the pool replace its children after billiard's helper process was killed with them.

    That process only tidies up after a crash, but billiard never restarts it, and fails without it.
    """
    tracker = semaphore_tracker._semaphore_tracker
    send = tracker._send

    def send_if_alive(command: str, name: str) -> None:
        with suppress(BrokenPipeError):
            send(command, name)

    tracker._send = send_if_alive


@contextmanager
def _relay_for(backend: Backend) -> Iterator[str]:
    """Share this process's connections to PostgreSQL, and give the relay's address."""
    if backend.database.is_sqlite:
        yield ""
        return
    from topoglot_storage.relay import Relay

    with closing(Relay(backend.database.engine)) as relay:
        yield relay.address


class _Supervisor(threading.Thread):
    """Announces the worker, recovers lost tasks, and stops the worker when it has a reason to."""

    def __init__(
        self, dispatcher: Dispatcher, me: Worker, drain_at: float | None, idle_exit_s: float | None
    ) -> None:
        super().__init__(name="supervisor", daemon=True)
        self.dispatcher = dispatcher
        self.me = me
        self.drain_at = drain_at
        self.idle_exit_s = idle_exit_s
        self.ready = threading.Event()
        self._closed = threading.Event()
        self._busy_at = 0.0
        self._code_checked_at = time.monotonic()
        self._cache_check_at = 0.0
        self._idle = False

    def run(self) -> None:
        self.ready.wait()
        log.info("The worker is ready.", extra={"worker": vars(self.me)})
        self._busy_at = time.time()
        while True:
            self._drain_if_due()
            try:
                self._do_upkeep()
            except Exception as error:
                log.warning("%s", error, exc_info=not isinstance(error, Unavailable))
            if self._closed.wait(_UPKEEP_EVERY_S):
                return

    def _drain_if_due(self) -> None:
        """A worker that only finishes its running tasks stays on record, with no queues."""
        if state.should_stop is not None:  # Celery has received SIGTERM.
            self.me = replace(self.me, queues=[])
        elif self.me.queues and (reason := self._reason_to_leave()):
            log.info("The worker takes no more tasks: %s.", reason)
            self.me = replace(self.me, queues=[])
            os.kill(os.getpid(), signal.SIGTERM)

    def close(self) -> None:
        self._closed.set()
        if self.ready.is_set():
            self.join(2)
        self.dispatcher.table.check_out(self.me.id)

    def _do_upkeep(self) -> None:
        self.dispatcher.table.check_in(self.me)
        self.dispatcher.coordinator.clear_abandoned()
        if self.idle_exit_s is not None:
            if self.dispatcher.table.live_jobs():
                self._busy_at = time.time()
            self._idle = time.time() > self._busy_at + self.idle_exit_s
        self.dispatcher.reconcile()
        if time.monotonic() >= self._cache_check_at:
            self._cache_check_at = time.monotonic() + _CACHE_CHECK_EVERY_S
            self.dispatcher.coordinator.backend.store.make_room(_CACHE_AGE_S)

    def _reason_to_leave(self) -> str | None:
        if self.drain_at is not None and time.time() > self.drain_at:
            return "its wall time is nearly over"
        if time.monotonic() >= self._code_checked_at + _CODE_CHECK_EVERY_S:
            self._code_checked_at = time.monotonic()
            if code_has_changed():
                return _CODE_CHANGED
        return "no job is running" if self._idle else None
