import subprocess
from dataclasses import replace

import pytest

from tests.servers import NotInstalled, Process, free_port, program
from tests.waiting import wait_until
from topoglot_storage.errors import Unavailable
from topoglot_tasks.settings import Settings
from topoglot_worker.broker import celery_app, waiting_tasks


def reach(url):
    with celery_app(replace(Settings.from_environment(), broker_url=url)) as app:
        return waiting_tasks(app)


def test_the_variables_of_other_celery_programs_are_ignored(redis, monkeypatch):
    redis.client.flushall()
    for name in ("CELERY_BROKER_URL", "CELERY_BROKER_READ_URL"):
        monkeypatch.setenv(name, redis.url.replace(redis.password, "another"))
    assert reach(redis.url) == set()


def test_a_tls_broker_must_have_a_trusted_certificate_for_its_name(tmp_path):
    port, key, certificate = free_port(), tmp_path / "key", tmp_path / "certificate"
    try:
        make = [
            program("openssl"),
            "req",
            "-x509",
            "-newkey",
            "ed25519",
            "-nodes",
            "-subj",
            "/CN=t",
        ]
        serve = [program("redis-server"), "--bind", "127.0.0.1", "--port", 0, "--tls-port", port]
    except NotInstalled as reason:
        pytest.skip(str(reason))
    make += ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run(make, check=True, capture_output=True)
    serve += ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with Process(serve, tmp_path / "log", cwd=tmp_path) as server:
        wait_until(lambda: "Ready to accept" in server.output(), 20, server.output)
        assert reach(f"rediss://127.0.0.1:{port}/0?ssl_ca_certs={certificate}") == set()
        for rest in (f"127.0.0.1:{port}/0", f"localhost:{port}/0?ssl_ca_certs={certificate}"):
            with pytest.raises(Unavailable, match="certificate verify failed"):
                reach(f"rediss://{rest}")
