"""Commands that put an atlas to work for people with other decoders."""

import logging
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any

import orjson
import typer

from topoglot_api.command import Run, command
from topoglot_api.tables import table
from topoglot_tasks.export.spec import ExportSpec
from topoglot_tasks.select.spec import SelectSpec

AtlasName = Annotated[str, typer.Argument(metavar="ATLAS", help="An atlas's path or name.")]

log = logging.getLogger("topoglot")


@command(SelectSpec, job=True)
def select(
    run: Run,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output.")
    ] = None,
    **options: Any,
) -> None:
    """Print the documents that together are most like SAMPLE, best first, as JSON Lines."""
    done = run.job(SelectSpec, out=out, **options)
    for reason, count in done.summary["dropped"].items():
        log.warning("Skipped %d record(s): %s.", count, reason)
    log.info("Selected {documents:,} documents with {words:,} words.".format(**done.summary))
    if out:
        run.show(done.describe(), "")
        return
    with done.path.open("rb") as selected:
        if run.json:
            run.show(done.describe() | {"selected": [*map(orjson.loads, selected)]}, "")
        else:
            shutil.copyfileobj(selected, sys.stdout.buffer)


@command()
def rescore(
    run: Run,
    atlas: AtlasName,
    nbest: Annotated[str, typer.Argument(help="Lines of: id ||| text ||| features ||| total.")],
    weight: Annotated[
        float | None,
        typer.Option(help="Of the adapted model. By default it is chosen from the list."),
    ] = None,
    best: Annotated[bool, typer.Option("--best", help="Print each id's best text only.")] = False,
) -> None:
    """Re-rank an n-best list with the mixture that fits it. Each file is one document."""
    from topoglot.atlas import Atlas, rescoring

    loaded = Atlas.load(run.model(atlas))
    ranked = []
    for path in run.files([nbest]):
        hypotheses = rescoring.rescore(loaded, rescoring.read_n_best(path), weight)
        ranked += [
            h for i, h in enumerate(hypotheses) if not (best and i and h.id == hypotheses[i - 1].id)
        ]
    if run.json:
        run.show({"hypotheses": [*map(asdict, ranked)]}, "")
    else:
        sys.stdout.writelines(f"{h.text if best else h}\n" for h in ranked)


@command(ExportSpec, job=True, result=True)
def export(run: Run, **options: Any) -> None:
    """Write each cluster's model and the total model as ARPA, with their word list."""
    done = run.job(ExportSpec, **options)
    if fit := done.summary.get("sample"):
        log.info("The atlas lacks {oov:,} of the sample's {words:,} words.".format(**fit))
    rows = [[m["file"], f"{m['ngrams']:,}", f"{m['bytes']:,}"] for m in done.summary["models"]]
    run.show(done.describe(), table(["file", "n-grams", "bytes"], rows))


@command()
def figures(
    run: Run,
    atlas: AtlasName,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder for the figures.")],
) -> None:
    """Write the map in each colouring, the dendrogram and the curves, as SVG and PNG."""
    from topoglot.atlas import Atlas
    from topoglot.atlas.report import write_figures

    paths = write_figures(Atlas.load(run.model(atlas)), out)
    run.show({"files": paths}, "\n".join(map(str, paths)))
