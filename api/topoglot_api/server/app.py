"""The FastAPI application, and running it."""

import logging
import socket
import ssl
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from topoglot import __version__
from topoglot.errors import InputError, TopoglotError
from topoglot_api.server.guard import RequestGuard, respond
from topoglot_api.server.limits import Limits
from topoglot_api.server.pages import views
from topoglot_api.server.routes import (
    files,
    health,
    jobs,
    libretranslate,
    memories,
    models,
    schedules,
    text,
)
from topoglot_api.server.service import Service, open_service
from topoglot_api.tokens import is_loopback, token_path
from topoglot_tasks.backend import Backend
from topoglot_tasks.settings import variable
from topoglot_worker.logs import configure_logging

_PLACES = "`upload:ID`, `job:ID`, or a `file://` path under one of the server's roots"
_INPUTS = {"File": f"An `s3://` prefix, {_PLACES}.", "Model": f"`NAME`, `NAME@3`, {_PLACES}."}

log = logging.getLogger("topoglot.server")


def create_app(service: Service) -> FastAPI:
    app = FastAPI(
        title="topoglot",
        version=__version__,
        docs_url=None,  # Those pages would load scripts from other sites.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        exception_handlers={HTTPException: _refuse, RequestValidationError: _refuse},
    )
    for subject in (text, libretranslate, memories, jobs, files, models, schedules, health, views):
        app.include_router(subject.router(service))
    app.add_middleware(RequestGuard, service.access, service.limits, service.metrics)
    generate = app.openapi
    app.openapi = lambda: app.openapi_schema or _completed(generate())  # type: ignore[method-assign]
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return respond(request, error)


def _completed(document: dict[str, Any]) -> dict[str, Any]:
    """Add what FastAPI cannot see: the token, and what an input may be over HTTP."""
    document["security"] = [{"token": []}]
    document["components"]["securitySchemes"] = {"token": {"type": "http", "scheme": "bearer"}}
    for name, meaning in _INPUTS.items():
        reference = {"type": "string", "minLength": 1, "description": meaning}
        shown = {"type": "string", "minLength": 1, "description": "For ids and messages."}
        fields = {"name": shown, "location": reference}
        named = {"type": "object", "properties": fields, "required": ["name", "location"]}
        document["components"]["schemas"][name] = {"title": name, "anyOf": [reference, named]}
    return document


def listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=1024)
    except OSError as error:
        cause = f"cannot listen on {host}:{port}: {error.strerror}"
        raise TopoglotError(cause, fix="choose another --port or --host") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def tls_context(certificate: Path, key: Path | None) -> ssl.SSLContext:
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    try:
        context.load_cert_chain(certificate, key, password="")
    except OSError as error:
        cause = f"this certificate and its key cannot be used: {error.strerror}"
        raise InputError(
            cause, "give PEM files, the key without a password", certificate
        ) from error
    return context


def http_server(service: Service, tls: ssl.SSLContext | None = None) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(service),
        http="h11",  # It bounds the size of headers, which are read before any token.
        ws="none",
        lifespan="off",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_keep_alive=75,  # Longer than clients keep a connection, so that they close first.
        timeout_graceful_shutdown=10,
    )
    config.load()
    config.ssl = tls  # It was made earlier, so that a wrong file gets a plain message.
    return uvicorn.Server(config)


def serve(
    backend: Backend,
    *,
    host: str,
    port: int,
    roots: Sequence[str],
    limits: Limits,
    tls: ssl.SSLContext | None,
) -> None:
    with listen(host, port) as listener, open_service(backend, roots, limits) as service:
        server = http_server(service, tls)
        configure_logging()
        if not (tls or is_loopback(host)):
            log.warning("Other machines can connect, unencrypted; give --tls-cert, or use a proxy.")
        log.info(
            "The server is at %s://%s:%d. Jobs run %s. The token is in %s.",
            "https" if tls else "http",
            f"[{host}]" if ":" in host else host,
            listener.getsockname()[1],
            "in this process" if service.runner.embedded else "on workers",
            "TOPOGLOT_TOKEN" if variable("TOKEN") else token_path(backend.settings),
        )
        with suppress(KeyboardInterrupt):
            server.run([listener])
