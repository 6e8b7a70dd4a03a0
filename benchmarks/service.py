"""What running on workers costs: tasks a second, connections, and `build` against embedded.

It starts its own Redis, PostgreSQL and SeaweedFS, which share the machine with the workers.
"""

import os
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest import mock

import orjson
from sqlalchemy import text

from benchmarks import measure
from benchmarks.workloads import TinyTasksSpec
from tests import servers
from tests.cluster import Cluster, settings_for
from topoglot_api.command import Run
from topoglot_api.commands.demo import EXAMPLE
from topoglot_storage.records import PLAN

Processes = dict[str, list[servers.Process]]


@contextmanager
def service(folder: Path, s3: bool) -> Iterator[tuple[Cluster, Processes]]:
    """Two one-core workers. With `s3` they share no disk."""
    with ExitStack() as stack:
        kinds = [servers.Redis, servers.Postgres, *[servers.Seaweed] * s3]
        started = [stack.enter_context(kind()) for kind in kinds]
        home = {"TOPOGLOT_HOME": tempfile.mkdtemp(dir=folder)}
        stack.enter_context(mock.patch.dict(os.environ, settings_for(*started) | home))
        cluster = stack.enter_context(Cluster(Path(home["TOPOGLOT_HOME"])))
        if s3:
            started[-1].warm_up()
        processes: Processes = {type(server).__name__: [server] for server in started}
        yield cluster, processes | {"Workers": [cluster.worker(), cluster.worker()]}


def cpu_seconds(processes: Processes) -> dict[str, float]:
    return {
        name: sum(sum(member.cpu_times()[:4]) for each in group for member in each.family())
        for name, group in processes.items()
    }


def throughput(folder: Path, count: int, setups: list[str]) -> None:
    rows = []
    for setup in setups:
        with ExitStack() as stack:
            processes: Processes = {}
            if setup == "embedded":
                stack.enter_context(mock.patch.dict(os.environ, TOPOGLOT_HOME=str(folder / "e")))
            else:
                _, processes = stack.enter_context(service(folder, setup == "s3"))
            before, start = cpu_seconds(processes), time.perf_counter()
            done = Run(stack).job(TinyTasksSpec, count=count)
            seconds = time.perf_counter() - start
            assert done.summary["sum"] == sum(range(count))
            used = cpu_seconds(processes)
        costs = ", ".join(
            f"{name} {1e3 * (used[name] - before[name]) / count:.2f}" for name in used
        )
        rows.append((setup, seconds, count / seconds, costs))
    measure.print_table((f"{count:,} tasks", "Seconds", "Tasks/s", "CPU ms a task"), rows)


def build(folder: Path, crawl: list[Path], setups: list[str]) -> None:
    command = [*measure.TOPOGLOT, "build", *crawl, "--name", "web"]
    warm_up = [*measure.TOPOGLOT, "build", EXAMPLE / "crawl.jsonl", "--name", "small"]
    rows, times = [], {}
    for setup in setups:
        if setup == "embedded":
            measure.run(warm_up, env={"TOPOGLOT_HOME": folder / "e"})
            times[setup] = measure.run(command, env={"TOPOGLOT_HOME": folder / "e"}).seconds
            rows.append((setup, times[setup], 1.0, ""))
            continue
        with service(folder, setup == "s3") as (cluster, processes):
            measure.run(warm_up)
            before = cpu_seconds(processes)
            seconds = measure.run(command).seconds
            used = ", ".join(f"{n} {s - before[n]:.0f}" for n, s in cpu_seconds(processes).items())
            rows.append((setup, seconds, seconds / times.get("embedded", float("nan")), used))
            print_task_sizes(cluster)
    measure.print_table(("build", "Seconds", "Against embedded", "CPU seconds"), rows)


def connections(folder: Path, workers: int) -> None:
    """Run tiny tasks on workers of four processes each, and count their connections."""
    query = text("SELECT count(*) FROM pg_stat_activity WHERE application_name = 'worker'")
    with servers.Redis() as redis, servers.Postgres() as postgres, ExitStack() as stack:
        settings = settings_for(redis, postgres) | {"TOPOGLOT_HOME": str(folder / "home")}
        stack.enter_context(mock.patch.dict(os.environ, settings))
        cluster = stack.enter_context(Cluster(folder))
        started = [cluster.worker(threads=4, PGAPPNAME="worker") for _ in range(workers)]
        job_id, most = cluster.submit(TinyTasksSpec, count=40 * workers), 0
        while not (job := cluster.ended(job_id)):
            with cluster.backend.database.read() as connection:
                most = max(most, connection.scalar(query))
                allowed = connection.scalar(text("SHOW max_connections"))
            time.sleep(0.1)
        assert job.result, job.error
        lines = [line for worker in started for line in worker.output().splitlines()]
        busy = {orjson.loads(line)["pid"] for line in lines if " is done" in line}
        repeated = sum(task.attempt > 1 for task in cluster.jobs.tasks(job_id))
    header = (
        "Workers",
        "Processes that ran tasks",
        "Most connections",
        "Allowed",
        "Tasks repeated",
    )
    measure.print_table(header, [(workers, len(busy), most, allowed, repeated)])


def print_task_sizes(cluster: Cluster) -> None:
    by_name = defaultdict(list)
    for task in cluster.jobs.tasks(cluster.jobs.recent(1)[0].id):
        manifest = None if task.name == PLAN else cluster.backend.store.manifest(task.key)
        size_mb = manifest.own_bytes / 2**20 if manifest else 0.0
        by_name[task.name].append((task.finished_at - task.started_at, size_mb))
    rows = [
        (name, len(found), sum(seconds), max(seconds), sum(sizes))
        for name, found in by_name.items()
        for seconds, sizes in [zip(*found, strict=True)]
    ]
    measure.print_table(("Task", "Count", "Seconds", "Longest", "MB written"), rows)


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("what", choices=["throughput", "build", "connections"])
    parser.add_argument("--workers", type=int, default=25, help="each needs about 0.5 GB")
    parser.add_argument("--tasks", type=int, default=20_000)
    parser.add_argument("--files", type=int, help="build from only so many files of the crawl")
    setups = ["embedded", "folder", "s3"]
    parser.add_argument("--setups", nargs="+", choices=setups, default=setups)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if arguments.what == "throughput":
            throughput(Path(folder), arguments.tasks, arguments.setups)
        elif arguments.what == "connections":
            connections(Path(folder), arguments.workers)
        else:
            crawl = sorted((arguments.data / "crawl-en").iterdir())[: arguments.files]
            build(Path(folder), crawl, arguments.setups)


if __name__ == "__main__":
    main()
