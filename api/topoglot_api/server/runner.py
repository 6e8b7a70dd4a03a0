"""Starting jobs for the server: on workers if a broker is set, and otherwise on its own threads."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any, Self

from topoglot.planning.inputs import Input, Model, encode
from topoglot_api.server.limits import Busy, Limits, TooLarge
from topoglot_api.server.warm import WarmModels
from topoglot_storage.errors import Unavailable
from topoglot_tasks.backend import Backend
from topoglot_tasks.coordinator import Coordinator
from topoglot_tasks.resolve import share
from topoglot_tasks.retrying import MayRead
from topoglot_tasks.scheduling import Scheduler
from topoglot_tasks.spec import Spec, map_inputs

_UPKEEP_EVERY_S = 2.0
_TRIM_EVERY_S = 60.0
_KEEP_S = 3600.0  # An upload or an unnamed result waits at least this long for its client.

log = logging.getLogger("topoglot.server")


class Runner:
    """Jobs advance from entering the `with` block until leaving it."""

    def __init__(
        self,
        backend: Backend,
        models: WarmModels,
        *,
        threads: int,
        memory_bytes: int,
        limits: Limits,
    ) -> None:
        self._backend, self._models, self._limits = backend, models, limits
        self._coordinator = Coordinator(backend)
        self._size: dict[str, Any] = {"cores": threads, "memory_bytes": memory_bytes}
        self._scheduler = Scheduler(backend)
        self._admitting = threading.Lock()
        self._closed = threading.Event()
        self._resources = ExitStack()
        self._trimmed_at = time.monotonic()
        self.embedded = not backend.settings.broker_url
        if self.embedded:
            from topoglot_worker.pool import Pool

            self._pool = Pool(self._coordinator, threads=threads, memory_bytes=memory_bytes)
        else:
            from topoglot_worker.broker import Dispatcher

            self._dispatcher = Dispatcher(self._coordinator)

    def __enter__(self) -> Self:
        self._coordinator.clear_abandoned()
        self._resources.enter_context(self._pool if self.embedded else self._dispatcher.app)
        upkeep = threading.Thread(target=self._keep_up, name="upkeep", daemon=True)
        upkeep.start()
        self._resources.callback(upkeep.join, 1.0)
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._resources.close()

    def submit(self, spec: Spec, name: str | None, idempotency_key: str | None) -> str:
        """Start a job whose inputs have been admitted, and return its id."""
        if self.embedded and _most_ranks(encode(spec)) > self._limits.embedded_ranks:
            cause = f"a server without workers runs at most {self._limits.embedded_ranks} ranks"
            raise TooLarge(cause, fix="give a lower --ranks")
        # Models are mapped into memory, where a file that its owner overwrites kills the server.
        copied = Model if self.embedded else Input
        spec = map_inputs(
            spec, lambda item, _: [share(self._backend, item) if isinstance(item, copied) else item]
        )
        with self._room(idempotency_key):
            if not self.embedded:
                return self._dispatcher.submit(spec, name, idempotency_key)
            return self._coordinator.submit(
                spec, name=name, idempotency_key=idempotency_key, **self._size
            )

    def retry(self, job_id: str, may_read: MayRead) -> None:
        with self._room():
            if self.embedded:
                self._coordinator.restart(job_id, may_read, **self._size)
            else:
                self._dispatcher.retry(job_id, may_read)

    @contextmanager
    def _room(self, idempotency_key: str | None = None) -> Iterator[None]:
        jobs = self._backend.jobs
        with self._admitting:
            full = jobs.count(state="running", owner=None) >= self._limits.running_jobs
            if full and not (idempotency_key and jobs.count(idempotency_key=idempotency_key)):
                raise Busy(
                    f"{self._limits.running_jobs} jobs are running, which is this server's limit",
                    fix="wait for one to end, or start the server with a higher --max-jobs",
                )
            yield
        if self.embedded:
            self._pool.wake()

    def _keep_up(self) -> None:
        while not self._closed.wait(_UPKEEP_EVERY_S):
            try:
                if self.embedded:
                    self._look_after_home()
                else:
                    self._dispatcher.reconcile()
                if time.monotonic() > self._trimmed_at + _TRIM_EVERY_S:
                    self._trimmed_at = time.monotonic()
                    self._free_space()
            except Exception as error:
                log.warning("%s", error, exc_info=not isinstance(error, Unavailable))

    def _look_after_home(self) -> None:
        """Clear abandoned jobs and fire schedules, as beat does for a cluster."""
        self._coordinator.clear_abandoned()
        self._scheduler.fire_due(partial(self._coordinator.submit, **self._size))

    def _free_space(self) -> None:
        settings = self._backend.settings
        if self.embedded and not settings.database_url:
            keep_bytes = max(settings.cache_bytes, 1)
            self._backend.catalog.collect(keep_bytes=keep_bytes, older_than_s=_KEEP_S)
        self._models.unload_freed()


def _most_ranks(data: Any) -> int:
    """Return the most ranks that a specification, or one nested in it, asks for."""
    if isinstance(data, dict):
        ranks = data.get("ranks")
        return max(ranks if isinstance(ranks, int) else 1, _most_ranks(list(data.values())))
    return max(map(_most_ranks, data), default=1) if isinstance(data, list) else 1
