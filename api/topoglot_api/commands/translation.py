"""The `translate` and `tune` commands."""

import shutil
import sys
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from topoglot.adapt.windows import window_characters
from topoglot.errors import InputError
from topoglot.neural.folder import is_neural
from topoglot.planning import File, Input
from topoglot_api.command import Run, command
from topoglot_api.commands.moses import as_system
from topoglot_tasks.translate.spec import TranslateSpec, TranslatingFiles
from topoglot_tasks.tune.spec import TuneSpec

if TYPE_CHECKING:
    from topoglot.translate.loading import Source
    from topoglot.translate.window_translator import WindowTranslator

_SHORT_BYTES = 100_000  # Up to here, starting a job would cost more than it could ever save.


@command(TranslatingFiles, job=True)
def translate(
    run: Run,
    system: Annotated[
        str, typer.Argument(help="A system's path or name, a moses.ini or hf:MODEL.")
    ],
    files: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="FILE", help="Text, JSON Lines or a document. Default: standard input."
        ),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="Write here. For several files it is a folder."),
    ] = None,
    **options: Any,
) -> None:
    """Translate text, one line out per line in.

    A text file is one document. JSON Lines of {"id", "text"} come back as JSON Lines.
    PO, XLIFF, HTML, Markdown, SRT and WebVTT files come back with their structure.
    """
    options["json"] = run.json
    request = TranslatingFiles.from_options(options | {"system": system})
    here, names = _InThisProcess(run, request), files or ["-"]

    def write(names: list[str], output: BinaryIO) -> Mapping[str, int]:
        """Write the translation of these files, and return how many lines failed each check."""
        elsewhere = run.server or run.detach
        inputs = [] if elsewhere else [file for name in names for file in run.resolver.files(name)]
        if (
            inputs
            and sum(f.size or Path(f.location).stat().st_size for f in inputs) <= _SHORT_BYTES
        ):
            return here.write(inputs, output)
        given = {"system": as_system(run, system), "files": inputs or names}
        done = run.job(TranslateSpec, **given, **options)
        with done.path.open("rb") as result:
            shutil.copyfileobj(result, output)
        return dict(done.summary.get("flags", {}))

    if out is None:
        return _report(write(names, sys.stdout.buffer))
    from topoglot.arrayfile import atomic_path
    from topoglot_api.commands.translated_files import destinations

    if run.detach:
        raise InputError("--out has to wait for the translation", "leave out --detach or --out")
    paths = destinations(names, out, request.reading.format)
    if request.draft and len(paths) > 1:
        raise InputError("with --out, a draft is for one file", "translate one file at a time")
    for name, path in paths.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        with atomic_path(path) as draft, draft.open("wb") as file:
            flags = write([name], file)
        _report(flags, f"{path}: ")


def _report(flags: Mapping[str, int], place: str = "") -> None:
    from topoglot.translate.streams import describe_flags

    if text := describe_flags(flags):
        sys.stdout.flush()
        typer.echo(place + text, err=True)


class _InThisProcess:
    """Translates short files without a job, and loads the models once for them all."""

    def __init__(self, run: Run, request: TranslatingFiles) -> None:
        self._run, self._request = run, request

    @cached_property
    def _sources(self) -> dict[str, list["Source"]]:
        return {
            kind: [source for each in group for source in _sources(self._run, kind, each)]
            for kind, group in self._request.inputs().items()
        }

    @cached_property
    def _translator(self) -> "WindowTranslator":
        from topoglot.translate.loading import PathLoader, load_translation

        return load_translation(PathLoader(), self._request.settings, **self._sources)

    def write(self, files: list[File], output: BinaryIO) -> Mapping[str, int]:
        from topoglot.translate import streams

        run, request = self._run, self._request
        format_, checks = request.reading.format, request.reading.checks
        streams.check_output([file.name for file in files], format_, request.output, checks)
        place = self._sources["system"][0].place
        size = window_characters(isinstance(place, Path) and is_neural(place))
        named = [(run.context.path(file), file.name) for file in files]
        draft = run.files([request.draft.name])[0] if request.draft else None
        windows = list(streams.read_windows(named, format_, size, draft))
        translator = self._translator
        with run.progress("translate"):
            translated = translator.translate_windows(windows)
        originals = streams.structured_documents(named, format_)
        output.writelines(streams.render(translated, request.output, checks, originals))
        return streams.count_flags(translated)


def _sources(run: Run, kind: str, given: Input) -> list["Source"]:
    from topoglot.mt import moses
    from topoglot.translate.loading import Source

    if isinstance(given, File):
        return [Source(given.name, path) for path in run.files([given.name])]
    if kind not in ("system", "alternatives"):
        return [Source(given.name, run.model(given.name))]
    path = run.model(as_system(run, given.name, used_here=True))
    return [Source(given.name, moses.load_system(path) if path.is_file() else path)]


@command(TuneSpec, job=True, result=True)
def tune(run: Run, **options: Any) -> None:
    """Tune a system's weights for one way of adapting; those for the others are kept.

    Repeat --src and --tgt: each pair is one document. SYSTEM may also be a moses.ini.
    """
    done = run.job(TuneSpec, **options | {"system": as_system(run, options["system"])})
    summary = done.summary
    if "weight" in summary:
        text = "with --weight {weight:g} on {pairs:,} pairs: BLEU {bleu_before:.1f} to {bleu:.1f}."
        return run.show(done.describe(), f"Tuned {done.out or done.name} {text.format(**summary)}")
    run.show(
        done.describe(),
        f"Tuned {done.out or done.name} for --adapt {summary['adapt']}"
        f" on {summary['pairs']:,} pairs ({summary['skipped']:,} skipped)"
        f" in {len(summary['rounds'])} rounds:"
        f" BLEU {summary['bleu_before']:.1f} to {summary['bleu']:.1f}.",
    )
