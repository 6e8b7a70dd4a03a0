"""`clean`, `label` and `sample` as plain calls, with no job database or workers."""

import tempfile
import warnings
from collections.abc import Callable, Mapping
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from topoglot.curation.settings import CleanCrawlSettings, LabelSettings, SampleSettings
from topoglot.errors import InputError
from topoglot.options import check_range
from topoglot.outputs import check_out, export
from topoglot.planning import File, Plan, Result, Summary
from topoglot.planning.local import local_file, local_model, run_plan
from topoglot.text.documents.given import Documents, files_of
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.files import expand

if TYPE_CHECKING:
    from topoglot.atlas import Atlas

Place = str | PathLike[str]


def clean(documents: Documents, out: Place, **options: Any) -> Summary:
    """Clean a crawl, and write the documents that stay with all their fields.

    Args:
        documents: Strings, records with a `text` field, `Path`s, or a pandas or Arrow column or
            table. A lone string is the name of a file, a folder or a pattern.
        out: The folder for `documents/` and `dropped.jsonl`. An earlier result there is replaced.
        **options: The options of `topoglot clean`, such as `to="parquet"` or `lang="de"`.

    Returns:
        The number of `documents`, their `languages`, and the number `dropped` for each reason.

    Raises:
        InputError: An option or a document is wrong, or `out` holds something else.
    """
    from topoglot.curation.cleaning import plan_clean

    settings = CleanCrawlSettings.from_options(**options)
    return _run(
        lambda p, files, _: plan_clean(p, files, settings), documents, settings.reading, out
    )


def label(atlas: "Atlas | Place", documents: Documents, out: Place, **options: Any) -> Summary:
    """Write every row with its `language`, `domain`, `domain_name`, `topic` and `fluency`.

    Args:
        atlas: An `Atlas`, or the folder of one. It needs no language models.
        documents: The rows, in any form that `clean` takes.
        out: The folder for `documents/` and `dropped.jsonl`. An earlier result there is replaced.
        **options: The options of `topoglot label`, such as `split=True` or `clean=True`.

    Returns:
        The number of `documents`, their `domains` and `languages`, and those `dropped` by reason.

    Raises:
        InputError: The atlas, an option or a document is wrong, or `out` holds something else.
    """
    from topoglot.curation.labelling import plan_label

    settings = LabelSettings.from_options(**options)
    folder = Path(atlas).expanduser() if isinstance(atlas, str | PathLike) else atlas.path
    model = local_model(folder)

    def planner(plan: Plan, files: list[File], _: Path) -> Result:
        return plan_label(plan, model, files, settings)

    return _run(planner, documents, settings.reading, out)


def sample(
    labelled: Documents,
    out: Place,
    *,
    words: int,
    weights: Mapping[Any, float] | Place | None = None,
    **options: Any,
) -> Summary:
    """Write a mix of labelled rows, in which each domain has its share of the words.

    Args:
        labelled: The result of `label`, or its rows in any form that `clean` takes.
        out: The folder for `documents/` and `dropped.jsonl`. An earlier result there is replaced.
        words: The most words to take, counted between whitespace if the language has spaces.
        weights: The weight of each domain by its id or name, or a file of them. The name `*`
            stands for each other domain. By default all domains have the same weight.
        **options: The options of `topoglot sample`, such as `min_fluency=0` or `fill=True`.

    Returns:
        The `documents` and `words` taken, in all and for each of the `domains`, and those
        `dropped` by reason. There is a warning if a domain has too few words.

    Raises:
        InputError: A weight or an option is wrong, or a row has no labels.
    """
    from topoglot.curation.sampling import describe_shortfall, plan_sample

    settings = SampleSettings.from_options(**options)
    check_range("words", words, 1, 2**56)

    def planner(plan: Plan, files: list[File], scratch: Path) -> Result:
        file = None
        if isinstance(weights, str | PathLike):
            file = local_file(expand([weights])[0])
        elif weights is not None:
            stored = {str(domain): str(weight) for domain, weight in weights.items()}
            (scratch / "weights").write_bytes(orjson.dumps(stored))
            file = local_file(scratch / "weights", "weights")
        return plan_sample(plan, files, file, int(words), settings)

    summary = _run(planner, labelled, settings.reading, out)
    if shortfall := describe_shortfall(summary):
        warnings.warn(shortfall, stacklevel=2)
    return summary


def _run(
    planner: Callable[[Plan, list[File], Path], Result],
    documents: Documents,
    reading: ReadSettings,
    out: Place,
) -> Summary:
    """Run a planner on the documents' files. Its work lies beside `out`, where there is room."""
    out = Path(out).expanduser()
    check_out(out, "corpus")
    out.resolve().parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".topoglot-", dir=out.resolve().parent) as name:
        scratch = Path(name)
        given = files_of(documents, reading, scratch, with_fields=True)
        if not (files := [local_file(*file) for file in given]):
            raise InputError("there are no documents", "give at least one")
        check_out(out, "corpus", files)
        summary = run_plan(lambda plan: planner(plan, files, scratch), scratch / "result")
        export(scratch / "result", out, "corpus", move=True)
    return summary
