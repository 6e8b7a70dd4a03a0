"""One MPI rank of a task; `topoglot_worker.mpi` starts it."""

import logging
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import orjson

from topoglot import runtime
from topoglot.errors import InputError
from topoglot_storage.records import Claim
from topoglot_tasks.backend import Backend
from topoglot_tasks.execution import execute
from topoglot_tasks.failures import explain, to_record
from topoglot_tasks.settings import Settings
from topoglot_worker.mpi import PREFIX


def main() -> None:
    from mpi4py import MPI

    comm = MPI.COMM_WORLD
    request = _receive(comm)
    claim = Claim(**request["claim"])
    settings = replace(Settings.from_environment(), store_url=request["store_url"])
    first = comm.rank == 0
    if first:
        threading.Thread(target=_die_with_launcher, daemon=True).start()
        logging.getLogger("topoglot").setLevel(logging.INFO)
        logging.getLogger("topoglot").addHandler(_Forward())
    try:
        if comm.size != claim.ranks:
            raise InputError(
                f"{claim.ranks} MPI ranks were asked for, but they formed a world of {comm.size}",
                fix="set TOPOGLOT_MPI_LAUNCHER to the launcher of mpi4py's MPI library; "
                "under Slurm: srun --mpi=pmi2 -n {ranks}",
            )
        with (
            _home_on_this_node(request) as home,
            Backend(replace(settings, home=home)) as backend,
            runtime.use(
                threads=min(request["threads"], runtime.allowed_cpus()),
                memory_bytes=request["memory_bytes"],
                on_progress=(lambda done: _reply(progress=float(done))) if first else None,
            ),
        ):
            execute(backend, claim, comm)
    except Exception as error:
        _reply(error=to_record(explain(error, Path(request["home"]))))
        sys.exit(1)  # `python -m mpi4py` then aborts the other ranks.


@contextmanager
def _home_on_this_node(request: dict[str, Any]) -> Iterator[Path]:
    """The worker's home if this node has it, or else a folder that lasts as long as this rank."""
    if Path(request["workspace"]).is_dir():
        yield Path(request["home"])
        return
    folder = tempfile.mkdtemp(prefix="topoglot-rank-")
    # Launchers end ranks with SIGKILL. This shell outlives the rank, whose end closes its input.
    with subprocess.Popen(
        ["sh", "-c", 'trap "" TERM INT HUP; read -r _; rm -rf -- "$0"', folder],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    ):
        yield Path(folder)


def _receive(comm: Any) -> dict[str, Any]:
    data = bytearray(sys.stdin.buffer.readline() if comm.rank == 0 else b"")
    length = bytearray(len(data).to_bytes(8))
    comm.Bcast(length)
    data = data.ljust(int.from_bytes(length))
    comm.Bcast(data)
    return orjson.loads(data)


def _die_with_launcher() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def _reply(**fields: Any) -> None:
    os.write(sys.stdout.fileno(), PREFIX + orjson.dumps(fields) + b"\n")


class _Forward(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _reply(log=record.getMessage(), level=record.levelno)


if __name__ == "__main__":
    main()
