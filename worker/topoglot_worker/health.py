"""Checks of everything that a job depends on."""

import shutil
import subprocess
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from topoglot.errors import InputError, TopoglotError
from topoglot_storage.dispatch import Dispatch
from topoglot_storage.errors import Damaged, NotFound
from topoglot_storage.records import QUEUES
from topoglot_storage.schedules import Schedules
from topoglot_tasks.backend import Backend
from topoglot_tasks.code import code_digest
from topoglot_tasks.settings import format_size
from topoglot_worker.logs import redact
from topoglot_worker.mpi import launcher

_LOW_DISK_BYTES = 1 << 30
_MPI_PROBE = "from mpi4py import MPI; print(f'[{MPI.COMM_WORLD.allreduce(1)}]')"


@dataclass(frozen=True)
class Check:
    name: str
    status: str  # ok, warning, failed, unused
    detail: str


def chosen_checks(names: Sequence[str]) -> Sequence[str]:
    """The checks to run: those named, or all if none is."""
    if unknown := sorted(set(names) - set(CHECKS)):
        raise InputError(f"there is no check {unknown[0]!r}", fix=f"use {', '.join(CHECKS)}")
    return names or list(CHECKS)


def run_check(name: str, backend: Backend) -> Check:
    try:
        status, detail = CHECKS[name](backend)
    except (TopoglotError, OSError, subprocess.TimeoutExpired) as error:
        status, detail = "failed", str(error)
    return Check(name, status, redact(detail))


def _home(backend: Backend) -> tuple[str, str]:
    backend.make_home()
    free = shutil.disk_usage(backend.settings.home).free
    status = "ok" if free > _LOW_DISK_BYTES else "warning"
    return status, f"{backend.settings.home}, {format_size(free)} free"


def _database(backend: Backend) -> tuple[str, str]:
    backend.jobs.recent(1)
    if backend.settings.broker_url and backend.database.is_sqlite:
        return "warning", f"{backend.database}; workers on other machines need PostgreSQL"
    return "ok", str(backend.database)


def _store(backend: Backend) -> tuple[str, str]:
    backend.store.check()
    return "ok", str(backend.store)


def _models(backend: Backend) -> tuple[str, str]:
    versions, faults, unchecked = backend.names.versions(), [], 0
    sound: set[object] = set()
    for version in versions:
        try:
            manifest = backend.store.verify(version.key, sound)
            unchecked += len(manifest.checksums) < len(manifest.files)
        except (Damaged, NotFound) as error:
            faults.append(f"{version}: {error.cause}")
    if faults:
        fix = "build these again, restore the store from a backup, or `topoglot models remove` them"
        raise TopoglotError("; ".join(faults), fix)
    if not versions:
        return "unused", "none is registered"
    older = f"; {unchecked} have files from before 0.3.0, without checksums" * bool(unchecked)
    return "ok", f"{len(versions)} versions are sound{older}"


def _broker(backend: Backend) -> tuple[str, str]:
    if not backend.settings.broker_url:
        return "unused", "jobs run inside their command"
    from topoglot_worker.broker import celery_app, waiting_tasks

    with celery_app(backend.settings) as app:
        return "ok", f"{backend.settings.broker_url}, {len(waiting_tasks(app))} messages waiting"


def _workers(backend: Backend) -> tuple[str, str]:
    if not backend.settings.broker_url:
        return "unused", "jobs run inside their command"
    workers = Dispatch(backend.database).workers()
    detail = f"{len(workers)} with {sum(worker.cores for worker in workers)} cores"
    if others := [w.name for w in workers if w.code != code_digest()]:
        return "warning", f"{detail}; topoglot or its libraries differ on {', '.join(others)}"
    if unserved := [q for q in QUEUES[1:] if not any(q in worker.queues for worker in workers)]:
        return "warning", f"{detail}; none takes {', '.join(unserved)}"
    return "ok", detail


def _schedules(backend: Backend) -> tuple[str, str]:
    schedules = Schedules(backend.database)
    if troubles := schedules.troubles():
        return "warning", "; ".join(f"{name}: {trouble}" for name, trouble in troubles.items())
    count = len(schedules.all())
    return ("ok", f"{count} in order") if count else ("unused", "there are none")


def _mpi(backend: Backend) -> tuple[str, str]:
    command = launcher(2)
    done = subprocess.run(
        [*command, sys.executable, "-m", "mpi4py", "-c", _MPI_PROBE],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=60,
    )
    if done.stdout.count("[2]") == 2:
        return "ok", f"two ranks met under {' '.join(command)}"
    reason = " ".join(done.stderr.split())[-300:] or "each formed a world of its own"
    raise TopoglotError(f"two ranks did not meet: {reason}", fix="check TOPOGLOT_MPI_LAUNCHER")


CHECKS: dict[str, Callable[[Backend], tuple[str, str]]] = {
    "home": _home,
    "database": _database,
    "store": _store,
    "models": _models,
    "broker": _broker,
    "workers": _workers,
    "schedules": _schedules,
    "mpi": _mpi,
}
