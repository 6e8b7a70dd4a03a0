"""Credentials and regions. Every address here is that of a stand-in on loopback."""

import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from topoglot.errors import InputError
from topoglot_storage.bucket import Bucket
from topoglot_tasks.buckets import download, list_files

KEYS = {"AccessKeyId": "container", "SecretAccessKey": "s", "Token": "t", "Code": "Success"}


class StandIn(BaseHTTPRequestHandler):
    """Plays S3, a container's source of credentials and EC2's metadata service, by path."""

    def do_GET(self):
        signature = re.search(r"Credential=(\w+)/\d+/([\w-]+)", self.headers["Authorization"] or "")
        key, region = signature.groups() if signature else (None, None)
        self.server.requests.append((self.path, key, region))
        status, body = 200, b"text"
        if self.path == "/credentials":
            body = json.dumps(KEYS | {"Expiration": "2100-01-01T00:00:00Z"}).encode()
        elif self.path.startswith("/metadata"):
            status = 404
        elif self.path.startswith("/america") and region != "us-east-1":
            status, body = 301, b"<Error><Code>PermanentRedirect</Code></Error>"
        elif self.path.startswith("/private") or (self.path.startswith("/public") and key):
            status, body = 403, b"<Error><Code>AccessDenied</Code></Error>"
        self.send_response(status)
        self.send_header("Content-Length", len(body))
        self.send_header("ETag", '"1"')
        self.send_header("Last-Modified", self.date_time_string())
        self.send_header("x-amz-bucket-region", "us-east-1")
        self.end_headers()
        self.wfile.write(body * (self.command != "HEAD"))

    do_HEAD = do_PUT = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def aws(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.requests, server.url = [], f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
        monkeypatch.setenv("AWS_EC2_METADATA_SERVICE_ENDPOINT", f"{server.url}/metadata/")
        yield server
        server.shutdown()


@pytest.fixture
def european(aws, tmp_path, monkeypatch):
    (tmp_path / "config").write_text(
        "[profile eu]\nregion=eu-north-1\naws_access_key_id=profile\naws_secret_access_key=s\n"
    )
    monkeypatch.setenv("AWS_CONFIG_FILE", str(tmp_path / "config"))
    monkeypatch.setenv("AWS_PROFILE", "eu")


def test_a_profile_gives_the_key_and_the_region(aws, european, monkeypatch):
    assert Bucket("s3://store").read("a") == b"text"
    assert aws.requests == [("/store/a", "profile", "eu-north-1")]
    monkeypatch.setenv("AWS_PROFILE", "mistyped")
    with pytest.raises(InputError, match="mistyped"):
        Bucket("s3://store")


def test_each_bucket_is_read_in_its_own_region(aws, european, tmp_path):
    [file] = list_files("s3://america/a")
    assert download(file, tmp_path).read_text() == "text"
    Bucket("s3://store").read("a")
    assert [region for *_, region in aws.requests[-2:]] == ["us-east-1", "eu-north-1"]


@pytest.mark.parametrize("with_credentials", [False, True])
def test_a_public_bucket_is_read_unsigned(aws, tmp_path, request, with_credentials):
    if with_credentials:
        request.getfixturevalue("european")
    [file] = list_files("s3://public/a")
    assert download(file, tmp_path).read_text() == "text"
    with pytest.raises(InputError, match="refused" if with_credentials else "no S3 credentials"):
        list_files("s3://private/a")


def test_the_metadata_service_is_asked_only_on_request(aws, monkeypatch):
    with pytest.raises(InputError, match="no S3 credentials"):
        Bucket("s3://store")
    with monkeypatch.context() as container:  # It has no token file.
        container.setenv("AWS_CONTAINER_CREDENTIALS_FULL_URI", f"{aws.url}/credentials")
        Bucket("s3://store").read("a")
    assert aws.requests == [("/credentials", None, None), ("/store/a", "container", "us-east-1")]
    monkeypatch.setenv("TOPOGLOT_S3_INSTANCE_ROLE", "1")
    with pytest.raises(InputError, match="no S3 credentials"):
        Bucket("s3://store")
    assert aws.requests[-1][0].startswith("/metadata")
