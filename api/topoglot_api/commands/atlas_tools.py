"""Commands that put an atlas to work for people with other decoders."""

import logging
import shutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import orjson
import typer

from topoglot_api.command import Run, command
from topoglot_api.commands.lm_options import Alphabet, Spoken
from topoglot_api.commands.reading_options import Format, IdField, SkipBad, TextField, read_settings
from topoglot_api.tables import table
from topoglot_tasks.settings import parse_size

AtlasName = Annotated[str, typer.Argument(metavar="ATLAS", help="An atlas's path or name.")]

log = logging.getLogger("topoglot")


@command(job=True)
def select(
    run: Run,
    atlas: AtlasName,
    docs: Annotated[list[str], typer.Argument(help="The documents to choose from.")],
    like: Annotated[list[str], typer.Option(metavar="SAMPLE", help="Text of the wanted kind.")],
    words: Annotated[int, typer.Option(metavar="N", help="The most words to select.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output.")
    ] = None,
    format: Format = None,
    text_field: TextField = None,
    id_field: IdField = None,
    skip_bad: SkipBad = False,
) -> None:
    """Print the documents that together are most like SAMPLE, best first, as JSON Lines."""
    from topoglot_tasks.select.spec import SelectSpec

    fields = {"docs": docs, "like": like, "words": words, "reading": read_settings(locals())}
    done = run.job(SelectSpec, atlas=atlas, out=out, **fields)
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
        typer.Option(help="Of the adapted model. Default: that of the list's own models."),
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


@command(job=True, result=True)
def export(
    run: Run,
    atlas: AtlasName,
    sample: Annotated[
        list[str] | None,
        typer.Option("--for", metavar="SAMPLE", help="Write the one mixture that fits this text."),
    ] = None,
    cluster: Annotated[
        list[int] | None, typer.Option(metavar="ID", help="Write only these clusters' models.")
    ] = None,
    size: Annotated[
        str | None, typer.Option("--size", metavar="SIZE", help="Prune each file to this: 50M.")
    ] = None,
    compress: Annotated[bool, typer.Option("--compress", help="Write .arpa.gz.")] = False,
    spoken: Spoken = False,
    alphabet: Alphabet = None,
    order: Annotated[
        int | None, typer.Option(metavar="N", help="Of --spoken models. Default: the atlas's.")
    ] = None,
) -> None:
    """Write each cluster's model and the total model as ARPA, with their word list."""
    from topoglot_tasks.export.spec import ExportSpec

    done = run.job(
        ExportSpec,
        atlas=atlas,
        sample=sample or [],
        cluster=cluster or [],
        size_bytes=None if size is None else parse_size(size, "--size"),
        compress=compress,
        spoken=spoken,
        alphabet=alphabet,
        order=order,
    )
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
