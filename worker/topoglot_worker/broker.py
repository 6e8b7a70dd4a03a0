"""The Celery app, and getting a message onto Redis for every task that is ready.

Messages are only hints: SQL decides who runs what, so one may be lost or repeated without harm.
"""

import logging
import os
import secrets
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import orjson
from celery import Celery
from kombu import Queue
from kombu.exceptions import OperationalError
from redis import RedisError

from topoglot.errors import InputError
from topoglot_storage.dispatch import Dispatch
from topoglot_storage.errors import Unavailable
from topoglot_storage.records import PLAN, QUEUES, Message, Worker, task_name
from topoglot_tasks.coordinator import Coordinator
from topoglot_tasks.retrying import MayRead
from topoglot_tasks.settings import Settings
from topoglot_tasks.spec import Spec
from topoglot_worker.logs import redact

RUN_TASK = "topoglot.run"
COLLECT_TASK = "topoglot.gc"

_MIN_WINDOW = 4
_ASSUMED_CORES = 8  # A job that is submitted before any worker has started plans for these.
_ASSUMED_MEMORY_BYTES = 4 << 30
_WORKERS_FRESH_S = 1.0
# Celery prefers these variables, which are meant for other programs, to what its app is given.
_FOREIGN_SETTINGS = (
    *("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL", "CELERY_BROKER_WRITE_URL"),
    *("CELERY_RESULT_BACKEND", "CELERY_CONFIG_MODULE", "CELERY_LOADER"),
)

log = logging.getLogger("topoglot.worker")


def celery_app(settings: Settings) -> Celery:
    if urlsplit(settings.broker_url).scheme not in ("redis", "rediss", "redis+socket"):
        raise InputError(
            f"TOPOGLOT_BROKER_URL is {'not a Redis address' if settings.broker_url else 'not set'}",
            fix="set it as in redis://:PASSWORD@HOST:6379/0",
        )
    for name in _FOREIGN_SETTINGS:
        os.environ.pop(name, None)
    app = Celery("topoglot", broker=settings.broker_url, include=["topoglot_worker.child"])
    if urlsplit(settings.broker_url).scheme == "rediss":  # By default, kombu accepts any server.
        app.conf.broker_use_ssl = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True}
    app.conf.update(
        accept_content=["json"],
        task_ignore_result=True,
        task_queues=[Queue(name, routing_key=name) for name in QUEUES],
        task_default_queue=PLAN,
        # Messages are acknowledged early and never prefetched, since leases cover a worker's death.
        worker_disable_prefetch=True,
        worker_pool_start_method="spawn",  # Threads, such as OpenMP's, do not survive a fork.
        worker_proc_alive_timeout=120,
        worker_send_task_events=True,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={"socket_connect_timeout": 5, "socket_timeout": 30},
        task_publish_retry_policy={"max_retries": 1, "interval_start": 0},
    )
    return app


class Dispatcher:
    def __init__(self, coordinator: Coordinator, app: Celery | None = None) -> None:
        self.coordinator = coordinator
        self.app = app or celery_app(coordinator.backend.settings)
        self.table = Dispatch(coordinator.backend.database)
        self._workers: tuple[float, list[Worker]] = (-_WORKERS_FRESH_S, [])
        self._reap_from = 0.0

    def workers(self) -> list[Worker]:
        if time.monotonic() >= self._workers[0] + _WORKERS_FRESH_S:
            self._workers = time.monotonic(), self.table.workers()
        return self._workers[1]

    def submit(
        self, spec: Spec, name: str | None = None, idempotency_key: str | None = None, **more: Any
    ) -> str:
        """Hand a job, whose inputs workers can reach, to the workers; return its id."""
        if any(worker.code != self.coordinator.code for worker in self.workers()):
            log.warning("Some workers run another version of topoglot; see `topoglot doctor`.")
        job_id = self.coordinator.submit(
            spec, name=name, idempotency_key=idempotency_key, **self._size() | more
        )
        self.dispatch(job_id)
        return job_id

    def retry(self, job_id: str, may_read: MayRead | None = None) -> None:
        self.coordinator.restart(job_id, may_read, **self._size())
        self.dispatch(job_id)

    def _size(self) -> dict[str, Any]:
        """What the plan may count on: all the cores, and the memory of any one worker."""
        workers = [worker for worker in self.workers() if "cpu" in worker.queues]
        return {
            "cores": sum(worker.cores for worker in workers) or _ASSUMED_CORES,
            "memory_bytes": min((w.memory_bytes for w in workers), default=_ASSUMED_MEMORY_BYTES),
        }

    def dispatch(self, job_id: str) -> None:
        """Send messages for a job's ready tasks. What fails here is left to `reconcile`."""
        try:
            window = max(_MIN_WINDOW, sum(w.cores for w in self.workers() if w.queues))
            self.send(self.table.enqueue(job_id, window))
        except Unavailable as error:
            log.warning("%s", error.cause)

    def send(self, messages: Sequence[Message]) -> None:
        if not messages:
            return
        with _explained(self.app), self.app.producer_or_acquire() as producer:
            for message in messages:
                self.app.send_task(
                    RUN_TASK,
                    args=(message.id, message.memory_bytes),
                    task_id=f"{message.job_id}-{message.id}-{secrets.token_hex(3)}",
                    queue=message.queue,
                    producer=producer,
                    # The remaining fields are only for a worker's page in Flower to show.
                    shadow=task_name(message.function),
                    argsrepr=f"job {message.job_id}, task {message.id}, queue {message.queue}",
                )

    def reconcile(self) -> None:
        """Recover from dead workers and lost messages. Any number of processes may call it."""
        try:
            if time.monotonic() >= self._reap_from:
                self.coordinator.claims.reap()
            overdue = self.table.overdue()
        except Unavailable:
            # No heartbeat gets through either, so live workers need time to renew their leases.
            self._reap_from = time.monotonic() + self.coordinator.claims.lease_s
            raise
        if overdue and (lost := set(overdue) - waiting_tasks(self.app)):
            self.table.unqueue(lost, lost=True)
        for job_id in self.table.live_jobs():
            self.dispatch(job_id)


def waiting_tasks(app: Celery) -> set[int]:
    """The tasks whose messages are on the broker now. The windows keep them few."""
    with _explained(app), app.connection_for_read() as connection:
        client = connection.ensure_connection(max_retries=0).default_channel.client
        envelopes = [item for queue in QUEUES for item in client.lrange(queue, 0, -1)]
    headers = [orjson.loads(envelope)["headers"] for envelope in envelopes]
    return {int(each["id"].split("-")[1]) for each in headers if each.get("task") == RUN_TASK}


@contextmanager
def _explained(app: Celery) -> Iterator[None]:
    try:
        yield
    except (OperationalError, RedisError, OSError) as error:
        raise Unavailable(
            redact(f"the broker at {app.conf.broker_url} cannot be used: {error}"),
            fix="check TOPOGLOT_BROKER_URL and that Redis is running",
        ) from error
