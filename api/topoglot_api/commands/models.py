"""`topoglot models ...`"""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from topoglot.errors import InputError
from topoglot_api.command import Run, command
from topoglot_api.summaries import describe_atlas
from topoglot_api.tables import format_time, table

Reference = Annotated[str, typer.Argument(metavar="NAME[@VERSION]")]


@command(compute=False, server=True)
def list_models(run: Run, name: Annotated[str | None, typer.Argument()] = None) -> None:
    """List the versions of every name, or of one. A star marks the one that the name means."""
    versions = run.names.versions(name)
    rows = [
        ("*" * v.current, v, v.kind, format_time(v.created_at), v.job_id, v.objection)
        for v in versions
    ]
    run.show(
        {"models": versions},
        table(("", "MODEL", "KIND", "CREATED", "JOB", "NOT PROMOTED"), rows)
        if rows
        else "There are no registered models; --name registers a result.",
    )


@command(compute=False, server=True)
def show(run: Run, model: Reference) -> None:
    """Show what the job that made a version found: for an atlas, its clusters and what changed."""
    version = run.names.get(model)
    state = "current" if version.current else "not current"
    lines = [f"{version}: {version.kind}, {state}, made {format_time(version.created_at)}"]
    if version.kind == "atlas" and "clusters" in version.summary:
        lines.append(describe_atlas(version.summary))
    else:
        lines += [f"{k}: {v}" for k, v in version.summary.items() if not isinstance(v, dict | list)]
    run.show(asdict(version), "\n".join(lines))


@command(compute=False, server=True)
def add(
    run: Run,
    name: str,
    model: Annotated[str, typer.Argument(help="An atlas, system or language model.")],
) -> None:
    """Register a model as the current version of NAME. With --server it is uploaded."""
    from topoglot.planning import Model
    from topoglot_tasks.adoption import adopt

    if run.client:
        with run.progress("upload"):
            version = run.client.register(name, model)
    else:
        version = adopt(run.backend, name, run.resolver.resolve(Model(name=model)))
    run.show(asdict(version), f"{version.name} now means {version}.")


@command(compute=False, server=True)
def promote(run: Run, model: Reference) -> None:
    """Make a version the one that its name means. A bare name promotes its newest version."""
    version = run.names.promote(model)
    run.show(asdict(version), f"{version.name} now means {version}.")


@command(compute=False, server=True)
def rollback(run: Run, name: str) -> None:
    """Make a name mean the version that its current one replaced."""
    version = run.names.rollback(name)
    run.show(asdict(version), f"{version.name} now means {version}.")


@command(compute=False, server=True)
def remove(
    run: Run,
    model: Reference,
    keep: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Keep the N newest versions and the current one."),
    ] = None,
) -> None:
    """Forget a version, or a name with all its versions. `topoglot gc` then frees the files."""
    if keep is None:
        removed = run.names.remove(model)
    elif "@" in model:
        raise InputError("--keep goes with a name, not with one of its versions")
    else:
        older = run.names.versions(model)[: -keep or None]
        removed = [version for version in older if not version.current]
        for version in removed:
            run.names.remove(str(version))
    run.show({"removed": removed}, f"Removed {', '.join(map(str, removed)) or 'nothing'}.")


@command(compute=False, server=True)
def get(
    run: Run,
    model: Reference,
    out: Annotated[Path, typer.Option(metavar="PATH", help="Write the model here.")],
) -> None:
    """Write a self-contained copy of a registered model."""
    from topoglot.outputs import check_out, export
    from topoglot_tasks.resolve import named_model

    version = run.names.get(model)
    check_out(out, version.kind)
    if run.client:
        with run.progress("download"):
            run.client.download(str(version), out)
    else:
        run.backend.store.verify_before_copying(version.key)
        export(run.context.path(named_model(run.backend, model, version)), out, version.kind)
    run.show(asdict(version) | {"out": out}, f"Wrote {version} to {out}.")
