"""`classify`: label documents with a map of labelled ones."""

from pathlib import Path
from typing import Annotated

import typer

from topoglot.atlas.settings import MapOptions
from topoglot.som.settings import Classifier
from topoglot.text.documents import ReadSettings
from topoglot_api.command import Run, Seed, command
from topoglot_api.commands import map_options as options
from topoglot_api.commands import reading_options as reading
from topoglot_tasks.classify.spec import ClassifySpec

_THESIS_MAP = {"training": "online", "epochs": 100}
_THESIS_TERMS = {"ngrams": 7, "weighting": "tf-idf", "min_documents": 10}


@command(job=True)
def classify(
    run: Run,
    train: Annotated[list[str], typer.Option(metavar="FILE", help="Documents with labels.")],
    test: Annotated[list[str], typer.Option(metavar="FILE", help="Documents to label.")],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the labels here, as JSON Lines.")
    ] = None,
    only: Annotated[
        str, typer.Option(metavar="A,B", help="Use just the documents whose one label is listed.")
    ] = "",
    classifier: Annotated[Classifier | None, typer.Option(help="Default: prototypes.")] = None,
    thesis: Annotated[
        bool, typer.Option("--thesis", help="Default to the settings of Bungum's thesis.")
    ] = False,
    lang: options.Language = None,
    pretokenized: options.Pretokenized = False,
    ranks: options.Ranks = 1,
    format: reading.Format = None,
    text_field: reading.TextField = None,
    id_field: reading.IdField = None,
    grid: options.Grid = None,
    topology: options.Topology = MapOptions.topology,
    metric: options.Metric = MapOptions.metric,
    training: options.Training = None,
    epochs: options.Epochs = None,
    ngrams: options.Ngrams = None,
    weighting: options.Weighting = None,
    min_documents: options.MinDocuments = None,
    max_share: options.MaxShare = 1,
    max_terms: options.MaxTerms = None,
    stop_words: options.StopWords = None,
    vocabulary: options.Vocabulary = None,
    seed: Seed = 0,
) -> None:
    """Label documents with a map of labelled ones, and give the F1 scores if they have labels."""
    map_ = options.given(training=training, epochs=epochs)
    terms = options.given(ngrams=ngrams, weighting=weighting, min_documents=min_documents)
    if thesis:
        map_, terms, classifier = _THESIS_MAP | map_, _THESIS_TERMS | terms, classifier or "vote"
    terms |= {"max_share": max_share, "max_terms": max_terms}
    tokenizer = options.tokenizer_for(train, lang, pretokenized)
    done = run.job(
        ClassifySpec,
        out=out,
        train=train,
        test=test,
        only=[label.strip() for label in only.split(",") if label.strip()],
        reading=ReadSettings(
            **options.given(format=format, text_field=text_field, id_field=id_field)
        ),
        tokenizer=tokenizer,
        terms=options.for_terms(run, tokenizer, stop_words, vocabulary, **terms),
        map=options.for_map(grid, topology=topology, metric=metric, seed=seed, **map_),
        classifier=classifier or "prototypes",
        ranks=ranks,
    )
    found = done.summary
    if found["micro_f1"] is None and not out and not run.json:
        text = done.path.read_text(encoding="utf-8")
    else:
        text = f"Labelled {found['test']:,} documents with {found['labels']:,} labels."
        if found["micro_f1"] is not None:
            text += f" F1: {found['micro_f1']:.4f} micro, {found['macro_f1']:.4f} macro."
    run.show(done.describe(), text)
