"""How much one request, and all of them together, may ask for."""

from dataclasses import dataclass

from topoglot.errors import InputError, TopoglotError
from topoglot_tasks.settings import format_size


class TooLarge(InputError):
    """The request is over a limit, and always will be."""


class Busy(TopoglotError):
    """A queue is full. The same request may succeed later."""


class Forbidden(InputError):
    """The request names something that the server may not read."""


@dataclass(frozen=True, kw_only=True)
class Limits:
    upload_bytes: int = 16 << 30  # This limits each uploaded file.
    running_jobs: int = 100
    json_bytes: int = 16 << 20
    translate_characters: int = 100_000
    text_characters: int = 4_000_000  # This limits a request to route or score.
    waiting_requests: int = 256  # These are requests to translate, route or score.
    request_seconds: int = 60  # This limits the time that one of those computes.
    warm_models: int = 16
    embedded_ranks: int = 64  # Each is a process on the server's machine.

    def check_upload(self, size: int, filename: str) -> None:
        if size > self.upload_bytes:
            raise TooLarge(
                f"this server takes files of up to {format_size(self.upload_bytes)}",
                fix="split the file, or start the server with a higher --max-upload",
                path=filename,
            )
