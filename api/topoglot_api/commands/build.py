"""`build`: from a crawl to an atlas."""

from typing import Annotated, Any

import typer

from topoglot.atlas import layout
from topoglot.atlas.page_lists import read_page_list
from topoglot.atlas.settings import WORD_LISTS
from topoglot.errors import InputError
from topoglot.options import options_of
from topoglot.text.files import read_lines
from topoglot_api.command import Run, command
from topoglot_api.summaries import describe_atlas
from topoglot_tasks.build.spec import BuildSpec
from topoglot_tasks.update.spec import UpdateSpec


@command(BuildSpec, UpdateSpec, job=True, result=True)
def build(
    run: Run,
    ids_file: Annotated[
        str | None,
        typer.Option(
            "--remove-ids", metavar="FILE", help="Remove these pages, an id or URL a line."
        ),
    ] = None,
    **options: Any,
) -> None:
    """Map a crawl into domains, and build a language model for each and for all of it.

    With --from, the options that are not given keep the atlas's values.
    """
    if ids_file:
        listed = [name for path in run.files([ids_file]) for name in read_page_list(path)]
        options["remove_ids"] = [*options.get("remove_ids", ()), *listed]
    if "base" not in options:
        if "crawl" not in options:
            fix = "name its files, or give --from ATLAS"
            raise InputError("there is no crawl to build from", fix)
        for name in options.keys() - options_of(BuildSpec).keys():
            spelling = options_of(UpdateSpec)[name].spelling
            raise InputError(f"only an update takes {spelling}", "add --from ATLAS")
    elif "embeddings" in options:
        raise InputError("an update places documents by their terms", "leave out --embeddings")
    done = run.job(UpdateSpec if "base" in options else BuildSpec, **with_word_lists(run, options))
    report = done.report(layout.REPORT)
    text = f"{describe_atlas(done.summary)}\nReport: {report}"
    run.show(done.describe() | {"report": report}, text)


def with_word_lists(run: Run, options: dict[str, Any]) -> dict[str, Any]:
    """Read the word lists here, since a command may name them by pattern or by address."""
    named = [name for name in WORD_LISTS if options.get(name, "none") != "none"]
    return options | {name: _lines(run, options[name]) for name in named}


def _lines(run: Run, name: str) -> list[str]:
    return [line for path in run.files([name]) for line in read_lines(path)]
