"""`classify`: label documents with a map of labelled ones."""

from pathlib import Path
from typing import Annotated, Any

import typer

from topoglot.errors import InputError
from topoglot_api.command import Run, command
from topoglot_api.commands.build import with_word_lists
from topoglot_tasks.classify.spec import ClassifierSpec, ClassifySpec


@command(ClassifySpec, job=True)
def classify(
    run: Run,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the labels here, as JSON Lines.")
    ] = None,
    save: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Write the classifier here, for --model.")
    ] = None,
    test: Annotated[
        list[str] | None, typer.Option(metavar="FILE", help="Documents to label.")
    ] = None,
    thesis: Annotated[
        bool, typer.Option("--thesis", help="Default to the settings of Bungum's thesis.")
    ] = False,
    **options: Any,
) -> None:
    """Label documents with a map of labelled ones, and give the F1 scores if they have labels."""
    options = with_word_lists(run, options) | {"thesis": thesis}
    if not test and (out or not save):
        raise InputError("there are no documents to label", "give --test FILE, or just --save DIR")
    if save:
        if "model" in options:
            raise InputError("only a new classifier is saved", "leave out --save or --model")
        trained = run.job(ClassifierSpec, out=save, **options)
        if not test:
            text = "Trained on {train:,} documents with {labels:,} labels."
            run.show(trained.describe(), text.format(**trained.summary))
            return
    # After --save, this job reuses the tasks that trained the classifier.
    done = run.job(ClassifySpec, out=out, test=test, **options)
    found = done.summary
    if found["micro_f1"] is None and not out and not run.json:
        text = done.path.read_text(encoding="utf-8")
    else:
        text = f"Labelled {found['test']:,} documents with {found['labels']:,} labels."
        if found["micro_f1"] is not None:
            text += f" F1: {found['micro_f1']:.4f} micro, {found['macro_f1']:.4f} macro."
    run.show(done.describe(), text)
