"""Real Redis, PostgreSQL and SeaweedFS on loopback, for tests and benchmarks.

Programs are looked for on PATH and in TOPOGLOT_SERVERS (default /opt/topoglot-servers/bin).
"""

import json
import os
import secrets
import shutil
import signal
import socket
import subprocess
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil
import psycopg
import redis

from tests.waiting import is_alive, wait_until
from topoglot_storage.bucket import Bucket

_given_ports = set()


class NotInstalled(Exception):
    pass


def program(name):
    folder = os.environ.get("TOPOGLOT_SERVERS", "/opt/topoglot-servers/bin")
    if path := shutil.which(name, path=os.pathsep.join([folder, os.environ["PATH"], "/usr/sbin"])):
        return path
    raise NotInstalled(f"needs {name}; .ci/run shows how to install it")


def free_port():
    """One below the range that outgoing connections use, so that it stays free over a restart."""
    while True:
        port = 10_000 + secrets.randbelow(22_000)
        with socket.socket() as probe, suppress(OSError):
            probe.bind(("127.0.0.1", port))
            if port not in _given_ports:
                _given_ports.add(port)
                return port


class Process:
    """A command that can be started, killed with all its descendants, and started again."""

    def __init__(self, command, log, **options):
        self.command, self.log, self.options = [*map(str, command)], Path(log), options
        self.process = None

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def start(self):
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.options
            )
        wait_until(self._is_up, what=self.output)
        return self

    def output(self):
        return self.log.read_text(errors="replace")

    def family(self):
        with suppress(psutil.NoSuchProcess):
            if self.process and self.process.poll() is None:
                root = psutil.Process(self.process.pid)
                return [root, *root.children(recursive=True)]
        return []

    def signal_all(self, number):
        family = self.family()
        for member in family:
            with suppress(psutil.NoSuchProcess):
                member.send_signal(number)
        return family

    def kill(self):
        family = self.signal_all(signal.SIGKILL)
        if self.process:
            self.process.wait()
        wait_until(lambda: not any(is_alive(member.pid) for member in family))

    def is_ready(self):
        return True

    def _is_up(self):
        if self.is_ready():
            return True
        assert self.process.poll() is None, self.output()
        return False


class Server(Process):
    """A process with a folder of its own, which lasts until the `with` block ends."""

    def __init__(self, host="127.0.0.1"):
        self.host = host
        self.port = free_port()
        self.password = secrets.token_hex(12)
        self.folder = Path(tempfile.mkdtemp(prefix="topoglot-server-"))
        super().__init__([], self.folder / "log", cwd=self.folder)

    def __enter__(self):
        with ExitStack() as cleanup:
            cleanup.push(self)
            self.command = [*map(str, self.prepare())]
            self.start()
            cleanup.pop_all()
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)


class Redis(Server):
    def prepare(self):
        self.url = f"redis://:{self.password}@{self.host}:{self.port}/0"
        self.client = redis.Redis.from_url(self.url, retry=None)
        options = ["--bind", self.host, "--port", self.port, "--requirepass", self.password]
        return [program("redis-server"), *options, "--save", ""]

    def is_ready(self):
        with suppress(redis.ConnectionError):
            return self.client.ping()


class Postgres(Server):
    def prepare(self):
        (self.folder / "password").write_text(self.password)
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root.
            self.options["user"] = "nobody"
            shutil.chown(self.folder, "nobody")
        initdb = [program("initdb"), "-D", "data", "-U", "topoglot", "-E", "UTF8", "--no-locale"]
        initdb += ["-A", "scram-sha-256", "--pwfile", "password", "--no-sync"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **self.options)
        with (self.folder / "data" / "pg_hba.conf").open("a") as rules:
            rules.write("host all all samenet scram-sha-256\n")
        return [program("postgres"), "-D", "data", "-h", self.host, "-p", self.port, "-k", ""]

    def kill(self):
        """An immediate shutdown, which unlike SIGKILL leaves no shared memory behind."""
        if self.family():
            self.process.send_signal(signal.SIGQUIT)
            self.process.wait()

    def url(self, database="postgres"):
        return f"postgresql://topoglot:{self.password}@{self.host}:{self.port}/{database}"

    def new_database(self):
        name = f"test_{secrets.token_hex(4)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)

    def is_ready(self):
        with suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True


class Seaweed(Server):
    """An S3 server with one bucket, `topoglot`."""

    def prepare(self):
        self.environment = {
            "AWS_ENDPOINT_URL": f"http://{self.host}:{self.port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": self.password,
            "AWS_REGION": "us-east-1",
        }
        keys = [{"accessKey": "test", "secretKey": self.password}]
        identity = {"name": "t", "credentials": keys, "actions": ["Admin", "Read", "Write", "List"]}
        (self.folder / "s3.json").write_text(json.dumps({"identities": [identity]}))
        ports = {"s3.port": self.port, "s3.port.grpc": free_port(), "s3.port.iceberg": 0}
        for part in ("master", "volume", "filer"):
            ports |= {f"{part}.port": free_port(), f"{part}.port.grpc": free_port()}
        self.master = f"{self.host}:{ports['master.port']}.{ports['master.port.grpc']}"
        return [
            *(program("weed"), "server", "-dir=.", f"-ip={self.host}", f"-ip.bind={self.host}"),
            *("-s3", "-s3.config=s3.json", "-master.telemetry=false", "-volume.max=100"),
            *("-master.volumeSizeLimitMB=30000", "-volume.minFreeSpace=100MiB"),
            "-filer.saveToFilerLimit=65536",
            *(f"-{name}={port}" for name, port in ports.items()),
        ]

    def __enter__(self):
        super().__enter__()
        subprocess.run(
            [program("weed"), "shell", f"-master={self.master}"],
            input=b"s3.bucket.create -name topoglot\n",
            capture_output=True,
            check=True,
        )
        return self

    def warm_up(self):
        """A new server holds back its second large write for about 15 s."""
        bucket = Bucket(self.new_url())
        for name in "abc":
            bucket.create(name, bytes(1 << 20))

    def new_url(self):
        return f"s3://topoglot/{secrets.token_hex(4)}"

    def is_ready(self):
        with suppress(OSError), socket.create_connection((self.host, self.port)):
            return True
