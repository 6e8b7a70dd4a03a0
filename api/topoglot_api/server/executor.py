"""The threads that answer short requests."""

import asyncio
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from starlette.concurrency import run_in_threadpool
from starlette.responses import Response

from topoglot import runtime
from topoglot.errors import Cancelled
from topoglot_api.server.limits import Busy, Limits, TooLarge
from topoglot_api.server.problems import Json

T = TypeVar("T")

_ONE_THREAD_CHARACTERS = 2000  # Below this, starting helper threads costs more than it saves.


class RequestExecutor:
    """Runs short requests, limiting how many wait, how many compute at once, and for how long."""

    def __init__(self, threads: int, limits: Limits) -> None:
        self._threads, self._limits = threads, limits
        # The extra thread keeps a short request from waiting behind long documents.
        self._executor = ThreadPoolExecutor(threads + 1, thread_name_prefix="request")
        self._waiting = 0

    def close(self) -> None:
        self._executor.shutdown(wait=False, cancel_futures=True)

    async def answer(
        self, load: Callable[[], T], work: Callable[[T], object], characters: int
    ) -> Response:
        """Answer with `work(load())`. Loading has its own threads, so it delays no one else."""
        if self._waiting >= self._limits.waiting_requests:
            raise Busy(f"{self._waiting} requests are waiting already", fix="try again shortly")
        self._waiting += 1
        loop, stop = asyncio.get_running_loop(), threading.Event()
        try:
            models = await run_in_threadpool(load)
            timer = loop.call_later(self._limits.request_seconds, stop.set)

            def compute() -> Response:
                started = time.perf_counter()
                threads = 1 if characters < _ONE_THREAD_CHARACTERS else self._threads
                with runtime.use(threads=threads, stop=stop):
                    found = work(models)
                timing = f"compute;dur={1e3 * (time.perf_counter() - started):.2f}"
                return Json(found, headers={"Server-Timing": timing})

            try:
                return await loop.run_in_executor(self._executor, compute)
            finally:
                timer.cancel()
        except Cancelled:
            cause = f"the answer took more than {self._limits.request_seconds} s"
            raise TooLarge(cause, fix="send less at once, or submit a job") from None
        finally:
            stop.set()
            self._waiting -= 1
