"""Finding a domain by its id or name, and telling people about it."""

from typing import TYPE_CHECKING, Any

from topoglot.atlas.manifest import Manifest
from topoglot.cluster.summary import Cluster
from topoglot.errors import InputError

if TYPE_CHECKING:
    from topoglot.atlas.stored import StoredAtlas

_LONGEST_NAME = 100


def find_domain(manifest: Manifest, wanted: int | str) -> Cluster:
    """Return the domain with this id, or with this name in any letter case."""
    key = " ".join(str(wanted).split()).casefold()
    for domain in manifest.clusters:
        if key in (str(domain.id), domain.name.casefold()):
            return domain
    ids = ", ".join(str(domain.id) for domain in manifest.clusters)
    fix = f"give a whole name as `topoglot domains list` shows it, or one of {ids}"
    raise InputError(f"this atlas has no domain {key!r}", fix)


def checked_name(manifest: Manifest, domain: Cluster, name: str) -> str:
    """Return a new name for a domain with its spaces tidied, if it can tell that domain apart."""
    name = " ".join(name.split())
    if not 0 < len(name) <= _LONGEST_NAME or name.isdigit() or not name.isprintable():
        fix = f"give up to {_LONGEST_NAME} printable characters, not all of them digits"
        raise InputError(f"{name[: 2 * _LONGEST_NAME]!r} cannot be a domain's name", fix)
    for other in manifest.clusters:
        if other.id != domain.id and other.name.casefold() == name.casefold():
            fix = "choose another name, or merge the two"
            raise InputError(f"domain {other.id} is already called {other.name!r}", fix)
    return name


def outline_of(manifest: Manifest, domain: Cluster) -> dict[str, Any]:
    """Return a domain's size, share of the documents, terms and topics, as JSON data."""
    topics = [topic for topic in manifest.topics if topic.domain == domain.id]
    topics.sort(key=lambda topic: -topic.documents)
    return domain.brief() | {
        "share": domain.documents / sum(manifest.parts),
        "terms": domain.terms,
        "topics": [topic.brief() | {"terms": topic.terms} for topic in topics],
    }


def typical_documents(atlas: "StoredAtlas", domain: Cluster) -> list[dict[str, Any]]:
    """Return the id, title and URL of a domain's most typical documents, the best first."""
    found = {}
    for position, entry in enumerate(atlas.entries() if domain.typical else ()):
        if position in domain.typical:
            found[position] = {"id": entry.id, "title": entry.title, "url": entry.url}
    return [found[position] for position in domain.typical if position in found]
