"""Translates the parts of a text in parallel, and reports the finished parts as progress."""

from collections.abc import Callable, Sequence
from itertools import count
from typing import TypeVar

from topoglot import runtime

T = TypeVar("T")
R = TypeVar("R")


def translate_each(function: Callable[[T], R], parts: Sequence[T]) -> list[R]:
    """`parallel_map`, with the finished parts as progress. A lone part reports its own."""
    if len(parts) == 1:
        return [function(parts[0])]
    finished = count(1)

    def run(part: T) -> R:
        with runtime.use(on_progress=None):
            result = function(part)
        runtime.checkpoint(next(finished) / len(parts))
        return result

    return runtime.parallel_map(run, parts)
