"""`train` and `align`: the commands on parallel text."""

import logging
import shutil
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from topoglot.mt.alignment.settings import DEFAULT_SYMMETRISATION, Symmetrisation
from topoglot.mt.parallel.settings import PairFilterSettings, describe_skipped
from topoglot.mt.phrases.settings import PhraseSettings, Smoothing
from topoglot_api.command import Run, Seed, command
from topoglot_tasks.train.spec import AlignSpec, TrainSpec

Names = list[str] | None


def _files(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text, show_default=False)


def _number(text: str) -> Any:
    return typer.Option(metavar="N", help=text)


Src = Annotated[Names, _files("Source text, a sentence a line, or WMT SGML. Repeat for more.")]
Tgt = Annotated[Names, _files("The translation of each --src.")]
Corpus = Annotated[Names, _files("Both languages in one file: TSV, CSV, TMX or JRC-Acquis links.")]
Documents = Annotated[Names, _files("The TEI files, or their folder, for JRC-Acquis links.")]
Language = Annotated[str | None, typer.Option(metavar="CODE", help="Default: from file names.")]
Pretokenized = Annotated[bool, typer.Option("--pretokenized", help="Split at whitespace only.")]
Method = Annotated[Symmetrisation, typer.Option(help="How the two directions' links combine.")]


@command(job=True, result=True)
def train(
    run: Run,
    src: Src = None,
    tgt: Tgt = None,
    corpus: Corpus = None,
    documents: Documents = None,
    dev_src: Annotated[Names, _files("Source text to tune on.")] = None,
    dev_tgt: Annotated[Names, _files("The translation of each --dev-src.")] = None,
    src_lang: Language = None,
    tgt_lang: Language = None,
    separate: Annotated[
        bool, typer.Option("--separate", help="Keep a phrase table and LM for each corpus.")
    ] = False,
    clusters: Annotated[
        str,
        typer.Option(
            metavar="auto|K", help="Domains to find in the pairs, for adaptation; 1: none."
        ),
    ] = "auto",
    pretokenized: Pretokenized = False,
    alignment: Annotated[Names, _files("Your own i-j links, for each corpus.")] = None,
    symmetrisation: Method = DEFAULT_SYMMETRISATION,
    order: Annotated[int, _number("Of the language model.")] = 5,
    max_length: Annotated[int, _number("Skip longer sentences.")] = PairFilterSettings.max_length,
    max_ratio: Annotated[
        float, _number("Skip pairs with one side more than N times as long as the other.")
    ] = PairFilterSettings.max_ratio,
    max_phrase_length: Annotated[int, _number("In words.")] = PhraseSettings.max_phrase_length,
    max_translations: Annotated[
        int, _number("Kept for each source phrase.")
    ] = PhraseSettings.max_translations,
    min_count: Annotated[
        int, _number("Drop rarer phrase pairs, except those of single source words.")
    ] = PhraseSettings.min_count,
    smoothing: Annotated[
        Smoothing, typer.Option(help="Of phrase probabilities.")
    ] = PhraseSettings.smoothing,
    seed: Seed = 0,
) -> None:
    """Train a translation system on parallel text, and tune it if a development set is given."""
    done = run.job(
        TrainSpec,
        src=src or [],
        tgt=tgt or [],
        corpus=corpus or [],
        documents=documents or [],
        dev_src=dev_src or [],
        dev_tgt=dev_tgt or [],
        alignment=alignment or [],
        src_lang=src_lang,
        tgt_lang=tgt_lang,
        separate=separate,
        clusters=clusters,
        pretokenized=pretokenized,
        symmetrisation=symmetrisation,
        order=order,
        cleaning=PairFilterSettings(max_length=max_length, max_ratio=max_ratio),
        phrases=PhraseSettings(
            max_phrase_length=max_phrase_length,
            max_translations=max_translations,
            min_count=min_count,
            smoothing=smoothing,
        ),
        seed=seed,
    )
    summary = done.summary
    lines = [
        f"Trained {run.out or run.name} ({'-'.join(summary['languages'])}): "
        f"{summary['phrase_pairs']:,} phrase pairs from {summary['pairs']:,} sentence pairs"
        + (f" in {len(summary['clusters'])} clusters." if summary["clusters"] else "."),
        f"Pairs skipped: {describe_skipped(summary['skipped'])}.",
        f"Tuned: BLEU on the development set went from {tuning['bleu_before']:.2f} "
        f"to {tuning['bleu']:.2f}."
        if (tuning := summary.get("tuning"))
        else "Not tuned: give --dev-src and --dev-tgt, or run `topoglot tune`.",
    ]
    run.show(done.describe(), "\n".join(lines))


@command(job=True)
def align(
    run: Run,
    src: Src = None,
    tgt: Tgt = None,
    corpus: Corpus = None,
    documents: Documents = None,
    src_lang: Language = None,
    tgt_lang: Language = None,
    pretokenized: Pretokenized = False,
    symmetrisation: Method = DEFAULT_SYMMETRISATION,
    tokens: Annotated[
        bool,
        typer.Option("--tokens", help="Print source tokens, target tokens and links, by tabs."),
    ] = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Default: standard output.")
    ] = None,
) -> None:
    """Print a line of 0-based source-target word links for each sentence pair."""
    done = run.job(
        AlignSpec,
        out=out,
        src=src or [],
        tgt=tgt or [],
        corpus=corpus or [],
        documents=documents or [],
        src_lang=src_lang,
        tgt_lang=tgt_lang,
        pretokenized=pretokenized,
        symmetrisation=symmetrisation,
        tokens=tokens,
    )
    if any(done.summary["skipped"].values()):
        skipped = describe_skipped(done.summary["skipped"])
        logging.getLogger("topoglot").warning("pairs left without links: %s", skipped)
    if out:
        run.show(done.describe(), "")
    elif run.json:
        lines = done.path.read_bytes().decode().split("\n")[:-1]
        run.show(done.describe() | {"alignments": lines}, "")
    else:
        with done.path.open("rb") as file:
            shutil.copyfileobj(file, sys.stdout.buffer)
