"""What every benchmark shares: running a command for its time and memory, and printing a table."""

import argparse
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TypeVar

from topoglot.runtime import allowed_cpus

T = TypeVar("T")

TOPOGLOT = [sys.executable, "-m", "topoglot_api"]

# An installed package has bytecode. Without it, every command would compile all that it imports.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)

# Linux starts a child's peak memory at its parent's size, so a small process launches the command.
_LAUNCHER = """
import os, sys, time
start = time.perf_counter()
_, status, used = os.wait4(os.posix_spawnp(sys.argv[2], sys.argv[2:], os.environ), 0)
with open(sys.argv[1], "w") as report:
    print(time.perf_counter() - start, used.ru_utime + used.ru_stime, used.ru_maxrss, file=report)
sys.exit(os.waitstatus_to_exitcode(status))
"""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float


class Run(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float  # resident, of the largest process; mapped files count
    stdout: str
    stderr: str


def run(
    command: Sequence[object],
    *,
    stdin: Path | None = None,
    stdout: Path | None = None,
    env: Mapping[str, object] | None = None,
    cwd: Path | None = None,
) -> Run:
    """Run a whole command. Its output goes to the file `stdout` if one is given."""
    with tempfile.TemporaryDirectory() as folder:
        report, output = Path(folder, "report"), stdout or Path(folder, "stdout")
        with Path(stdin or os.devnull).open("rb") as source, output.open("wb") as sink:
            done = subprocess.run(
                [sys.executable, "-S", "-c", _LAUNCHER, report, *map(str, command)],
                stdin=source,
                stdout=sink,
                stderr=subprocess.PIPE,
                env=os.environ | {name: str(value) for name, value in (env or {}).items()},
                cwd=cwd,
            )
        stderr = done.stderr.decode(errors="replace")
        if done.returncode:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{stderr[-2000:]}")
        seconds, cpu_seconds, peak = map(float, report.read_text().split())
        peak_mb = peak / (1 << 20 if sys.platform == "darwin" else 1 << 10)
        return Run(seconds, cpu_seconds, peak_mb, "" if stdout else output.read_text(), stderr)


def timed(function: Callable[[], T], repeats: int = 1) -> tuple[T, float]:
    """The result of a call in this process, and its best time in seconds."""
    best = float("inf")
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - start)
    return result, best


def cost_of(pid: int, work: Callable[[], object]) -> Cost:
    """What `work` costs the running process `pid`. It needs Linux, which can reset a peak."""

    def cpu_seconds() -> float:
        fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
        return sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")

    Path(f"/proc/{pid}/clear_refs").write_text("5")
    before, (_, seconds) = cpu_seconds(), timed(work)
    peak = Path(f"/proc/{pid}/status").read_text().partition("VmHWM:")[2].split()[0]
    return Cost(seconds, cpu_seconds() - before, int(peak) / 1024)


def parser(description: str | None) -> argparse.ArgumentParser:
    """A parser with the `--data` option."""
    arguments = argparse.ArgumentParser(description=description)
    default = os.environ.get("TOPOGLOT_DATA", "../shared/data")
    arguments.add_argument("--data", type=Path, default=default, help="the folder of corpora")
    return arguments


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    """Print Markdown, followed by the hardware."""

    def cell(value: object) -> str:
        if isinstance(value, float):
            return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.{2 if value >= 1 else 3}f}"
        return str(value)

    for row in (header, ["---"] * len(header), *rows):
        print("|", " | ".join(map(cell, row)), "|")
    print(f"\n{allowed_cpus()} cores, {platform.machine()}, Python {platform.python_version()}\n")
