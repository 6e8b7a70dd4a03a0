"""Requests to the service, with its answers as typed values and its refusals as our errors."""

import os
import ssl
import time
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO, TypeVar
from urllib.parse import quote, unquote

import httpx
import orjson
from pydantic import TypeAdapter, ValidationError

from topoglot.errors import InputError, TopoglotError
from topoglot_api.messages import Problem, Received, Upload
from topoglot_api.tokens import find_token, is_loopback
from topoglot_storage.checksums import new_checksum
from topoglot_storage.errors import Conflict, Damaged, NotFound, Unavailable
from topoglot_tasks.settings import Settings, variable

T = TypeVar("T")

TRANSFER_ATTEMPTS = 3  # A file that arrives changed is sent up to so many times.

_PIECE_BYTES = 16 << 20
_STALL_S = 60.0
_STORING_S = 3600.0  # A large file is stored before the answer.
_SLOWEST_FETCH_BYTES_PER_S = 10 << 20
_ERRORS = {404: NotFound, 409: Conflict, 429: Unavailable, 503: Unavailable}
_PASSING = (502, 503, 504)
_adapter = cache(TypeAdapter)


def segment(text: str) -> str:
    """Escape `text` so that it is one segment of a URL's path, whatever it holds."""
    return quote(text.replace("/", "%2F") or " ", safe="", errors="replace").replace(".", "%2E")


class Connection:
    """Once the server has answered, an outage of up to `patience_s` is waited out."""

    def __init__(self, url: str, token: str | None, patience_s: float) -> None:
        address = _parse(url)
        local = is_loopback(address.host)
        # The token in this machine's home is never offered to another machine.
        token = token or (find_token(Settings.from_environment()) if local else variable("TOKEN"))
        if not (token and token.isascii() and token.isprintable()):
            raise InputError(
                f"there is no usable token for {address}",
                fix="set TOPOGLOT_TOKEN to the content of `token` in the server's TOPOGLOT_HOME",
            )
        self.url = str(address).removesuffix("/")
        self._patience_s = patience_s
        self._has_answered = False
        self._http = httpx.Client(
            base_url=f"{self.url}/v1",
            headers={"Authorization": f"Bearer {token.strip()}"},
            timeout=httpx.Timeout(_STORING_S, connect=5),
            limits=httpx.Limits(max_connections=None, keepalive_expiry=30),
            trust_env=not local,
            # Loading certificates takes a while. These are the system's, or SSL_CERT_FILE's.
            verify=address.scheme == "https" and ssl.create_default_context(),
        )

    def close(self) -> None:
        self._http.close()

    def get(self, kind: type[T], path: str, **query: Any) -> T:
        return self.call(kind, "GET", path, query=query)

    def call(
        self,
        kind: type[T],
        method: str,
        path: str,
        body: Any = None,
        *,
        query: dict[str, Any] | None = None,
        headers: dict[str, str] | None = None,
        repeatable: bool = True,
    ) -> T:
        """Send `body` as JSON, and read the answer as `kind`."""
        query = {name: value for name, value in (query or {}).items() if value is not None}
        typed = {"Content-Type": "application/json", **(headers or {})}
        try:
            data = None if body is None else orjson.dumps(body)
        except TypeError as error:
            raise InputError(f"the request cannot be sent as JSON: {error}") from error
        send = partial(self._http.request, method, path, params=query, content=data, headers=typed)
        return self._decode(kind, self._persist(send, repeatable))

    def upload(self, source: Path, size: int, id_: str) -> Upload:
        """Send a file. A large one goes in pieces, so that a break costs at most one of them."""

        def send_whole() -> httpx.Response:
            file.seek(0)
            return self._http.post("/uploads", params={"filename": source.name}, content=file)

        with source.open("rb") as file:
            if size > _PIECE_BYTES and (done := self._send_pieces(file, source.name, size, id_)):
                return done
            return self._decode(Upload, self._persist(send_whole, repeatable=True))

    def _send_pieces(self, file: BinaryIO, filename: str, size: int, id_: str) -> Upload | None:
        """Go on from what the server has, even of an earlier process's attempt.

        Returns None if the earlier pieces are lost, as when a restarted or another server answers.
        """

        def send(offset: int, length: int) -> Received:
            piece = os.pread(file.fileno(), min(length, size - offset), offset)
            # After the last piece, the file is stored. Before it, silence means a stall.
            read_s = _STALL_S if offset + length < size else _STORING_S
            request = partial(
                self._http.put,
                f"/uploads/{id_}",
                params={"filename": filename, "size": size, "offset": offset},
                content=piece,
                timeout=httpx.Timeout(_STALL_S, read=read_s, connect=5),
            )
            return self._decode(Received, self._persist(request, repeatable=True))

        offset, received = -1, send(0, 0)
        while received.upload is None and offset < received.size < size:
            offset = received.size
            received = send(offset, _PIECE_BYTES)
        return received.upload

    def download(self, path: str, target: Path, size: int, checksum: str | None) -> None:
        """Write a file of the server to `target`. After a break it goes on from where it was."""
        for _ in range(TRANSFER_ATTEMPTS):
            found_size, found_checksum = self._receive(path, target, size)
            if found_size == size and checksum in (None, found_checksum):
                return
        raise Damaged(
            "it does not match its checksum, however often it is downloaded",
            fix="check the server's copy with `topoglot doctor models --server URL`",
            path=f"{self.url}/v1{unquote(path)}",
        )

    def _receive(self, path: str, target: Path, size: int) -> tuple[int, str]:
        """Download a file once; return the size and the checksum of what arrived."""
        checksum = new_checksum()

        def send() -> httpx.Response:
            headers = {"Range": f"bytes={file.tell()}-"} if 0 < file.tell() < size else {}
            # The server may first have to fetch the file. After that, silence means a stall.
            timeout = httpx.Timeout(_STALL_S + size / _SLOWEST_FETCH_BYTES_PER_S, connect=5)
            with self._http.stream("GET", path, headers=headers, timeout=timeout) as response:
                if not response.is_success:
                    response.read()
                    return response
                if response.status_code != httpx.codes.PARTIAL_CONTENT:
                    file.seek(0)
                    file.truncate()
                    checksum.reset()
                for block in response.iter_bytes():
                    checksum.update(block)
                    file.write(block)
            return response

        with target.open("wb") as file:
            self._persist(send, repeatable=True, progress=file.tell)
            return file.tell(), checksum.hexdigest()

    def _persist(
        self,
        send: Callable[[], httpx.Response],
        repeatable: bool,
        progress: Callable[[], int] = lambda: 0,
    ) -> httpx.Response:
        deadline, reached = 0.0, -1
        while True:
            failure: TopoglotError
            try:
                response = send()
            except httpx.TransportError as error:
                again = repeatable or isinstance(error, httpx.ConnectError)
                failure = Unavailable(
                    f"the server at {self.url} cannot be reached: {error or type(error).__name__}",
                    fix="check the address, and that `topoglot serve` is running",
                )
            else:
                self._has_answered = True
                if response.is_success:
                    return response
                again = repeatable and response.status_code in _PASSING
                failure = self._refusal(response)
            if progress() > reached:
                deadline, reached = time.monotonic() + self._patience_s, progress()
            if not (again and self._has_answered) or time.monotonic() >= deadline:
                raise failure
            time.sleep(0.25)

    def _refusal(self, response: httpx.Response) -> TopoglotError:
        try:
            problem = self._decode(Problem, response)
        except TopoglotError as error:
            return error
        kind = _ERRORS.get(response.status_code, InputError if problem.bad_input else TopoglotError)
        return kind(problem.cause, problem.fix, problem.path, problem.line)

    def _decode(self, kind: Any, response: httpx.Response) -> Any:
        try:
            return _adapter(kind).validate_json(response.content)
        except ValidationError:
            raise TopoglotError(
                f"the answer from {self.url} (status {response.status_code}) is not topoglot's",
                fix="check the address, and that both sides run the same version",
            ) from None


def _parse(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url)
    except httpx.InvalidURL:
        address = httpx.URL()
    extras = address.userinfo or address.query or (address.port or 0) > 65535
    if address.scheme not in ("http", "https") or not address.host or extras:
        raise InputError("the server's address is not of the form http://HOST:PORT")
    return address
