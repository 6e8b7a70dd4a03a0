"""Nothing without the token, and nothing outside the roots."""

import re
from pathlib import Path

import httpx
import pytest

from topoglot.errors import InputError
from topoglot_api import Client
from topoglot_api.server import access
from topoglot_storage.bucket import Bucket
from topoglot_tasks.registry import spec_types


def test_every_endpoint_but_health_needs_the_token(server):
    paths = server.http.get("/openapi.json").json()["paths"]
    requests = [(method, re.sub("{.*?}", "x", path)) for path in paths for method in paths[path]]
    requests += [("get", path) for path in ("/openapi.json", "/jobs", "/models", "/reports/x")]
    wrong = [{}, {"Authorization": f"Bearer {server.token[:-1]}"}, {"Authorization": "Bearer"}]
    with httpx.Client(base_url=server.url, trust_env=False) as anyone:
        answered = {
            path
            for method, path in requests
            for headers in wrong
            if anyone.request(method, path, headers=headers).status_code != 401
        }
        assert answered == {"/health"} and anyone.get("/health").json() == {"ok": True}


def test_a_session_expires_and_changes_nothing_for_another_site(server, monkeypatch):
    with httpx.Client(base_url=server.url, trust_env=False) as browser:
        assert browser.post("/login", data={"token": "wrong"}).status_code == 401
        response = browser.post("/login?next=//elsewhere", data={"token": server.token})
        assert response.headers["location"] == "/jobs"
        assert server.token not in response.headers["set-cookie"]
        assert browser.get("/v1/jobs").status_code == 200
        assert browser.post("/v1/jobs/x/cancel").status_code == 401
        assert (
            browser.post("/v1/jobs/x/cancel", headers={"X-Topoglot-Page": "1"}).status_code == 404
        )
        monkeypatch.setattr(access, "SESSION_S", -1)
        browser.post("/login", data={"token": server.token})
        assert browser.get("/v1/jobs").status_code == 401


def test_a_session_outlives_a_restart_but_not_logging_out_or_a_new_token(serve, home, monkeypatch):
    def status(server, cookies):
        return httpx.get(f"{server.url}/v1/jobs", cookies=cookies, trust_env=False).status_code

    first, second = serve(home=home), serve(home=home)
    ended, kept = (
        dict(httpx.post(f"{first.url}/login", data={"token": first.token}, trust_env=False).cookies)
        for _ in range(2)
    )
    assert status(second, ended) == 200
    ours = {"X-Topoglot-Page": "1"}
    httpx.post(f"{first.url}/logout", cookies=ended, headers=ours, trust_env=False)
    assert [status(first, ended), status(second, ended), status(second, kept)] == [401, 401, 200]
    monkeypatch.setenv("TOPOGLOT_TOKEN", "another-token-for-this-test")
    assert status(serve(home=home), kept) == 401


def test_the_token_in_the_home_is_only_for_this_machine(serve, home, monkeypatch):
    server = serve(home=home)
    monkeypatch.delenv("TOPOGLOT_TOKEN")
    with Client() as client:
        assert client.jobs.recent() == []
    with pytest.raises(InputError, match="no usable token"):
        Client("http://another-machine.invalid")  # Making a client sends nothing.
    with pytest.raises(InputError) as refusal:
        Client(server.url.replace("//", "//user:password@"))
    assert "password" not in str(refusal.value)


@pytest.fixture
def rooted(serve, tmp_path):
    """A server that may read `open/`, which also holds its home. `a.txt` lies outside."""
    for folder in ("open/texts", "open/leaky", "open/model", "open-not"):
        Path(folder).mkdir(parents=True)
    for name in ("open/texts/1.txt", "open/texts/2.txt", "open-not/c.txt"):
        Path(name).write_text("inside\n")
    Path("open/leaky/link.txt").symlink_to(tmp_path / "a.txt")
    Path("open/model/part").symlink_to(tmp_path / "open-not")
    return serve([tmp_path / "open"], home=tmp_path / "open" / "home")


def test_files_under_a_root_are_read_in_place(rooted, words, tmp_path):
    for name in ("texts", "texts/*.txt"):
        assert words(f"file://{tmp_path}/open/{name}", "--out", "r").out == "inside\n"
    Path("r").rename("open/r")
    assert words("a.txt", "--base", f"file://{tmp_path}/open/r", "--out", "s").code == 0
    assert "no such file" in words(f"file://{tmp_path}/open/missing", "--out", "s").err


def test_nothing_outside_the_roots_is_read(rooted, tmp_path):
    names = ["a.txt", "missing", "open-not/c.txt", "open/../a.txt", "open/leaky", "open/*/link.txt"]
    names += [
        "open/model",
        "open/model/part/c.txt",
        "open/home/token",
        "open",
        "*/c.txt",
        "open/\0",
    ]
    inside = f"file://{tmp_path}/open/texts"
    for url in [*(f"file://{tmp_path}/{name}" for name in names), "file://a.txt", "s3://b/k"]:
        bodies = [{"texts": [url]}, {"texts": [{"name": inside, "location": url}]}]
        bodies += [{"texts": [inside], "base": url}] * ("*" not in url and "s3:" not in url)
        for body in bodies:
            response = rooted.http.post("/v1/jobs/words", json=body)
            assert (response.status_code, response.json()["path"]) == (403, url)
    assert rooted.client.jobs.recent() == []


def test_what_a_client_says_about_an_input_is_not_believed(rooted, tmp_path):
    done = rooted.client.submit("words", texts=["a.txt"]).wait()
    job = rooted.client.jobs.get(done.job_id)
    for location in (str(tmp_path / "a.txt"), "a.txt", f"artifact:{job.result['key']}/top.txt"):
        forged = {"name": "a.txt", "location": location, "digest": "1"}
        assert rooted.http.post("/v1/jobs/words", json={"texts": [forged]}).status_code == 422
        body = {"texts": [rooted.client.upload("b.txt")], "base": forged}
        assert rooted.http.post("/v1/jobs/words", json=body).status_code == 404
    forged = job.spec["texts"][0] | {"location": rooted.client.upload("b.txt")}
    other = rooted.http.post("/v1/jobs/words", json={"texts": [forged]}).json()["id"]
    assert rooted.client.job(other).wait().summary["top"] == ["mouse", "the"]


def test_no_path_leaves_an_upload_or_a_model(server):
    reference = server.client.upload("a.txt")
    for name in ("../x", "/x", "..", "", "a/../../x", "x" * 300, "a\0"):
        assert server.http.post("/v1/uploads", params={"filename": name}).status_code == 422
        body = {"files": {name: reference}}
        assert server.http.post("/v1/uploads/models", json=body).status_code == 422
    assert server.http.get(f"/v1/files/{reference}/%2E%2E/manifest.json").status_code == 404


def test_a_job_of_a_local_command_cannot_be_retried_over_http(serve, words, home):
    words("-", "--out", "r", stdin="!refuse")
    client = serve(home=home).client
    with pytest.raises(InputError, match="run by a command"):
        client.jobs.retry(client.jobs.recent()[0].id)


def test_only_the_given_prefix_of_a_bucket_is_read(s3, serve, words):
    url = s3.new_url()
    for key in ("open/a.txt", "open-not/a.txt"):
        Bucket(url).create(key, b"bucket\n")
    serve([f"{url}/open"])
    assert words(f"{url}/open/", "--out", "r").out == "bucket\n"
    for name in (url, f"{url}/open-not", f"{url}/open/../open-not"):
        assert words(name, "--out", "r").code == 2


@pytest.mark.parametrize("kind", spec_types())
def test_a_specification_names_files_only_as_inputs_that_are_checked(kind):
    """`map_inputs` does not look inside dataclasses, and a `Path` field would bypass it."""
    schema = spec_types()[kind].model_json_schema()
    assert "'format': 'path'" not in str(schema)

    def walk(node, in_dataclass):
        if isinstance(node, dict):
            name = getattr(node.get("cls"), "__name__", "")
            assert not (in_dataclass and name in ("File", "Model"))
            walk(list(node.values()), in_dataclass or node.get("type") == "dataclass")
        elif isinstance(node, list):
            for item in node:
                walk(item, in_dataclass)

    walk(spec_types()[kind].__pydantic_core_schema__, False)


def test_a_secret_in_an_error_is_not_shown(server, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "hunter2-hunter2")
    Path("hunter2-hunter2.txt").write_text("!refuse")
    job = server.client.submit("words", texts=["hunter2-hunter2.txt"])
    with pytest.raises(InputError, match=r"^\*\*\*\.txt:1"):
        job.wait()
    assert "hunter2" not in str(server.client.jobs.events(job.id))
    assert "hunter2" not in server.http.get("/v1/models/hunter2-hunter2").text
