"""How `build` grows with the crawl: time a word, memory, disk and the longest chain of tasks.

It needs Linux. The crawls are varied copies of `crawl-en`, each compared with the first.
"""

import resource
import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import orjson
import psutil
from sqlalchemy import create_engine, select

from benchmarks import measure
from benchmarks.varied_crawl import write_crawl
from topoglot_storage import schema
from topoglot_storage.records import PLAN

WORKERS = 64
_SAMPLE_S = 0.05


class Watched(NamedTuple):
    """The state of the command's process at many moments."""

    times: np.ndarray
    cpu_seconds: np.ndarray
    resident_bytes: np.ndarray
    capped_bytes: np.ndarray


@dataclass
class Task:
    name: str
    started_at: float
    finished_at: float
    declared_bytes: int
    needs: list[int] = field(default_factory=list)
    cpu_seconds: float = 0.0


def watch(command: list[object], home: Path, cap_bytes: int) -> tuple[Watched, str]:
    """Run a command whose private memory, mapped files included, the kernel holds to a cap."""
    samples = []
    arguments = ["env", f"TOPOGLOT_HOME={home}", *map(str, command)]
    with tempfile.TemporaryFile("w+") as output, subprocess.Popen(arguments, stdout=output) as run:
        resource.prlimit(run.pid, resource.RLIMIT_DATA, (cap_bytes, cap_bytes))
        process = psutil.Process(run.pid)
        while run.poll() is None:
            with suppress(psutil.Error):
                memory = process.memory_info()
                samples.append((time.time(), sum(process.cpu_times()[:4]), memory.rss, memory.data))
            time.sleep(_SAMPLE_S)
        if run.returncode:
            raise SystemExit(f"The build failed. Its store and job database are in {home}.")
        output.seek(0)
        return Watched(*np.transpose(samples)), output.read()


def read_tasks(home: Path) -> dict[int, Task]:
    """Return the tasks of the only job. Each also needs the step of the plan that added it."""
    engine = create_engine(f"sqlite:///{home / 'jobs.sqlite'}")
    tasks: dict[int, Task] = {}
    steps: list[int] = []
    with engine.connect() as connection:
        for row in connection.execute(select(schema.tasks).order_by("id")):
            steps += [row.id] * (
                row.function == PLAN
            )  # A step lists the next one before its tasks.
            name = row.function.rpartition(":")[2]
            tasks[row.id] = Task(name, row.started_at, row.finished_at, row.memory_bytes)
            tasks[row.id].needs += steps[-2:-1]
        for row in connection.execute(select(schema.dependencies)):
            tasks[row.task_id].needs.append(row.needs_id)
    engine.dispose()
    return tasks


def share_cpu_time(tasks: list[Task], watched: Watched) -> None:
    """Divide the process's CPU time among the tasks that ran at each moment.

    A task that borrows an idle core thus counts as long as it would take on one.
    """
    moments = np.unique([(task.started_at, task.finished_at) for task in tasks])
    spans = [slice(*np.searchsorted(moments, (t.started_at, t.finished_at))) for t in tasks]
    used = np.diff(np.interp(moments, watched.times, watched.cpu_seconds))
    running = np.zeros(len(used))
    for span in spans:
        running[span] += 1
    for task, span in zip(tasks, spans, strict=True):
        task.cpu_seconds = float((used[span] / running[span]).sum())


def longest_chain(tasks: dict[int, Task]) -> dict[str, float]:
    """Return the seconds of the longest chain of dependent tasks, by the name of the task."""
    chains: dict[int, dict[str, float]] = {}
    for id_, task in sorted(tasks.items(), key=lambda item: item[1].finished_at):
        before = max((chains[n] for n in task.needs), key=lambda c: sum(c.values()), default={})
        seconds = task.cpu_seconds / (WORKERS if task.name == "train_map" else 1)
        chains[id_] = before | {task.name: before.get(task.name, 0.0) + seconds}
    return max(chains.values(), key=lambda chain: sum(chain.values()))


def print_tasks(tasks: list[Task], chain: dict[str, float], watched: Watched) -> None:
    by_name = defaultdict(list)
    for task in tasks:
        during = slice(*np.searchsorted(watched.times, (task.started_at, task.finished_at)))
        resident = watched.resident_bytes[during].max(initial=0)
        by_name[task.name].append((task.cpu_seconds, task.declared_bytes / 1e6, resident / 1e6))
    rows = [
        (name, len(found), sum(seconds), max(seconds), chain.get(name, 0.0), max(asked), max(held))
        for name, found in by_name.items()
        for seconds, asked, held in [zip(*found, strict=True)]
    ]
    header = "Task", "Count", "CPU s", "Longest", "In the chain", "Declared MB", "Process MB"
    measure.print_table(header, rows)


def disk_bytes(folder: Path) -> int:
    found = (path.stat() for path in folder.rglob("*"))
    return sum({status.st_ino: 512 * status.st_blocks for status in found}.values())


def build(crawl: list[Path], home: Path, cap_bytes: int, options: list[str]) -> dict[str, float]:
    """Build an atlas in a new store, print what its tasks took, and delete the store."""
    memory = f"{cap_bytes * 3 // 4 >> 20}M"  # This is the default on a machine of that size.
    command = [*measure.TOPOGLOT, "build", *crawl, "--name", "web", "--memory", memory, "--json"]
    watched, output = watch([*command, *options], home, cap_bytes)
    summary, tasks = orjson.loads(output), read_tasks(home)
    print({name: summary.get(name) for name in ("documents", "words", "dropped")})
    share_cpu_time(list(tasks.values()), watched)
    chain = longest_chain(tasks)
    print_tasks(list(tasks.values()), chain, watched)
    figures = {
        "Tokens kept, M": summary["words"] / 1e6,
        "Seconds": watched.times[-1] - watched.times[0],
        "CPU seconds": watched.cpu_seconds.max(),
        "Resident GB": watched.resident_bytes.max() / 1e9,
        "Under the cap, GB": watched.capped_bytes.max() / 1e9,
        "Disk GB": disk_bytes(home) / 1e9,  # A running job frees no result, so this is the peak.
        "Longest chain, %": 100 * sum(chain.values()) / sum(t.cpu_seconds for t in tasks.values()),
    }
    shutil.rmtree(home)
    return figures


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--words", type=float, nargs="+", default=[31e6, 1e9], help="at least")
    parser.add_argument("--cap-gb", type=float, default=8.0, help="the limit on memory")
    parser.add_argument("--folder", type=Path, help="where to work; a billion words need 40 GB")
    arguments, options = parser.parse_known_args()  # Other options are passed to `build`.
    folder = Path(tempfile.mkdtemp(prefix="scale-", dir=arguments.folder))
    copies = [max(int(np.ceil(words / 31e6)), 1) for words in arguments.words]
    files = sorted((arguments.data / "crawl-en").iterdir())
    words, seconds = measure.timed(lambda: write_crawl(files, max(copies), folder / "crawl"))
    print(f"The crawl took {seconds:.0f} s and {disk_bytes(folder) / 1e9:.2f} GB.\n", flush=True)
    warm_up = [*measure.TOPOGLOT, "build", files[0], "--name", "small"]  # It compiles kernels.
    measure.run(warm_up, env={"TOPOGLOT_HOME": folder / "small"})
    rows, costs = [], []
    for count in copies:
        crawl = [folder / "crawl" / str(copy) for copy in range(count)]
        figures = build(crawl, folder / "home", int(arguments.cap_gb * 1e9), options)
        costs.append(figures["Seconds"] / figures["Tokens kept, M"])
        rows.append((count * words / 1e6, *figures.values(), costs[-1] / costs[0]))
        measure.print_table(("Words, M", *figures, "Time a token"), rows)
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
