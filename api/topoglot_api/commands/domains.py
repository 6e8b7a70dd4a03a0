"""`domains` and `share`: looking at an atlas's domains, and making new versions of the atlas."""

from typing import Annotated, Any

import typer

from topoglot_api.command import Run, command
from topoglot_api.commands.atlas_tools import AtlasName
from topoglot_api.summaries import describe_atlas
from topoglot_api.tables import table
from topoglot_tasks.domains.spec import DropSpec, MergeSpec, RenameSpec, ShareSpec
from topoglot_tasks.spec import Spec


@command(compute=False, server=True)
def list_domains(run: Run, atlas: AtlasName) -> None:
    """List an atlas's domains, with their sizes and names."""
    from topoglot.atlas.browsing import outline_of
    from topoglot.atlas.manifest import Manifest

    manifest = Manifest.load(run.model(atlas))
    domains = [outline_of(manifest, domain) for domain in manifest.clusters]
    rows = [
        [d["id"], *_sizes(d), f"{d['share']:.1%}", len(d["topics"]), d["name"]] for d in domains
    ]
    header = "domain", "documents", "words", "share", "topics", "name"
    run.show({"domains": domains}, table(header, rows))


@command(compute=False, server=True)
def show(
    run: Run,
    atlas: AtlasName,
    domain: Annotated[str, typer.Argument(metavar="DOMAIN", help="The domain's id or name.")],
) -> None:
    """Show a domain's terms, its topics and its most typical documents."""
    from topoglot.atlas import Atlas

    found = Atlas.load(run.model(atlas)).describe_domain(domain)
    topics = [[topic["id"], *_sizes(topic), topic["name"]] for topic in found["topics"]]
    lines = [
        "Domain {id}: {name}".format(**found),
        "{documents:,} documents ({share:.1%} of all) with {words:,} words.".format(**found),
        f"Terms: {', '.join(found['terms'])}\n",
        table(["topic", "documents", "words", "name"], topics),
    ]
    if found["typical"]:
        lines.append("\nTypical documents:")
    for document in found["typical"]:
        lines += (
            f"  {_printable(document['title'])}",
            f"    {_printable(document['url'] or document['id'])}",
        )
    run.show(found, "\n".join(lines))


@command(RenameSpec, job=True, result=True)
def rename(run: Run, **options: Any) -> None:
    """Make a version of an atlas in which a domain has another name. Updates keep that name."""
    _make(run, RenameSpec, options)


@command(MergeSpec, job=True, result=True)
def merge(run: Run, **options: Any) -> None:
    """Make a version of an atlas in which several domains are one, with the first one's id."""
    _make(run, MergeSpec, options)


@command(DropSpec, job=True, result=True)
def drop(run: Run, **options: Any) -> None:
    """Make a version of an atlas without some domains. Updates leave such documents out too."""
    _make(run, DropSpec, options)


@command(ShareSpec, job=True, result=True)
def share(run: Run, **options: Any) -> None:
    """Make a copy of an atlas without its documents and their ids, titles and URLs.

    The n-grams of its language models still reveal passages of the text, unless you give --no-lms.
    """
    _make(run, ShareSpec, options)


def _make(run: Run, spec: type[Spec], options: dict[str, Any]) -> None:
    done = run.job(spec, **options)
    run.show(done.describe(), describe_atlas(done.summary))


def _sizes(group: dict[str, Any]) -> tuple[str, str]:
    return f"{group['documents']:,}", f"{group['words']:,}"


def _printable(text: str) -> str:
    """A crawled page must not send control characters to the terminal."""
    return "".join(filter(str.isprintable, text))
