"""`topoglot gc` and `topoglot doctor`."""

from typing import Annotated

import typer

from topoglot_api.command import Run, command
from topoglot_api.tables import table
from topoglot_tasks.settings import format_size, parse_duration


@command(compute=False, server=True)
def gc(
    run: Run,
    older_than: Annotated[
        str, typer.Option(metavar="TIME", help="Keep what was used more recently, as in 7d.")
    ] = "0s",
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would go.")] = False,
) -> None:
    """Free the artifacts that no name or running job needs. It is safe beside running jobs."""
    older_than_s = parse_duration(older_than, "--older-than")
    if run.client:
        freed = run.client.gc(older_than_s=older_than_s, dry_run=dry_run)
    else:
        from topoglot_tasks.coordinator import Coordinator

        run.backend.release_reserve()
        coordinator = Coordinator(run.backend)
        coordinator.clear_abandoned()
        freed = coordinator.catalog.clean(older_than_s=older_than_s, dry_run=dry_run)
        run.backend.keep_reserve()
    verb = "Would free" if dry_run else "Freed"
    text = f"{verb} {format_size(freed.size_bytes)} in {freed.artifacts + freed.strays} artifacts."
    if not (older_than_s or freed.artifacts):
        text += " Whatever a job has used is spared until it has been over for 30 s."
    run.show(vars(freed), text)


@command(compute=False, server=True)
def doctor(
    run: Run,
    only: Annotated[
        list[str] | None, typer.Argument(metavar="[CHECK...]", help="Default: all.")
    ] = None,
) -> None:
    """Check the home, database, store, models, broker, workers, schedules and MPI.

    It exits with 1 if a check fails. `models` reads every file of every registered model.
    With --server, the server makes the checks, all but MPI's.
    """
    from topoglot_worker.health import Check, chosen_checks, run_check

    names = chosen_checks(only or ())
    if run.client:
        status = run.client.status(verify="models" in names)
        checks = [Check(**each) for each in status.checks if each["name"] in names]
    else:
        checks = [run_check(name, run.backend) for name in names]
    rows = [(c.name, c.status, c.detail.replace("\n", "; ")) for c in checks]
    healthy = all(check.status != "failed" for check in checks)
    run.show({"ok": healthy, "checks": checks}, table(("CHECK", "STATUS", "DETAIL"), rows))
    if not healthy:
        raise typer.Exit(1)
