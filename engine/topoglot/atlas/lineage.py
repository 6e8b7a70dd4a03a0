"""How the domains and topics of an updated atlas descend from the old ones."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from topoglot.atlas.manifest import Event
from topoglot.atlas.sources import Edits
from topoglot.cluster.summary import Cluster

C = TypeVar("C", bound=Cluster)

_LEADING_TERMS = 6  # A name still fits if most of its terms are among so many of the best.


def inherit_names(
    groups: Sequence[C], previous: Sequence[Cluster], remaining: Container[str] | None = None
) -> list[C]:
    """Give freshly named groups their old names, unless their content has moved away from them.

    After a removal, a name must also consist of words that are `remaining`.
    """
    old = {group.id: group for group in previous}
    return [
        replace(group, name=was.name, named_by_user=was.named_by_user)
        if (was := old.get(group.id)) and _still_fits(was, group, remaining)
        else group
        for group in groups
    ]


def events_between(
    before: Mapping[int, str], after: Mapping[int, str], edits: Edits
) -> list[Event]:
    """Say what has happened to the domains, given their names by id."""
    events: list[Event] = []
    for id_ in sorted(before.keys() | after.keys()):
        if id_ not in before:
            events.append({"id": id_, "event": "new"})
        elif id_ in edits.merges:
            events.append({"id": id_, "event": "merged", "into": edits.merges[id_]})
        elif id_ not in after:
            events.append({"id": id_, "event": "dropped" if id_ in edits.drops else "retired"})
        elif before[id_] != after[id_]:
            events.append({"id": id_, "event": "renamed", "was": before[id_]})
    return events


def _still_fits(old: Cluster, new: Cluster, remaining: Container[str] | None) -> bool:
    if old.named_by_user:
        return True
    doubtful = {*old.name.replace(", ", " ").split()} - {*" ".join(new.terms).split()}
    if remaining is not None and not all(word in remaining for word in doubtful):
        return False
    if not new.terms or (old.documents, old.words) == (new.documents, new.words):
        return True
    # A term of the name may since have become part of a phrase, or have lost one of its words.
    leading = {word for term in new.terms[:_LEADING_TERMS] for word in term.split()}
    fitting = [not leading.isdisjoint(term.split()) for term in old.name.split(", ")]
    return 2 * sum(fitting) > len(fitting)
