"""What every request passes through: the token, the size of its body, metrics and the log."""

import logging
import time
from urllib.parse import quote

from prometheus_client import CollectorRegistry, Histogram
from starlette.requests import ClientDisconnect, HTTPConnection
from starlette.responses import RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from topoglot_api.server.access import Access
from topoglot_api.server.limits import Limits, TooLarge
from topoglot_api.server.pages.rendering import STATIC_FILES, problem_page
from topoglot_api.server.problems import Json, Unauthorized, describe
from topoglot_tasks.settings import format_size

_PUBLIC = ("/health", "/login", *(f"/static/{name}" for name in STATIC_FILES))
_PUBLIC_BODY_BYTES = 4096
# LibreTranslate's clients send the token in the body, so its routes check that themselves.
_KEY_IN_BODY = {
    *(
        (method, path)
        for path in ("/translate", "/detect", "/suggest")
        for method in ("POST", "OPTIONS")
    ),
    *((method, "/languages") for method in ("GET", "OPTIONS")),
}
_KEY_IN_BODY_BYTES = 1 << 20
_STREAMED = "/v1/uploads"  # Uploads have their own limit on size.
_HEADERS = [(b"x-content-type-options", b"nosniff"), (b"cache-control", b"no-store")]
_ADVICE = {401: {"WWW-Authenticate": "Bearer"}, 429: {"Retry-After": "1"}}
_BUCKETS_S = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1, 5, 30)

log = logging.getLogger("topoglot.server")


class RequestGuard:
    """ASGI middleware. No large body is read until the token has been checked."""

    def __init__(
        self, app: ASGIApp, access: Access, limits: Limits, metrics: CollectorRegistry
    ) -> None:
        self._app, self._access, self._limits = app, access, limits
        self._seconds = Histogram(
            "topoglot_http_request_seconds",
            "Time taken to answer requests.",
            ["endpoint", "status"],
            buckets=_BUCKETS_S,
            registry=metrics,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = time.perf_counter(), 0

        async def answer(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        request = HTTPConnection(scope)
        try:
            is_open = scope["path"] in _PUBLIC or (scope["method"], scope["path"]) in _KEY_IN_BODY
            if not is_open and not await self._access.allows(request):
                fix = "set TOPOGLOT_TOKEN to it, or send it as `Authorization: Bearer TOKEN`"
                raise Unauthorized("the server's token is missing or wrong", fix)
            await self._app(scope, self._bounded(request, receive), answer)
        except ClientDisconnect:
            return
        except Exception as error:
            if status:
                raise
            await respond(request, error)(scope, receive, answer)
        endpoint = getattr(scope.get("route"), "name", "none")
        self._seconds.labels(endpoint, status).observe(time.perf_counter() - started)
        if status >= 400 and status != 404:
            log.warning("A request was refused.", extra={"endpoint": endpoint, "status": status})

    def _bounded(self, request: HTTPConnection, receive: Receive) -> Receive:
        path = request.scope["path"]
        if path == _STREAMED:
            return receive
        limit = _PUBLIC_BODY_BYTES if path in _PUBLIC else self._limits.json_bytes
        if (request.scope["method"], path) in _KEY_IN_BODY:
            limit = min(limit, _KEY_IN_BODY_BYTES)
        received = 0

        def check(size: int) -> None:
            if size > limit:
                fix = "send less at once, or upload the text and submit a job"
                raise TooLarge(f"the body is larger than {format_size(limit)}", fix)

        async def counted() -> Message:
            nonlocal received
            message = await receive()
            check(received := received + len(message.get("body", b"")))
            return message

        check(int(request.headers.get("content-length", 0)))
        return counted


def respond(request: HTTPConnection, error: Exception) -> Response:
    """Answer a browser with a page, and every other client with JSON."""
    status, problem = describe(error)
    if request.scope["method"] == "GET" and "text/html" in request.headers.get("accept", ""):
        if status == 401:
            wanted = f"{request.scope['path']}?{request.url.query}".removesuffix("?")
            return RedirectResponse(f"/login?next={quote(wanted)}", 303)
        return problem_page(status, problem)
    return Json(problem, status, getattr(error, "headers", None) or _ADVICE.get(status))
