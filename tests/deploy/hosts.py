"""Builds an atlas on two hosts that share only a network. `test_hosts` runs it in a namespace.

This process and the servers are on a bridge. Each host is a network namespace joined to the bridge,
with a file system of its own over the temporary folder. No route leads anywhere else.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from tests import servers
from tests.cluster import Cluster, settings_for
from tests.faults import read_all
from tests.waiting import wait_until
from topoglot_api.command import Run
from topoglot_api.commands.demo import EXAMPLE
from topoglot_tasks.build.spec import BuildSpec

BRIDGE = "10.213.0.1"
LEASE_S = 4


def ip(*arguments, through=()):
    subprocess.run([*through, servers.program("ip"), *map(str, arguments)], check=True)


class Host:
    def __init__(self, stack, number, private):
        self.address, self.link = f"10.213.0.{number}", f"host{number}"
        script = 'mount -t tmpfs tmpfs "$0" && echo && read -r _'
        holder = subprocess.Popen(
            ["unshare", "--net", "--mount", "sh", "-c", script, private],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        stack.enter_context(holder).stdout.readline()
        self.enter = ["nsenter", f"--target={holder.pid}", "--net", "--mount", "--wd"]
        self.files = Path(f"/proc/{holder.pid}/root{private}")
        ip("link", "add", self.link, "type", "veth", "peer", "name", "eth0", "netns", holder.pid)
        ip("link", "set", self.link, "master", "bridge", "up")
        ip("address", "add", f"{self.address}/24", "dev", "eth0", through=self.enter)
        for link in ("lo", "eth0"):
            ip("link", "set", link, "up", through=self.enter)


def launcher_for(hosts, script):
    """MPICH starts one rank on each host, through a stand-in for rsh."""
    cases = "".join(f'{h.address}) exec {" ".join(h.enter)} sh -c "$*" ;;\n' for h in hosts)
    script.write_text(f"#!/bin/sh\nhost=$1\nshift\ncase $host in\n{cases}esac\n")
    script.chmod(0o755)
    mpiexec = Path(sysconfig.get_path("scripts"), "mpiexec")
    places = f"-localhost {hosts[0].address} -hosts {','.join(host.address for host in hosts)}"
    return f"{mpiexec} -launcher rsh -launcher-exec {script} {places} -n {{ranks}}"


def main(folder):
    with ExitStack() as stack:
        ip("link", "add", "name", "bridge", "type", "bridge")
        ip("address", "add", f"{BRIDGE}/24", "dev", "bridge")
        for link in ("lo", "bridge"):
            ip("link", "set", "dev", link, "up")
        private = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        first, second = hosts = [Host(stack, number, private) for number in (2, 3)]
        kinds = (servers.Redis, servers.Postgres, servers.Seaweed)
        started = [stack.enter_context(kind(BRIDGE)) for kind in kinds]

        crawl = shutil.copy(EXAMPLE / "crawl.jsonl", private)  # The hosts cannot see it.
        os.environ["TOPOGLOT_HOME"] = str(private / "home")
        with ExitStack() as resources:
            builds = [Run(resources).job(BuildSpec, crawl=[crawl], seed=seed) for seed in (1, 2)]
            embedded = [read_all(build.path) for build in builds]

        os.environ |= settings_for(*started) | {"TOPOGLOT_LEASE_SECONDS": str(LEASE_S)}
        cluster = stack.enter_context(Cluster(folder))
        local = {"TOPOGLOT_HOME": private / "home", "TMPDIR": private}
        mpi = {"TOPOGLOT_MPI_LAUNCHER": launcher_for(hosts, folder / "rsh")}
        workers = [
            cluster.worker("--queues", "cpu,mpi", through=first.enter, **local, **mpi),
            cluster.worker("--queues", "cpu", through=second.enter, **local),
        ]

        def logs():
            return "\n".join(worker.output()[-3000:] for worker in workers)

        def map_task(job_id):
            return next((t for t in cluster.jobs.tasks(job_id) if t.queue == "mpi"), None)

        def remote_ranks():
            return list(second.files.glob("topoglot-rank-*"))

        for seed, expected in enumerate(embedded, 1):
            job_id = cluster.submit(BuildSpec, crawl=[crawl], seed=seed, ranks=2)
            wait_until(remote_ranks, 90, logs)
            if cut := seed == 2:
                ip("link", "set", first.link, "down")
                wait_until(lambda job_id=job_id: map_task(job_id).state != "running", 60, logs)
                time.sleep(1)
                ip("link", "set", first.link, "up")
            job = wait_until(lambda job_id=job_id: cluster.ended(job_id), 120, logs)
            assert job.result, job.error
            with cluster.backend.store.open(job.result["key"]) as atlas:
                assert read_all(atlas) == expected
            assert map_task(job_id).attempt > cut
            wait_until(lambda: not remote_ranks(), 30, logs)
        assert all(" is done" in worker.output() for worker in workers)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
