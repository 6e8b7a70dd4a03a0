"""The long fault run, and how soon a dead worker's task restarts and a cancelled job stops."""

import argparse
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

from benchmarks import measure
from tests import servers
from tests.cluster import Cluster, settings_for
from tests.faults import FaultRun, mixed_jobs
from tests.tasks.example import WordsSpec
from tests.waiting import is_alive, wait_until
from topoglot_api.commands.demo import EXAMPLE


def reactions(cluster: Cluster) -> list[tuple[str, str]]:
    gate, log = cluster.folder / "gate", cluster.folder / "gate.log"
    gate.touch()
    log.touch()

    def ranks(count: int) -> list[int]:
        wait_until(lambda: len(log.read_text().split()) >= count)
        return [int(pid) for pid in log.read_text().split()[-2:]]

    first = cluster.worker()
    job = cluster.submit(WordsSpec, texts=[EXAMPLE / "train.en"], ranks=2, gate=str(gate))
    ranks(2)
    second = cluster.worker()
    start = time.monotonic()
    first.kill()
    pids = ranks(4)
    restarted = time.monotonic()
    cluster.jobs.cancel(job)
    wait_until(lambda: not any(map(is_alive, pids)))
    stopped = time.monotonic()
    second.kill()
    return [
        ("From kill -9 of a worker until its MPI task runs again", f"{restarted - start:.1f} s"),
        ("From cancelling until the job's ranks are gone", f"{stopped - restarted:.1f} s"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--lease", default="3", help="seconds, for the fault run only")
    parser.add_argument("--small-disk", type=Path, help="a small file system that may be filled")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kinds = (servers.Redis, servers.Postgres, servers.Seaweed)
        started = [stack.enter_context(kind()) for kind in kinds]
        settings = settings_for(*started) | {"TOPOGLOT_HOME": str(folder / "home")}
        stack.enter_context(mock.patch.dict(os.environ, settings))
        cluster = stack.enter_context(Cluster(folder))
        rows = reactions(cluster)
        os.environ["TOPOGLOT_LEASE_SECONDS"] = arguments.lease
        cluster = stack.enter_context(Cluster(Path(tempfile.mkdtemp(dir=folder))))
        workload = mixed_jobs(folder)
        options = {"seed": arguments.seed, "workload": workload, "small_disk": arguments.small_disk}
        report = FaultRun(cluster, *started, **options).run(arguments.faults)
    rows += [
        ("Faults", ", ".join(f"{kind} {n}" for kind, n in sorted(report.faults.items()))),
        ("Jobs identical to a clean run", str(report.identical)),
        ("Of those, failed first and were retried", "; ".join(report.failures) or "0"),
        ("Tasks that needed another attempt", str(report.repeated_tasks)),
        ("Artifacts read back, all whole", str(report.artifacts_checked)),
    ]
    measure.print_table(("", "Result"), rows)


if __name__ == "__main__":
    main()
