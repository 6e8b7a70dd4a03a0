"""Real topoglot processes on a set of servers. Each has its own home, so they share no disk."""

import os
import sys
from contextlib import ExitStack
from functools import cached_property
from itertools import count

from tests.servers import Process
from topoglot_tasks.backend import Backend
from topoglot_tasks.coordinator import Coordinator
from topoglot_tasks.resolve import Resolver, share
from topoglot_tasks.spec import map_inputs
from topoglot_worker.broker import Dispatcher

COMMAND = [sys.executable, "-m", "tests.tasks.example_cli"]


class Service(Process):
    """A topoglot command that is up once it has logged `ready_text` anew."""

    def __init__(self, command, log, ready_text, **options):
        super().__init__(command, log, **options)
        self.ready_text = ready_text

    def start(self):
        self._told = self.output().count(self.ready_text) if self.log.exists() else 0
        return super().start()

    def is_ready(self):
        return not self.ready_text or self.output().count(self.ready_text) > self._told


def settings_for(redis, postgres=None, s3=None):
    """Environment variables for a new, empty service."""
    redis.client.flushall()
    settings = {"TOPOGLOT_BROKER_URL": redis.url}
    if postgres:
        settings["TOPOGLOT_DATABASE_URL"] = postgres.new_database()
    if s3:
        settings |= s3.environment | {"TOPOGLOT_STORE_URL": s3.new_url()}
    return settings


class Cluster(ExitStack):
    """The service that this process's environment describes."""

    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.backend = self.enter_context(Backend())
        self.jobs = self.backend.jobs
        self._numbers = count()

    @cached_property
    def dispatcher(self):
        dispatcher = Dispatcher(Coordinator(self.backend))
        self.enter_context(dispatcher.app)
        return dispatcher

    def start(self, *arguments, ready_text, through=(), **environment):
        """`through` is a command that runs topoglot somewhere else."""
        name = f"{arguments[0]}-{next(self._numbers)}"
        if "://" in self.backend.settings.store_url:
            environment.setdefault("TOPOGLOT_HOME", self.folder / name)
        environment = os.environ | {key: str(value) for key, value in environment.items()}
        log = self.folder / f"{name}.log"
        command = [*through, *COMMAND, *arguments]
        return self.enter_context(Service(command, log, ready_text, env=environment))

    def worker(self, *arguments, threads=1, **environment):
        arguments = ("worker", "--threads", threads, *arguments)
        return self.start(*arguments, ready_text="The worker is ready", **environment)

    def submit(self, spec_type, name=None, **fields):
        spec = Resolver(self.backend).resolve(spec_type.from_options(fields))
        shared = map_inputs(spec, lambda item, _: [share(self.backend, item)])
        return self.dispatcher.submit(shared, name)

    def ended(self, job_id):
        job = self.jobs.get(job_id)
        return job if job.state != "running" else None
