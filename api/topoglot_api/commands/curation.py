"""`clean`, `label` and `sample`: handing a crawl back as shards of rows."""

import logging
from typing import Any

from topoglot.text.documents.dropped import DROPPED_FILE, listed_counts
from topoglot_api.command import Run, command
from topoglot_tasks.curation.spec import CleanSpec, LabelSpec, SampleSpec

log = logging.getLogger("topoglot")


@command(CleanSpec, job=True, result=True)
def clean(run: Run, **options: Any) -> None:
    """Write a crawl's clean documents with all their fields, and list those that were dropped."""
    done = run.job(CleanSpec, **options)
    run.show(done.describe(), _described(done.summary, []))
    if "other language" in done.summary["dropped"] and "lang" not in options:
        log.info("Only the commonest language was kept. --split keeps each in its own folder.")


@command(LabelSpec, job=True, result=True)
def label(run: Run, **options: Any) -> None:
    """Write every row with its language, domain, topic and fluency."""
    done = run.job(LabelSpec, **options)
    rows = done.summary["domains"]
    if count := done.summary["without_domain"]:
        rows = [*rows, {"id": "none", "documents": count, "name": ""}]
    run.show(done.describe(), _described(done.summary, _table(rows, "documents")))


@command(SampleSpec, job=True, result=True)
def sample(run: Run, **options: Any) -> None:
    """Write a mix of labelled rows, in which each domain has its share of the words."""
    from topoglot.curation.sampling import describe_shortfall

    done = run.job(SampleSpec, **options)
    table = _table(done.summary["domains"], "documents", "words", "available")
    run.show(done.describe(), _described(done.summary, table))
    if shortfall := describe_shortfall(done.summary):
        log.warning("%s%s", shortfall, "" if options.get("fill") else " --fill makes up for them.")


def _table(domains: list[dict[str, Any]], *columns: str) -> list[str]:
    lines = ["  ".join([f"{'domain':>6}", *(f"{column:>13}" for column in columns), "name"])]
    for row in domains:
        counts = (f"{row[column]:>13,}" for column in columns)
        lines.append("  ".join([f"{row['id']:>6}", *counts, row["name"] or ""]).rstrip())
    return lines


def _described(summary: dict[str, Any], table: list[str]) -> str:
    words = f", with {summary['words']:,} words" if "words" in summary else ""
    lines = [*table, f"Documents written: {summary['documents']:,}{words}."]
    if summary.get("languages"):
        lines.append(f"Languages: {listed_counts(summary['languages'])}.")
    if summary["dropped"]:
        lines.append(f"Documents in {DROPPED_FILE}: {listed_counts(summary['dropped'])}.")
    return "\n".join(lines)
