"""`build`: from a crawl to an atlas."""

from typing import Annotated, Any

import typer

from topoglot.atlas import layout
from topoglot.atlas.settings import MapOptions, TermOptions
from topoglot.cluster.settings import Basis, ClusterSettings, Method
from topoglot.errors import InputError
from topoglot.lm.settings import LmSettings
from topoglot.text.cleaning.settings import DETECT, CleanSettings
from topoglot.text.documents import ReadSettings
from topoglot.text.files import read_lines
from topoglot_api.command import Run, Seed, command
from topoglot_api.commands import map_options as options
from topoglot_api.commands import reading_options as reading
from topoglot_api.summaries import describe_atlas
from topoglot_tasks.build.spec import AtlasOptions, BuildSpec
from topoglot_tasks.update.spec import UpdateSpec


@command(job=True, result=True)
def build(
    run: Run,
    crawl: Annotated[
        list[str] | None,
        typer.Argument(help="Files, folders, patterns or s3:// prefixes of documents."),
    ] = None,
    lang: Annotated[
        str | None, typer.Option(metavar="CODE", help="Default: that of most documents.")
    ] = None,
    pretokenized: options.Pretokenized = False,
    clusters: Annotated[
        str, typer.Option(metavar="auto|knee|knee2|K", help="Their number, or a rule for it.")
    ] = "auto",
    method: Annotated[Method, typer.Option(help="How clusters are formed.")] = "ward",
    basis: Annotated[Basis, typer.Option(help="What a linkage compares units by.")] = "words",
    order: Annotated[int, typer.Option(metavar="N", help="Of the language models.")] = 5,
    ranks: options.Ranks = 1,
    format: reading.Format = None,
    text_field: reading.TextField = None,
    id_field: reading.IdField = None,
    column: reading.Column = None,
    skip_bad: reading.SkipBad = False,
    keep: reading.Keep = None,
    base: reading.Base = None,
    remove_id: reading.RemoveId = None,
    remove_ids: reading.RemoveIds = None,
    remove_host: reading.RemoveHost = None,
    max_age: reading.MaxAge = None,
    date: reading.Date = None,
    grid: options.Grid = None,
    topology: options.Topology = MapOptions.topology,
    metric: options.Metric = MapOptions.metric,
    training: options.Training = MapOptions.training,
    embeddings: options.Embeddings = None,
    epochs: options.Epochs = MapOptions.epochs,
    ngrams: options.Ngrams = TermOptions.ngrams,
    weighting: options.Weighting = TermOptions.weighting,
    min_documents: options.MinDocuments = None,
    max_share: options.MaxShare = None,
    max_terms: options.MaxTerms = None,
    stop_words: options.StopWords = None,
    vocabulary: options.Vocabulary = None,
    seed: Seed = 0,
) -> None:
    """Map a crawl into domains, and build a language model for each and for all of it."""
    if not crawl and not base:
        raise InputError("there is no crawl to build from", "name its files, or give --from ATLAS")
    pretokenized |= column not in (None, "form")
    tokenizer = options.tokenizer_for([], lang or DETECT, pretokenized)
    count: Any = int(clusters) if clusters.isdecimal() and len(clusters) < 10 else clusters
    read = options.given(
        format=format,
        text_field=text_field,
        id_field=id_field,
        column=column,
        skip_bad=skip_bad or None,
    )
    chosen = AtlasOptions(
        reading=ReadSettings(**read),
        cleaning=CleanSettings.keeping(name for names in keep or [] for name in names.split(",")),
        tokenizer=tokenizer,
        terms=options.for_terms(
            run,
            tokenizer,
            stop_words,
            vocabulary,
            ngrams=ngrams,
            weighting=weighting,
            min_documents=min_documents,
            max_share=max_share,
            max_terms=max_terms,
        ),
        map=options.for_map(
            grid,
            topology=topology,
            metric=metric,
            training=training,
            epochs=epochs,
            seed=seed,
        ),
        clusters=ClusterSettings(clusters=count, method=method, basis=basis),
        lm=LmSettings(order=order),
    )
    common = {"crawl": crawl or [], "ranks": ranks}
    common |= {"today": reading.parse_date(date)} if date else {}
    lines = (
        line for path in run.files([remove_ids] if remove_ids else []) for line in read_lines(path)
    )
    ids = [*(remove_id or []), *filter(None, map(str.strip, lines))] or None
    removal = options.given(remove_ids=ids, remove_hosts=remove_host, max_age_days=max_age)
    if not base:
        if removal:
            raise InputError("only an update can remove documents", "add --from ATLAS")
        done = run.job(BuildSpec, embeddings=embeddings or [], **common, **dict(chosen))
    elif embeddings:
        raise InputError("an update places documents by their terms", "leave out --embeddings")
    else:
        changed = _changed(chosen) | {"reading": read}
        done = run.job(UpdateSpec, base=base, options=changed, **common, **removal)
    report = done.report(layout.REPORT)
    text = f"{describe_atlas(done.summary)}\nReport: {report}"
    run.show(done.describe() | {"report": report}, text)


def _changed(chosen: AtlasOptions) -> dict[str, dict[str, Any]]:
    """The options that differ from their defaults."""
    defaults = AtlasOptions().options()
    return {
        section: {name: value for name, value in values.items() if value != defaults[section][name]}
        for section, values in chosen.options().items()
    }
