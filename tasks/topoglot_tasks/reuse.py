"""Keeps loaded models from one task for the next, with their mapped pages and indexes."""

import threading
from collections.abc import Callable
from functools import lru_cache, wraps
from typing import ParamSpec, TypeVar, cast

P = ParamSpec("P")
R = TypeVar("R")


def keeping_the_last(load: Callable[P, R]) -> Callable[P, R]:
    """Remember the last result. Include the input among the arguments, as a path can be reused."""
    cached, lock = cast("Callable[P, R]", lru_cache(maxsize=1)(load)), threading.Lock()

    @wraps(load)
    def once(*args: P.args, **kwargs: P.kwargs) -> R:
        with lock:
            return cached(*args, **kwargs)

    return once
