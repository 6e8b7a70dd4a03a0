"""Progress on standard error: a bar on a terminal, an occasional line anywhere else."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

_BAR_AFTER_S = 0.3
_LINE_EVERY_S = 10.0


def format_duration(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{seconds:02}" if hours else f"{minutes}:{seconds:02}"


class Bar:
    def __init__(self, label: str) -> None:
        self.label = label
        self._started = self._printed = time.monotonic()
        self._display: Any = None
        self._drawing = threading.Lock()
        self._reported = self._shown = 0.0

    def update(self, fraction: float, detail: str = "", remaining_s: float | None = None) -> None:
        now = time.monotonic()
        if remaining_s is None and fraction > 0.01:
            remaining_s = (now - self._started) * (1 - fraction) / fraction
        fraction = self._onward(min(fraction, 1.0))
        left = "" if remaining_s is None else f"{format_duration(remaining_s)} left"
        if sys.stderr.isatty() or self._display:
            if now > self._started + _BAR_AFTER_S:
                with self._drawing:
                    self._draw(fraction, left, detail)
        elif now > self._printed + _LINE_EVERY_S:
            self._printed = now
            parts = filter(None, (f"{fraction:.0%}", left, detail))
            print(f"{self.label}: {', '.join(parts)}", file=sys.stderr)

    def close(self) -> None:
        if self._display:
            self._display.stop()

    def _onward(self, fraction: float) -> float:
        """Advance the bar. If a job's plan grows, the bar slows down instead of moving back."""
        if fraction > self._reported:
            self._shown += (1 - self._shown) * (fraction - self._reported) / (1 - self._reported)
        self._reported = fraction
        return self._shown

    def _draw(self, fraction: float, left: str, detail: str) -> None:
        if self._display is None:
            from rich.console import Console
            from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn

            self._display = Progress(
                TextColumn("{task.description}", markup=False),
                BarColumn(),
                TaskProgressColumn(),
                TextColumn("{task.fields[note]}", markup=False),
                console=Console(stderr=True),
                transient=True,
                redirect_stdout=sys.stdout.isatty(),
                refresh_per_second=4,
            )
            self._display.add_task(self.label, total=1.0, note="")
            self._display.start()
        note = f"{left}  {detail}".strip()
        self._display.update(self._display.task_ids[0], completed=fraction, note=note)


@contextmanager
def progress_bar(label: str) -> Iterator[Bar]:
    bar = Bar(label)
    try:
        yield bar
    finally:
        bar.close()
