"""What running code may use (threads, memory) and how it reports progress and learns to stop.

A runner installs a `Runtime` with `use`; library calls made without one get every allowed core.
"""

import ctypes
import math
import os
import platform
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from dataclasses import dataclass, field, replace
from itertools import islice, pairwise
from pathlib import Path
from typing import Any, TypeVar

from topoglot.errors import Cancelled

T = TypeVar("T")
R = TypeVar("R")

_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUP_ROOT = Path("/sys/fs/cgroup")


def allowed_cpus() -> int:
    """The cores that this process may run on, or fewer if its cgroup has a CPU quota."""
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    for words in _cgroup_limits("cpu", ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
        quota_us, period_us = map(int, words)
        limits.append(math.ceil(quota_us / period_us))
    return min(limit or 1 for limit in limits)


def allowed_memory_bytes() -> int:
    """Physical memory, or the tightest limit on this process's cgroup or its ancestors."""
    limits = [int(words[0]) for words in _cgroup_limits("memory", ["memory.limit_in_bytes"])]
    return min([os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *limits])


def _cgroup_limits(controller: str, version_1_files: list[str]) -> Iterator[list[str]]:
    """The numbers of each limit that is set on this process's cgroup or one of its ancestors."""
    for entry in _CGROUP_MEMBERSHIP.read_text().splitlines() if _CGROUP_MEMBERSHIP.exists() else []:
        _, controllers, group = entry.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        for folder in (Path(group), *Path(group).parents):
            place = _CGROUP_ROOT / controllers / folder.relative_to("/")
            names = version_1_files if controllers else [f"{controller}.max"]
            with suppress(OSError):
                words = [word for name in names for word in (place / name).read_text().split()]
                if words and words[0].isdigit():  # No limit is written as "max" or "-1".
                    yield words


def reuse_freed_memory() -> None:
    """Have glibc keep freed blocks for the next batch, which spares the kernel clearing new pages.

    This affects the whole process, so it is for programs to call, not for libraries.
    """
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, top_pad, mmap_threshold = -1, -2, -3
        for option, size_mb in ((trim_threshold, 128), (top_pad, 64), (mmap_threshold, 32)):
            ctypes.CDLL(None).mallopt(option, size_mb << 20)


class ThreadBudget:
    """Cores shared by everything in a process. Each running task holds one and borrows the rest."""

    def __init__(self, size: int | None = None) -> None:
        self.size = size or allowed_cpus()
        self.slots = threading.Semaphore(self.size)

    @classmethod
    def for_caller(cls, size: int | None = None) -> "ThreadBudget":
        """A budget of which the calling thread already holds one core."""
        budget = cls(size)
        budget.slots.acquire()
        return budget


@dataclass(frozen=True, kw_only=True)
class Runtime:
    budget: ThreadBudget = field(default_factory=ThreadBudget.for_caller)
    memory_bytes: int = field(default_factory=lambda: allowed_memory_bytes() * 3 // 4)
    on_progress: Callable[[float], None] | None = None
    stop: threading.Event = field(default_factory=threading.Event)


_DEFAULT = Runtime()
_CURRENT: ContextVar[Runtime] = ContextVar("topoglot_runtime")


def current() -> Runtime:
    return _CURRENT.get(_DEFAULT)


@contextmanager
def use(*, threads: int | None = None, **fields: Any) -> Iterator[None]:
    """Run a block with some fields of the `Runtime` replaced; `threads` makes a new budget."""
    if threads is not None:
        fields["budget"] = ThreadBudget.for_caller(threads)
    token = _CURRENT.set(replace(current(), **fields))
    try:
        yield
    finally:
        _CURRENT.reset(token)


@contextmanager
def stage(start: float, stop: float) -> Iterator[None]:
    """Progress reported inside the block counts as the part from `start` to `stop` of the whole."""
    report = current().on_progress
    with use(on_progress=report and (lambda done: report(start + done * (stop - start)))):
        yield


def thread_count() -> int:
    """The most threads that `parallel_map` may use. Results must never depend on it."""
    return current().budget.size


def checkpoint(done: float | None = None) -> None:
    """Raise `Cancelled` if asked to stop; report the fraction `done` if it is given."""
    runtime = current()
    if runtime.stop.is_set():
        raise Cancelled("the work was cancelled")
    if done is not None and runtime.on_progress is not None:
        runtime.on_progress(done)


def parallel_map(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    """Apply `function` to each item, in the calling thread and on cores that are or become free.

    Items are drawn one at a time, so a generator is never read ahead. Results keep their order. Of
    several failures, that of the earliest item is raised. Calls may nest.
    """
    slots = current().budget.slots
    source = iter(items)
    lock = threading.Lock()
    results: list[Any] = []
    failures: dict[int, BaseException] = {}
    threads: list[threading.Thread] = []

    # `helper` is passed along, as a cycle of closures would keep the results alive until a GC.
    def work(helper: Callable[..., None]) -> None:
        while not failures:
            try:
                with lock:
                    index = len(results)
                    checkpoint()
                    drawn = list(islice(source, 1))
                    if not drawn:
                        return
                    results.append(None)
                    if slots.acquire(blocking=False):
                        context = copy_context()
                        thread = threading.Thread(target=context.run, args=(helper, helper))
                        threads.append(thread)
                        thread.daemon = True
                        thread.start()
                results[index] = function(drawn.pop())
            except BaseException as failure:
                failures.setdefault(index, failure)

    def assist(helper: Callable[..., None]) -> None:
        try:
            work(helper)
        finally:
            slots.release()

    work(assist)
    for thread in threads:
        thread.join()
    if failures:
        raise failures[min(failures)]
    return results


def parallel_stream(
    function: Callable[[T], R], items: Iterable[T], consume: Callable[[R], object]
) -> None:
    """Like `parallel_map`, but hand each result to `consume`, one at a time and in order.

    No more results exist at once than there are threads.
    """
    turn = threading.Condition()
    consumed, failed = 0, False

    def work(numbered: tuple[int, T]) -> None:
        nonlocal consumed, failed
        try:
            result = function(numbered[1])
            with turn:
                turn.wait_for(lambda: failed or consumed == numbered[0])
                if not failed:
                    consume(result)
                consumed += 1
        except BaseException:
            failed = True
            raise
        finally:
            with turn:
                turn.notify_all()

    parallel_map(work, enumerate(items))


def split_range(count: int, parts: int) -> list[tuple[int, int]]:
    """Cut `range(count)` into at most `parts` non-empty (start, stop) runs of near-equal length."""
    parts = max(1, min(parts, count))
    return list(pairwise(count * part // parts for part in range(parts + 1))) if count else []
