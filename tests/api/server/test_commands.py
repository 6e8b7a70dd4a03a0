"""Commands with --server behave as they do without it."""

import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from tests.cluster import COMMAND, Service
from tests.servers import free_port
from tests.tasks.example import gate_runs
from tests.waiting import wait_until
from topoglot_api import Client
from topoglot_storage import catalog


def test_a_job_uploads_its_inputs_and_brings_back_its_result(server, words, home):
    result = words("*.txt", "--out", "r", "--name", "web", "--json").json
    assert (result["top"], result["name"]) == (["the", "mouse"], "web@1")
    assert Path("r/top.txt").read_text() == "the\nmouse"
    assert server.client.jobs.get(result["job"]).state == "done"
    for base in ("web", "r", f"job:{result['job']}"):
        assert words("-", "--base", base, "--out", "s", stdin="bank " * 9).out == "bank the\n"
    assert not (home / "jobs.sqlite").exists()


def test_errors_name_the_users_own_file_and_line(server, words):
    Path("bad.txt").write_text("fine\n!refuse\n")
    outcome = words("a.txt", "bad.txt", "--out", "r")
    assert outcome.code == 2 and not Path("r").exists()
    assert outcome.err.endswith("error: bad.txt:2: this line is refused\nfix: remove it\n")
    assert words("-", "--out", "r", stdin="!raise").code == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("missing.txt --out r", "missing.txt: there is no such file"),
        ("a.txt --base nothing --out r", "no such file, folder or registered model"),
        ("a.txt --name a/b", "cannot be a name"),
        ("a.txt --out b.txt", "this is a file"),
        ("a.txt --detach --out r", "jobs watch"),
        ("a.txt --out r --server localhost:8000", "not of the form http://"),
    ],
)
def test_bad_usage_starts_no_job(server, words, arguments, message):
    outcome = words(*arguments.split())
    assert outcome.code == 2 and message in outcome.err
    assert server.client.jobs.recent() == []


def test_a_model_that_is_both_a_local_path_and_a_name_there_is_refused(server, words):
    words("a.txt", "--name", "web", "--out", "web")
    assert "both a path and a registered name" in words("a.txt", "--base", "web", "--out", "r").err


def test_a_detached_job_can_be_shown_cancelled_retried_and_watched(server, words, gate, topoglot):
    job = words("a.txt", "--gate", gate, "--detach").out.strip()
    gate_runs(1)
    assert "example.report  1 running" in topoglot("jobs", "show", job).out
    assert topoglot("jobs", "cancel", job).code == 0
    assert "it is cancelled" in topoglot("jobs", "cancel", job).err
    assert [j["id"] for j in topoglot("jobs", "list", "--json").json["jobs"]] == [job]
    gate.unlink()
    assert topoglot("jobs", "retry", job, "--detach").out.strip() == job
    assert topoglot("jobs", "watch", job, "--out", "r").code == 0
    assert Path("r/top.txt").read_text() == "the\nbank"
    for unknown in ("123", "..", "a/b", "?x", "build"):
        assert "there is no job" in topoglot("jobs", "show", unknown).err


def test_the_models_commands_act_on_the_server(server, words, topoglot):
    for text in ("a.txt", "b.txt"):
        words(text, "--name", "wéb.1")
    assert topoglot("models", "rollback", "wéb.1").out == "wéb.1 now means wéb.1@1.\n"
    assert topoglot("models", "get", "wéb.1", "--out", "r").code == 0
    assert Path("r/top.txt").read_text() == "the\nbank"
    assert topoglot("models", "promote", "wéb.1").code == 0
    assert "*  wéb.1@2" in topoglot("models", "list").out
    assert topoglot("models", "remove", "wéb.1@1").out == "Removed wéb.1@1.\n"
    assert topoglot("models", "list", "--server", "").out.startswith("There are no registered")


def test_a_wrong_token_and_a_missing_server_each_give_one_message(server, topoglot, monkeypatch):
    absent = topoglot("jobs", "list", "--server", f"http://127.0.0.1:{free_port()}")
    assert absent.code == 1 and "`topoglot serve` is running" in absent.err
    monkeypatch.setenv("TOPOGLOT_TOKEN", "not-the-servers-token")
    wrong = topoglot("jobs", "list")
    assert wrong.code == 2 and "token is missing or wrong" in wrong.err


def test_serve_alone_is_a_service_whose_jobs_outlive_it(words, gate, home, topoglot, monkeypatch):
    monkeypatch.setenv("TOPOGLOT_LEASE_SECONDS", "2")
    port = free_port()
    with Service([*COMMAND, "serve", "--port", port], "log", "The server is at") as process:
        listening = process.family()[0].net_connections()
        assert {each.laddr.ip for each in listening} == {"127.0.0.1"}
        assert stat.S_IMODE((home / "token").stat().st_mode) == 0o600
        assert "cannot listen" in topoglot("serve", "--port", port).err

        with Client(f"http://127.0.0.1:{port}") as client:
            job = client.submit("words", texts=["a.txt"], gate=str(gate))
            gate_runs(1)
            process.kill()
            gate.unlink()
            process.ready_text = ""  # The client has to wait for it.
            process.start()
            assert job.wait().summary["top"] == ["the", "bank"]

        process.signal_all(signal.SIGTERM)
        wait_until(lambda: process.process.poll() is not None)
        assert process.process.returncode == 0
        assert (home / "token").read_text().strip() not in process.output()


def test_serve_speaks_https_to_a_client_that_trusts_it(topoglot, tmp_path, monkeypatch):
    if not shutil.which("openssl"):
        pytest.skip("needs openssl on PATH")
    monkeypatch.chdir(tmp_path)
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out cert.pem"
    names = ["-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(["openssl", *request.split(), *names], check=True, capture_output=True)
    serve = ["serve", "--port", port := free_port(), "--tls-cert", "cert.pem"]
    assert "cannot be used" in topoglot(*serve).err
    url = f"https://127.0.0.1:{port}"
    with Service([*COMMAND, *serve, "--tls-key", "key.pem"], "log", url):
        assert "CERTIFICATE_VERIFY_FAILED" in topoglot("doctor", "--server", url).err
        monkeypatch.setenv("SSL_CERT_FILE", "cert.pem")
        assert topoglot("doctor", "--server", url, "--json").json["ok"]


def test_gc_and_doctor_act_on_the_server(words, server, topoglot, monkeypatch):
    words("a.txt", "--name", "web")
    monkeypatch.setattr(catalog, "GRACE_S", 0.0)
    assert topoglot("gc", "--older-than", "1h", "--json").json["artifacts"] == 0
    assert topoglot("gc", "--json").json["artifacts"] == 3
    assert str(server.service.backend.settings.home) in topoglot("doctor", "home").out


def test_the_client_loads_neither_numba_nor_celery():
    script = "import sys; from topoglot_api import Client; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numba", "celery", "sqlalchemy", "fastapi", "numpy"} & set(loaded)
