"""No Docker engine is used: the file is validated, and its commands are run natively."""

import json
import os
import re
import stat
import subprocess
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from tests.cluster import COMMAND
from tests.servers import NotInstalled, Process, free_port, program
from tests.waiting import wait_until

ROOT = Path(__file__).parents[2]


def compose_config(env_file):
    try:
        command = [program("docker-compose"), "--env-file", env_file, "config", "--format", "json"]
    except NotInstalled as reason:
        pytest.skip(str(reason))
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True)


@pytest.fixture
def services(tmp_path):
    subprocess.run([ROOT / "deploy" / "make-env", tmp_path / "env"], check=True)
    assert stat.S_IMODE((tmp_path / "env").stat().st_mode) == 0o600
    return json.loads(compose_config(tmp_path / "env").stdout)["services"]


def test_there_are_no_default_passwords():
    refused = compose_config(os.devnull)
    assert refused.returncode and "run deploy/make-env" in refused.stderr


def test_every_service_is_checked_and_none_is_published_beyond_loopback(services):
    assert all("healthcheck" in service for service in services.values())
    assert not any("image" in service for service in services.values() if "build" in service)
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert [port["host_ip"] for port in ports] == ["127.0.0.1"] * 2


def test_the_commands_make_a_healthy_service(services, postgres, words, tmp_path, monkeypatch):
    """Ports become free ones on loopback. PostgreSQL, which its image sets up, is ours."""
    try:
        for name in ("curl", "redis-server", "weed", "socat"):
            program(name)
    except NotInstalled as reason:
        pytest.skip(str(reason))
    ports = {port: str(free_port()) for port in ("8000", "5555", "6379", "8333", "8334")}
    ports["5432"] = str(postgres.port)
    database = postgres.new_database()

    def local(text):
        text = re.sub(r"0\.0\.0\.0|(?<=[@/])(redis|seaweedfs)(?=:)", "127.0.0.1", text)
        text = re.sub(rf"\b({'|'.join(ports)})\b", lambda match: ports[match[0]], text)
        return database if text.startswith("postgresql:") else text.replace("=/data", "=.")

    def native(command):
        name, *rest = map(local, command)
        return [*(COMMAND if name == "topoglot" else [program(name)]), *rest]

    parts = [
        f"{part}.port{kind}" for part in ("master", "volume", "filer") for kind in ("", ".grpc")
    ]
    unused = [f"-{part}={free_port()}" for part in (*parts, "s3.port.grpc")]
    services["seaweedfs"]["command"] = ["weed", *services["seaweedfs"]["command"], *unused]
    services["s3"]["command"].insert(0, "socat")
    assert not any("0.0.0.0" in word for word in services["seaweedfs"]["command"])
    with ExitStack() as stack:
        for name in ("postgres", "redis", "seaweedfs", "s3", "api", "flower", "worker", "beat"):
            service, folder = services[name], tmp_path / name
            folder.mkdir()
            settings = {key: local(value) for key, value in service.get("environment", {}).items()}
            options = {"env": os.environ | settings | {"TOPOGLOT_HOME": str(folder)}, "cwd": folder}
            process = None
            if name != "postgres":
                process = Process(native(service["command"]), folder / "log", **options)
                stack.enter_context(process)
            check = native(service["healthcheck"]["test"][1:])
            wait_until(
                lambda c=check, o=options: (
                    not subprocess.run(c, capture_output=True, **o).returncode
                ),
                what=process and process.output,
            )
        assert httpx.get(f"http://127.0.0.1:{ports['8333']}/topoglot").status_code == 403
        monkeypatch.setenv("TOPOGLOT_TOKEN", settings["TOPOGLOT_TOKEN"])
        server = f"http://127.0.0.1:{ports['8000']}"
        assert words("a.txt", "--server", server, "--out", "r").out == "the bank\n"
