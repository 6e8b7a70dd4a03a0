"""Ctrl-C and SIGTERM, at whatever moment they come."""

import _thread
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NoReturn

_RETRY_S = 0.01


@contextmanager
def interruptible() -> Iterator[None]:
    """Either signal raises `KeyboardInterrupt`, which ends the block silently. For programs only.

    Inside an import that exception often comes out as another, and inside a finaliser it is lost.
    """
    interrupted = False

    def interrupt(*_: object) -> NoReturn:
        nonlocal interrupted
        interrupted = True
        raise KeyboardInterrupt

    def on_unraisable(lost: Any) -> None:
        if isinstance(lost.exc_value, KeyboardInterrupt):
            threading.Timer(_RETRY_S, _thread.interrupt_main).start()
        else:
            sys.__unraisablehook__(lost)

    sys.unraisablehook = on_unraisable
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, interrupt)
        yield
    except BaseException:
        if not interrupted:
            raise
