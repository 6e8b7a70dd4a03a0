"""A seeded run of faults against a real service. The tests run it short, a benchmark long."""

import errno
import os
import random
import signal
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from itertools import count
from unittest import mock

import psutil

from tests.servers import free_port
from tests.tasks.chunks import DISK_FULL, ChunksSpec
from tests.waiting import wait_until
from topoglot.folders import files_under
from topoglot_api.command import Run
from topoglot_api.commands.demo import EXAMPLE
from topoglot_storage.errors import Unavailable
from topoglot_storage.records import Message
from topoglot_tasks.build.spec import BuildSpec
from topoglot_tasks.curation.spec import CleanSpec, LabelSpec, SampleSpec

# What a job that runs out of attempts may give as its cause.
TRUE_CAUSES = ("died or stopped answering", "no space is left", "MPI ranks ended", "S3 failed")
_JOBS_AT_ONCE = 2


@dataclass
class Report:
    faults: Counter = field(default_factory=Counter)
    identical: int = 0
    failures: list = field(default_factory=list)  # Their jobs were then retried.
    repeated_tasks: int = 0
    artifacts_checked: int = 0


def chunk_jobs(number):
    return ChunksSpec, {"seed": number}


def run_embedded(folder, spec_type, fields):
    """The path of a job's result when it is run without servers, in a home under `folder`."""
    environment = {k: v for k, v in os.environ.items() if not k.startswith("TOPOGLOT_")}
    environment["TOPOGLOT_HOME"] = str(folder / "clean")
    with mock.patch.dict(os.environ, environment, clear=True), ExitStack() as resources:
        return Run(resources).job(spec_type, **fields).path


def mixed_jobs(folder):
    """A workload whose every other job is a `build` on two ranks, `clean`, `label` or `sample`."""
    example = EXAMPLE / "crawl.jsonl"
    atlas = run_embedded(folder, BuildSpec, {"crawl": [example]})
    labelled = run_embedded(folder, LabelSpec, {"atlas": atlas, "docs": [example]})

    def workload(number):
        if number % 2:
            return chunk_jobs(number)
        lines = example.read_bytes().splitlines(keepends=True)
        crawl = folder / f"crawl-{number}.jsonl"  # Each job has its own, so that none is reused.
        crawl.write_bytes(b"".join(random.Random(number).sample(lines, len(lines))))
        return [
            (BuildSpec, {"crawl": [crawl], "ranks": 2}),
            (CleanSpec, {"crawl": [crawl]}),
            (LabelSpec, {"atlas": atlas, "docs": [crawl]}),
            (SampleSpec, {"labelled": [labelled], "words": 2000, "seed": number}),
        ][number // 2 % 4]

    return workload


def read_all(folder):
    return {name: (folder / name).read_bytes() for name in files_under(folder)}


class FaultRun:
    """`workload(number)` gives each job's spec type and fields. `small_disk` is a file system
    that may be filled; without one, a full disk is a task's writes going to /dev/full."""

    def __init__(self, cluster, redis, postgres, s3, *, seed, workload=chunk_jobs, small_disk=None):
        self.cluster, self.redis, self.postgres, self.s3 = cluster, redis, postgres, s3
        self.order = random.Random(seed)  # Apart, since timing decides how often `random` is used.
        self.random = random.Random(seed)
        self.workload = workload
        self.small_disk = small_disk
        self.report = Report()
        self.flag = cluster.folder / "disk-full"
        homes = [(small_disk or cluster.folder) / f"home-{number}" for number in range(2)]
        self.workers = [cluster.worker(TOPOGLOT_HOME=h, **{DISK_FULL: self.flag}) for h in homes]
        upkeep = ("--gc-every", "5s", "--older-than", "1h")
        self.beat = cluster.start("beat", *upkeep, ready_text="Beat is ready")
        self.api = cluster.start("serve", "--port", free_port(), ready_text="http://")
        self.jobs = {}
        self._numbers = count()
        self._running = set()
        self._checked = set()

    def run(self, faults):
        kinds = [name for name in dir(self) if name.startswith("fault_")]
        deck = []
        while self.report.faults.total() < faults:
            deck = deck or self.order.sample(kinds, len(kinds))
            self._await(self._busy_tasks)
            time.sleep(self.random.uniform(0, 1))
            getattr(self, kind := deck.pop())()
            self.report.faults[kind.removeprefix("fault_")] += 1
            self._patiently(self._check_artifacts)
        for job_id in self.jobs:
            self._check_job(job_id)
        self._check_artifacts()
        return self.report

    def fault_kill_child(self):
        self._await(lambda: self._kill_one("spawn_main"))

    def fault_kill_rank(self):
        self._await(lambda: self._kill_one("topoglot_worker.rank"))

    def fault_kill_worker(self):
        worker = self.random.choice(self.workers)
        worker.process.kill()  # The main process alone: its children must follow by themselves.
        _restart(worker)

    def fault_kill_api(self):
        _restart(self.api)

    def fault_kill_beat(self):
        _restart(self.beat)

    def fault_freeze_worker(self):
        worker = self.random.choice(self.workers)
        worker.signal_all(signal.SIGSTOP)
        time.sleep(self.cluster.backend.settings.lease_s + 2)
        worker.signal_all(signal.SIGCONT)

    def fault_flush_redis(self):
        self.redis.client.flushall()

    def fault_restart_redis(self):
        _restart(self.redis)

    def fault_restart_postgres(self):
        _restart(self.postgres)

    def fault_restart_s3(self):
        _restart(self.s3)

    def fault_duplicate_messages(self):
        tasks = self._patiently(lambda: [(j, t) for j in self.jobs for t in self._tasks(j)][-12:])
        messages = [Message(task.id, job, "copy", task.queue, 0) for job, task in tasks]
        self._patiently(lambda: self.cluster.dispatcher.send(messages * 2))

    def fault_fill_disk(self):
        filler = self.small_disk / "filler" if self.small_disk else self.flag
        with filler.open("wb", buffering=0) as file:
            try:
                while self.small_disk:
                    file.write(bytes(1 << 20))
            except OSError as error:
                assert error.errno == errno.ENOSPC
        time.sleep(2)
        filler.unlink()

    def _kill_one(self, marker):
        family = [member for worker in self.workers for member in worker.family()]
        for member in self.random.sample(family, len(family)):
            with suppress(psutil.NoSuchProcess):
                command = member.cmdline()
                if command and "python" in command[0] and marker in " ".join(command):
                    member.kill()
                    return True
        return False

    def _await(self, condition):
        """Keep jobs running until `condition` holds."""

        def step():
            time.sleep(0.1)
            self._running = {job for job in self._running if not self.cluster.ended(job)}
            while len(self._running) < _JOBS_AT_ONCE:
                spec_type, fields = self.workload(next(self._numbers))
                job_id = self.cluster.submit(spec_type, **fields)
                self.jobs[job_id] = spec_type, fields
                self._running.add(job_id)
            return condition()

        wait_until(lambda: self._patiently(step), 300, self._logs)

    def _patiently(self, action):
        for _ in range(120):
            with suppress(Unavailable):
                return action()
            time.sleep(0.5)
        return action()

    def _tasks(self, job_id):
        return self.cluster.jobs.tasks(job_id)

    def _busy_tasks(self):
        return [t for job in self._running for t in self._tasks(job) if t.state == "running"]

    def _check_artifacts(self):
        """Whatever has a manifest has all of its files, and they match their checksums."""
        store = self.cluster.backend.store
        for key in store.listing().keys() - self._checked:
            if store.manifest(key):
                store.verify(key)
                self._checked.add(key)
        self.report.artifacts_checked = len(self._checked)

    def _check_job(self, job_id):
        def ended():
            return self._patiently(lambda: self.cluster.ended(job_id))

        job = wait_until(ended, 300, self._logs)
        self.report.repeated_tasks += sum(task.attempt > 1 for task in self._tasks(job_id))
        if job.error:
            assert any(cause in job.error["cause"] for cause in TRUE_CAUSES), job.error
            self.report.failures.append(job.error["cause"])
            self.cluster.dispatcher.retry(job_id)
            job = wait_until(ended, 300, self._logs)
        assert job.result, job.error
        with self.cluster.backend.store.open(job.result["key"]) as folder:
            assert read_all(folder) == self._clean_run(*self.jobs[job_id]), job_id
        self.report.identical += 1

    def _clean_run(self, spec_type, fields):
        quick = {"ranks": 1, "pause_s": 0}
        quick = {name: value for name, value in quick.items() if name in spec_type.model_fields}
        return read_all(run_embedded(self.cluster.folder, spec_type, fields | quick))

    def _logs(self):
        return "\n\n".join(worker.output()[-3000:] for worker in self.workers)


def _restart(process):
    process.kill()
    process.start()
