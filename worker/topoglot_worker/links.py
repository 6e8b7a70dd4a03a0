"""The addresses by which the pages and Flower link to each other."""

from urllib.parse import urlsplit

from topoglot.errors import InputError
from topoglot_tasks.settings import variable

FLOWER_PORT, PAGES_PORT = 5555, 8000


class Address:
    """Where browsers find the other server: at a variable's URL, or else on the same host."""

    def __init__(self, name: str, default_port: int) -> None:
        self._url, self._default_port = variable(name).rstrip("/"), default_port
        if self._url and not self._url.startswith(("http://", "https://")):
            fix = f"write it as in https://example.org:{default_port}"
            raise InputError(f"TOPOGLOT_{name} is not an HTTP address", fix)

    def seen_from(self, own_host: str) -> str:
        """Return the address for a browser that reached this server as `own_host`."""
        host = urlsplit(f"//{own_host}").hostname or "127.0.0.1"
        return self._url or f"http://{f'[{host}]' if ':' in host else host}:{self._default_port}"


def flower_address() -> Address:
    return Address("FLOWER_URL", FLOWER_PORT)


def pages_address() -> Address:
    return Address("PAGES_URL", PAGES_PORT)


def flower_task_id(job_id: str, task_id: int) -> str:
    return f"{job_id}-{task_id}"


def flower_worker_name(name: str) -> str:
    """Return a worker's name with the prefix that Celery demands."""
    return f"topoglot@{name}"
