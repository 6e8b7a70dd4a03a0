"""`topoglot serve`."""

from pathlib import Path
from typing import Annotated

import typer

from topoglot.errors import InputError
from topoglot_api.command import Run, command
from topoglot_api.server.limits import Limits
from topoglot_tasks.settings import parse_size, variable


@command(json=False, server=False)
def serve(
    run: Run,
    port: Annotated[
        int, typer.Option(min=0, max=65535, metavar="P", help="0 takes a free one.")
    ] = 8000,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    root: Annotated[
        list[str] | None,
        typer.Option(
            metavar="DIR|s3://PREFIX",
            help="A place that requests may read; repeat for more. Default: TOPOGLOT_ROOTS, "
            "separated by commas, or none.",
        ),
    ] = None,
    tls_cert: Annotated[
        Path | None, typer.Option(metavar="PEM", help="Speak HTTPS, with this certificate chain.")
    ] = None,
    tls_key: Annotated[
        Path | None, typer.Option(metavar="PEM", help="Its key, unless the same file holds it.")
    ] = None,
    max_upload: Annotated[
        str, typer.Option(metavar="SIZE", help="Of one file.")
    ] = f"{Limits.upload_bytes >> 30}G",
    max_jobs: Annotated[
        int, typer.Option(min=1, metavar="N", help="Unfinished at once.")
    ] = Limits.running_jobs,
    max_text: Annotated[
        int, typer.Option(min=1, max=250_000, metavar="N", help="Characters to translate at once.")
    ] = Limits.translate_characters,
) -> None:
    """Serve the HTTP API and its pages. Without TOPOGLOT_BROKER_URL it also runs the jobs."""
    from topoglot_api.server import app

    limits = Limits(
        upload_bytes=parse_size(max_upload, "--max-upload"),
        running_jobs=max_jobs,
        translate_characters=max_text,
    )
    roots = root or [place.strip() for place in variable("ROOTS").split(",") if place.strip()]
    if tls_key and not tls_cert:
        raise InputError("--tls-key needs --tls-cert")
    tls = app.tls_context(tls_cert, tls_key) if tls_cert else None
    app.serve(run.backend, host=host, port=port, roots=roots, limits=limits, tls=tls)
