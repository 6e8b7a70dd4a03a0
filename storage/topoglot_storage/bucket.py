"""An S3 bucket, with transfers that resume and failures that say what to do."""

import base64
import hashlib
import io
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from botocore import exceptions
from urllib3.exceptions import HTTPError

from topoglot.errors import InputError, TopoglotError
from topoglot_storage.errors import Conflict, NotFound, Unavailable
from topoglot_storage.s3client import NO_CREDENTIALS, s3_client

T = TypeVar("T")

_PART_BYTES = 16 << 20
_PARTS_AT_ONCE = 2
_BLOCK_BYTES = 1 << 18
_DELETED_AT_ONCE = 1000
_RESUMING_PATIENCE = 6  # A transfer that is under way waits so many times longer.
# Apart from server errors, these answers may be different next time.
_PASSING = (
    *("RequestTimeout", "SlowDown", "IncompleteBody", "ConditionalRequestConflict", "429"),
    *("BadDigest", "InvalidDigest"),
)
_CUT_OFF = (
    exceptions.ConnectionError,
    exceptions.HTTPClientError,
    exceptions.IncompleteReadError,
    HTTPError,
)


class Object(NamedTuple):
    key: str
    size_bytes: int
    e_tag: str
    written_at: float


class Refused(InputError):
    """S3 does not let these credentials do that."""


def split_url(url: str) -> tuple[str, str]:
    """`("s3://bucket", "a/b")` for `s3://bucket/a/b/`."""
    scheme, _, rest = url.partition("://")
    bucket, _, key = rest.partition("/")
    parts = key.removesuffix("/").split("/") if key else []
    plain = bucket.replace("-", "").replace(".", "").replace("_", "").isalnum()
    if scheme != "s3" or not plain or not key.isprintable() or {"", ".", ".."} & set(parts):
        shown = url if "@" not in url else "this address"
        raise InputError(f"{shown} is not of the form s3://BUCKET/PREFIX")
    return f"s3://{bucket}", "/".join(parts)


class Bucket:
    """The objects under an `s3://` address.

    A request is repeated if it fails, or if no byte moves for `stall_s`. It is given up
    `patience_s` after the first of an unbroken run of failures.
    """

    def __init__(
        self, url: str, *, signed: bool = True, patience_s: float = 20.0, stall_s: float = 30.0
    ) -> None:
        root, prefix = split_url(url)
        self.url = f"{root}/{prefix}".removesuffix("/")
        self._name, self._prefix = root.removeprefix("s3://"), prefix and f"{prefix}/"
        self._patience_s = patience_s
        self._client = s3_client(signed=signed, stall_s=stall_s)
        if self._client is None:
            raise Refused("no S3 credentials are set", NO_CREDENTIALS, self.url)

    def head(self, key: str) -> Object | None:
        with suppress(NotFound):
            found = self._call("head_object", key)
            return Object(
                key, found["ContentLength"], found["ETag"], found["LastModified"].timestamp()
            )
        return None

    def list(self, folder: str) -> Sequence[Object]:
        """The objects at any depth, without the markers that stand for folders."""
        request = {"Bucket": self._name, "Prefix": self._prefix + (folder and f"{folder}/")}
        items = []
        while True:
            page = self._persist(folder, lambda: self._client.list_objects_v2(**request))
            items += page.get("Contents", [])
            if not page.get("IsTruncated"):
                break
            request["ContinuationToken"] = page["NextContinuationToken"]
        start = len(self._prefix)
        return [
            Object(
                item["Key"][start:], item["Size"], item["ETag"], item["LastModified"].timestamp()
            )
            for item in items
            if not item["Key"].endswith("/")
        ]

    def read(self, key: str) -> bytes | None:
        with suppress(NotFound):
            return self._persist(key, lambda: self._send("get_object", key)["Body"].read())
        return None

    def stream(self, key: str, consume: Callable[[bytes], object]) -> str:
        """Pass an object to `consume` in blocks, and return its ETag.

        After a break it goes on from the byte that it had reached.
        """
        received, e_tag = 0, ""

        def resume() -> None:
            nonlocal received, e_tag
            rest = {"Range": f"bytes={received}-", "IfMatch": e_tag} if received else {}
            response = self._send("get_object", key, **rest)
            e_tag = response["ETag"]
            with closing(response["Body"]) as body:
                while block := body.read(_BLOCK_BYTES):
                    consume(block)
                    received += len(block)

        self._persist(key, resume, lambda: received)
        return e_tag

    def download(self, key: str, path: Path) -> str:
        """Write an object to a file, and return its ETag."""
        with path.open("wb") as file:
            return self.stream(key, file.write)

    def create(self, key: str, data: bytes) -> bool:
        """Write an object unless it exists; return whether this call made it."""
        with suppress(Conflict):
            self._put("put_object", key, data, IfNoneMatch="*")
            return True
        return False

    def write(self, key: str, data: bytes) -> None:
        self._put("put_object", key, data)

    def upload(self, key: str, path: Path) -> None:
        """Write a file to an object. After a break, only its unfinished parts are sent again."""
        size = path.stat().st_size
        if size <= _PART_BYTES:
            self.write(key, path.read_bytes())
            return
        part_bytes = max(_PART_BYTES, size // 9000)  # S3 allows 10,000 parts.
        begun = self._call("create_multipart_upload", key)
        upload = {"UploadId": begun["UploadId"]}

        def send(number: int) -> dict[str, Any]:
            with path.open("rb") as file:
                file.seek((number - 1) * part_bytes)
                data = file.read(part_bytes)
            e_tag = self._put("upload_part", key, data, PartNumber=number, **upload)
            return {"PartNumber": number, "ETag": e_tag}

        try:
            with ThreadPoolExecutor(_PARTS_AT_ONCE) as threads:
                parts = list(threads.map(send, range(1, -(-size // part_bytes) + 1)))
            self._call("complete_multipart_upload", key, MultipartUpload={"Parts": parts}, **upload)
        except TopoglotError as error:
            if isinstance(error, NotFound) and self.head(key):
                return  # The upload was completed, but the answer was lost.
            with suppress(exceptions.ClientError, *_CUT_OFF):
                self._send("abort_multipart_upload", key, **upload)
            raise

    def delete(self, keys: Sequence[str]) -> None:
        for start in range(0, len(keys), _DELETED_AT_ONCE):
            self._delete_batch(keys[start : start + _DELETED_AT_ONCE])

    def _delete_batch(self, keys: Sequence[str]) -> None:
        if len(keys) == 1:
            self._call("delete_object", keys[0])
            return
        batch = {"Objects": [{"Key": self._prefix + key} for key in keys], "Quiet": True}
        done = self._persist(
            "", lambda: self._client.delete_objects(Bucket=self._name, Delete=batch)
        )
        for error in done.get("Errors", ()):
            fix = "check the bucket's policy"
            raise Unavailable(f"S3 did not delete {error['Key']}: {error['Code']}", fix, self.url)

    def _put(self, method: str, key: str, data: bytes, **options: Any) -> str:
        """Send a body with its MD5, by which the server refuses a changed one; return the ETag.

        S3's faster checksums are no use here, since SeaweedFS accepts a body that fails them.
        """
        md5 = base64.b64encode(hashlib.md5(data, usedforsecurity=False).digest()).decode()

        def send() -> Any:
            # A stream is sent in blocks, so the time limit is for each block and not for the whole.
            body = io.BytesIO(data) if len(data) > _BLOCK_BYTES else data
            return self._send(method, key, Body=body, ContentMD5=md5, **options)

        return self._persist(key, send, lambda: options.get("PartNumber", 0))["ETag"]

    def _send(self, method: str, key: str, **options: Any) -> Any:
        return getattr(self._client, method)(Bucket=self._name, Key=self._prefix + key, **options)

    def _call(self, method: str, key: str, **options: Any) -> Any:
        return self._persist(key, lambda: self._send(method, key, **options))

    def _persist(
        self, key: str, attempt: Callable[[], T], progress: Callable[[], int] = lambda: 0
    ) -> T:
        """Repeat `attempt` while its failure may pass. Any `progress` renews the patience."""
        reached, deadline, pause_s = -1, 0.0, 0.0
        while True:
            try:
                return attempt()
            except (exceptions.ClientError, exceptions.BotoCoreError, HTTPError) as error:
                if progress() > reached:
                    reached, pause_s = progress(), 0.05
                    patience_s = self._patience_s * (_RESUMING_PATIENCE if reached else 1)
                    deadline = time.monotonic() + patience_s
                if not _may_pass(error) or time.monotonic() >= deadline:
                    raise _explained(error, f"{self.url}/{key}") from error
            time.sleep(pause_s)
            pause_s = min(2 * pause_s, 2.0)


def _answer_in(error: Exception) -> tuple[int, str]:
    """The HTTP status and S3's error code, if the server answered."""
    if not isinstance(error, exceptions.ClientError):
        return 0, ""
    status = error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0)
    return status, error.response.get("Error", {}).get("Code", "")


def _may_pass(error: Exception) -> bool:
    status, code = _answer_in(error)
    return isinstance(error, _CUT_OFF) or (status >= 500 and status != 501) or code in _PASSING


def _explained(error: Exception, place: str) -> TopoglotError:
    status, code = _answer_in(error)
    if code == "NoSuchBucket":
        return NotFound("there is no such bucket", "create it first", place)
    if status == 404:
        return NotFound("there is no such bucket or object", path=place)
    if status == 412:
        return Conflict("it changed while it was being read", "try again", place)
    if status in (401, 403):
        fix = "check AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY or AWS_PROFILE, and the policy"
        return Refused("S3 refused access", fix, place)
    fix = "check AWS_ENDPOINT_URL, and that the server is up and has space"
    return Unavailable(f"S3 failed: {' '.join(str(error).split())[:400]}", fix, place)
