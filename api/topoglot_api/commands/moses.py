"""`import` and `export-moses`, and a `moses.ini` where a system is expected."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from topoglot.errors import InputError
from topoglot_api.command import Run, command
from topoglot_tasks.moses.spec import ImportSpec

if TYPE_CHECKING:
    from topoglot_api.running import Finished

_SMALL_MODEL_BYTES = 4_000_000  # Converting this much again is quicker than finding it stored.


@command(ImportSpec, job=True, result=True)
def import_(run: Run, **options: Any) -> None:
    """Convert a phrase-based Moses model into a system that takes and gives tokenised text."""
    done = _import(run, Path(options.pop("ini")), **options)
    counts = "{phrase_pairs:,} phrase pairs and {ngrams:,} n-grams".format_map(done.summary)
    run.show(done.describe(), f"Imported {counts} as {done.out or done.name}.")


def as_system(run: Run, name: str, *, used_here: bool = False) -> str:
    """A SYSTEM argument, with a `moses.ini` replaced by the system that it imports as.

    A small model that is `used_here`, not in a job, is left for the caller to convert.
    """
    if not Path(name).is_file():
        return name
    if used_here and sum(f.stat().st_size for f in _files(Path(name))) <= _SMALL_MODEL_BYTES:
        return name
    if run.detach:
        raise InputError("--detach cannot start from a moses.ini", "run `topoglot import`", name)
    return _import(run, Path(name), out=None, name=None).model


def _files(ini: Path) -> list[Path]:
    from topoglot.mt.moses.config import read_config

    return read_config(ini).files


def _import(run: Run, ini: Path, **options: Any) -> "Finished":
    return run.job(ImportSpec, ini=ini, files=_files(ini), **options)


@command()
def export_moses(
    run: Run,
    system: Annotated[str, typer.Argument(metavar="SYSTEM", help="A system's path or name.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder.")],
    text: Annotated[
        list[str] | None,
        typer.Option(
            "--for", metavar="FILE", help="Keep only this text's phrases, and tokenise it."
        ),
    ] = None,
) -> None:
    """Write a system as a Moses model: moses.ini, text tables and ARPA language models."""
    from topoglot.mt.moses.exporting import INI_FILE, export_system
    from topoglot.mt.system import System

    loaded = System.load(run.model(as_system(run, system)))
    source = loaded.source_tokenizer.encode_files(run.files(text)) if text else None
    with run.progress("export"):
        escaped = export_system(loaded, out, source)
    note = " Its words are escaped as Moses's tokenizer does it." * escaped
    run.show({"ini": str(out / INI_FILE), "escaped": escaped}, f"Wrote {out / INI_FILE}.{note}")
