"""The secret that guards the HTTP API and Flower."""

import ipaddress
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path

from topoglot.errors import InputError
from topoglot_tasks.backend import Backend
from topoglot_tasks.settings import Settings, variable

MIN_LENGTH = 16


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def token_path(settings: Settings) -> Path:
    return settings.home / "token"


def find_token(settings: Settings) -> str | None:
    """Return TOPOGLOT_TOKEN, or else the one that a server on this machine made."""
    path = token_path(settings)
    return variable("TOKEN") or (path.read_text().strip() if path.exists() else None)


def ensure_token(backend: Backend) -> str:
    """Return the token that a server demands. The first start saves one in a private file."""
    if find_token(backend.settings) is None:
        backend.make_home()
        with tempfile.NamedTemporaryFile("w", dir=backend.settings.home) as draft:
            print(secrets.token_urlsafe(32), file=draft, flush=True)
            with suppress(FileExistsError):  # Another server was first.
                os.link(draft.name, token_path(backend.settings))
    token = find_token(backend.settings) or ""
    if len(token) < MIN_LENGTH or not (token.isascii() and token.isprintable()):
        raise InputError(
            f"the token must be at least {MIN_LENGTH} printable ASCII characters",
            fix=f"change TOPOGLOT_TOKEN, or unset it and delete {token_path(backend.settings)}",
        )
    return token
