"""Launching one task on several MPI ranks.

The launcher writes the claim to rank 0's standard input and keeps that open: when this process
dies, however it dies, the input ends and the ranks go too. Ranks answer in lines of JSON.
"""

import logging
import os
import shlex
import shutil
import signal
import subprocess
import sys
import sysconfig
import threading
from collections import deque
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import asdict
from typing import Any

import orjson

from topoglot import runtime
from topoglot.errors import InputError, TopoglotError
from topoglot_storage.artifacts import Manifest
from topoglot_storage.records import Claim
from topoglot_tasks.backend import Backend
from topoglot_tasks.failures import from_record
from topoglot_tasks.settings import variable

PREFIX = b"topoglot:"  # A rank starts each line that is meant for the launcher with this.


def launcher(ranks: int) -> list[str]:
    """The command that starts `ranks` copies of whatever follows it."""
    if template := variable("MPI_LAUNCHER"):
        return shlex.split(template.replace("{ranks}", str(ranks)))
    if mpiexec := shutil.which("mpiexec", path=sysconfig.get_path("scripts")):
        # This is the mpich wheel's launcher. Without these options, it hangs inside a Slurm step.
        return [mpiexec, "-launcher", "fork", "-hosts", "127.0.0.1", "-n", str(ranks)]
    if mpiexec := shutil.which("mpiexec"):
        return [mpiexec, "-n", str(ranks)]
    raise InputError(
        "--ranks needs MPI, but mpiexec was not found",
        fix="install the mpich package, or set TOPOGLOT_MPI_LAUNCHER",
    )


def launch(backend: Backend, claim: Claim) -> Manifest:
    """Run the claimed task on `claim.ranks` ranks, which share this runner's cores and memory.

    A scheduler grants each rank a fixed share, which does not grow when fewer ranks are started.
    """
    current = runtime.current()
    shares = backend.settings.mpi_ranks or claim.ranks
    request = {
        "claim": asdict(claim),
        "home": str(backend.settings.home),
        "workspace": str(backend.store.workspace.path),
        "store_url": backend.settings.store_url,
        "threads": max(1, current.budget.size // shares),
        "memory_bytes": current.memory_bytes // shares,
    }
    with ExitStack() as stack:
        for _ in range(current.budget.size - 1):
            if current.budget.slots.acquire(blocking=False):
                stack.callback(current.budget.slots.release)
        process = subprocess.Popen(
            [*launcher(claim.ranks), sys.executable, "-m", "mpi4py", "-m", "topoglot_worker.rank"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        stack.enter_context(process)
        stack.callback(_end, process)
        assert process.stdin is not None and process.stdout is not None
        replies = _Replies(process.stdout, current)
        replies.start()
        with suppress(BrokenPipeError):
            process.stdin.write(orjson.dumps(request) + b"\n")
            process.stdin.flush()
        while replies.is_alive():
            runtime.checkpoint()
            replies.join(0.1)
        status = process.wait()
    if replies.error:
        raise from_record(replies.error)
    if manifest := backend.store.manifest(claim.key or ""):
        return manifest
    raise TopoglotError(
        f"the MPI ranks ended with status {status} and no result: {' | '.join(replies.other)}",
        fix="check MPI with `topoglot doctor`",
    )


def _end(process: "subprocess.Popen[bytes]") -> None:
    for number in (signal.SIGTERM, signal.SIGKILL):
        if process.poll() is None:
            os.killpg(process.pid, number)
            with suppress(subprocess.TimeoutExpired):
                process.wait(1)


class _Replies(threading.Thread):
    def __init__(self, lines: Iterable[bytes], current: runtime.Runtime) -> None:
        super().__init__(daemon=True)
        self.lines = lines
        self.on_progress = current.on_progress
        self.error: dict[str, Any] | None = None
        self.other: deque[str] = deque(maxlen=8)

    def run(self) -> None:
        with suppress(ValueError):  # The pipe is closed under a cancelled task.
            for line in self.lines:
                try:
                    self._handle(orjson.loads(line.partition(PREFIX)[2]))
                except orjson.JSONDecodeError:
                    if text := line.strip(b"=\n ").decode(errors="replace"):
                        self.other.append(text)

    def _handle(self, reply: dict[str, Any]) -> None:
        if "progress" in reply and self.on_progress:
            self.on_progress(reply["progress"])
        if "log" in reply:
            logging.getLogger("topoglot").log(reply["level"], "%s", reply["log"])
        self.error = self.error or reply.get("error")
