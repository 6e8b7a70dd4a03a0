"""The `demo` command: the whole main job on the bundled example."""

import logging
from pathlib import Path
from typing import Annotated

import typer

from topoglot.adapt.settings import MODES
from topoglot.text.files import expand, read_lines
from topoglot_api.command import Run, command
from topoglot_api.example import ATLAS_NAME, EXAMPLE, SYSTEM_NAME
from topoglot_api.tables import table

log = logging.getLogger("topoglot")

Lines = dict[str, list[str]]  # The keys are the names of documents.


@command()
def demo(
    run: Run,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the atlas and system here. Default: in the home."),
    ] = None,
) -> None:
    """Map a small crawl, train and tune a German-English system, and compare ways of adapting.

    The example is model-written. Every step runs for real. The models are registered as
    example-en and example-de-en.
    """
    folder = out or run.backend.settings.home / "demo"
    atlas, system = folder / "atlas", folder / "system"
    _make_models(run, atlas, system)

    from sacrebleu import corpus_bleu

    from topoglot import Translator

    log.info("4/4 Translating the test documents")
    translator = Translator.load(system, atlas)
    sources, references = _documents("de"), _documents("en")
    outputs: dict[str, Lines] = {
        mode: {name: translator.translate(lines, adapt=mode) for name, lines in sources.items()}
        for mode in MODES
    }
    bleu = {
        mode: {name: corpus_bleu(output[name], [references[name]]).score for name in output}
        for mode, output in outputs.items()
    }
    for scores in bleu.values():
        scores["mean"] = sum(scores.values()) / len(scores)
    examples = _examples(sources, outputs)
    report = atlas / "report.html"
    rows = [[mode, *(f"{score:.1f}" for score in scores.values())] for mode, scores in bleu.items()]
    text = [
        table(["document", "German", "--adapt none", "--adapt mix"], examples),
        table(["BLEU", *sources, "mean"], rows),
        f"Report: {report}",
        f"Try: topoglot translate {system} --atlas {atlas} {EXAMPLE / 'test' / 'park.de'}",
    ]
    if run.client:
        text.append(f"Or in a browser: {run.client.connection.url}/translate?example=1")
    data = {"bleu": bleu, "examples": examples, "report": report, "atlas": atlas, "system": system}
    run.show(data, "\n\n".join(text))


def _make_models(run: Run, atlas: Path, system: Path) -> None:
    from topoglot_tasks.build.spec import BuildSpec
    from topoglot_tasks.train.spec import TrainSpec
    from topoglot_tasks.tune.spec import TuneSpec

    log.info("1/4 Mapping the crawl into domains")
    run.job(BuildSpec, crawl=[EXAMPLE / "crawl.jsonl"], out=atlas, name=ATLAS_NAME)
    log.info("2/4 Training a German-English system")
    done = run.job(TrainSpec, src=[EXAMPLE / "train.de"], tgt=[EXAMPLE / "train.en"])
    log.info("3/4 Tuning it for each way of adapting")
    dev = {"src": [EXAMPLE / "dev" / "*.de"], "tgt": [EXAMPLE / "dev" / "*.en"]}
    for mode in MODES:
        kept = {"out": system, "name": SYSTEM_NAME} if mode == MODES[-1] else {}
        done = run.job(TuneSpec, system=done.model, atlas=atlas, adapt=mode, **kept, **dev)


def _documents(language: str) -> Lines:
    files = expand([EXAMPLE / "test" / f"*.{language}"])
    return {file.stem: list(read_lines(file)) for file in files}


def _examples(sources: Lines, outputs: dict[str, Lines]) -> list[list[str]]:
    """From each document, the first two lines that adaptation changes."""
    rows = []
    for name, lines in sources.items():
        triples = zip(lines, outputs["none"][name], outputs["mix"][name], strict=True)
        rows += [[name, source, plain, mix] for source, plain, mix in triples if plain != mix][:2]
    return rows
