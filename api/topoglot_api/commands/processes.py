"""The service's long-running processes: `worker`, `beat` and `flower`."""

from typing import Annotated

import typer

from topoglot_api.command import Run, command
from topoglot_storage.records import QUEUES
from topoglot_tasks.settings import parse_duration


def _duration(summary: str) -> typer.models.OptionInfo:
    return typer.Option(metavar="TIME", help=summary)


@command(json=False, server=False)
def worker(
    run: Run,
    queues: Annotated[str, typer.Option(help="The kinds of work to take.")] = ",".join(QUEUES[1:]),
    concurrency: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Tasks at once. Default: one a core.")
    ] = None,
    wall_time: Annotated[str | None, _duration("Drain and exit within this time.")] = None,
    idle_exit: Annotated[str | None, _duration("Exit after so long with no job running.")] = None,
) -> None:
    """Run tasks from the broker at TOPOGLOT_BROKER_URL. SIGTERM lets running tasks finish."""
    from topoglot_worker.service import run_worker

    run_worker(
        run.backend,
        cores=run.threads,
        memory_bytes=run.memory_bytes,
        queues=[name.strip() for name in queues.split(",")],
        concurrency=concurrency,
        wall_time_s=parse_duration(wall_time, "--wall-time") if wall_time else None,
        idle_exit_s=parse_duration(idle_exit, "--idle-exit") if idle_exit else None,
    )


@command(compute=False, json=False)
def beat(
    run: Run,
    gc_every: Annotated[str, _duration("How often to run gc.")] = "1h",
    older_than: Annotated[str, _duration("Keep what was used more recently.")] = "7d",
) -> None:
    """Fire schedules, and have the workers run `gc` at intervals."""
    from topoglot_worker.beat import run_beat

    run_beat(
        run.backend,
        gc_every_s=max(1.0, parse_duration(gc_every, "--gc-every")),
        older_than_s=parse_duration(older_than, "--older-than"),
    )


@command(compute=False, json=False)
def flower(
    run: Run,
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="P")] = 5555,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
) -> None:
    """Serve Flower, Celery's monitor. Log in as `topoglot` with the token as password."""
    from topoglot_api.tokens import ensure_token
    from topoglot_worker.monitor.app import run_flower

    run_flower(run.backend, host=host, port=port, password=ensure_token(run.backend))
