"""Keeping the default ids of a new crawl apart from those of the atlas that it is added to.

A document without an id gets `FILE:LINE`. If each week's file has the same name, the later weeks
get `FILE@DIGEST:LINE` instead, with the first digits of the hash of their file.
"""

import re
from collections.abc import Collection, Sequence

import orjson

from topoglot.atlas import layout
from topoglot.atlas.pipeline.parts import Part
from topoglot.atlas.pipeline.repeats import in_groups
from topoglot.planning import File, Needs, Plan, Ref, Summary, TaskContext, task

_NAMES = "names.json"
# `clean` and `label` write default ids into their rows, so ids may name files that are not given.
_FILE_OF_RECORDS = re.compile(r"(?i)\.(ndjson|jsonl?|parquet|[ct]sv|txt|ve?rt)(\.\w{2,3})?$")


def plan_used_names(plan: Plan, old: Sequence[Part], files: list[File]) -> list[Ref]:
    """Return lists of the names of files that the ids of the `old` parts start with."""
    names, needs = [file.name for file in files], Needs(seconds=0.1)
    groups = in_groups(old, 0, is_old=True) if files else []
    return [plan.add(find_used_names, needs, parts=g.parts, names=names) / _NAMES for g in groups]


@task()
def find_used_names(ctx: TaskContext, *, parts: list[Part], names: list[str]) -> Summary:
    from topoglot.atlas.documents import read_entries

    given, used = set(names), set()
    for part in parts:
        for entry in read_entries(ctx.path(part.folder / layout.PART_ENTRIES)):
            name, line = _split(entry.id)
            if name in given or (line and _FILE_OF_RECORDS.search(name)):
                used.add(name)
    (ctx.out / _NAMES).write_bytes(orjson.dumps(sorted(used)))
    return {}


def load_used_names(ctx: TaskContext, lists: list[Ref]) -> set[str]:
    return {name for ref in lists for name in orjson.loads(ctx.path(ref).read_bytes())}


def unused_id(id_: str, file: File, used: Collection[str]) -> str:
    """Return the id of a document of `file`, marked with its digest if the name in it is used."""
    name, line = _split(id_)
    return f"{name}@{file.digest[:8]}{line}" if name in used else id_


def _split(id_: str) -> tuple[str, str]:
    """Split `FILE:LINE` before its colon. Any other id is a name alone."""
    name, colon, line = id_.rpartition(":")
    return (name, colon + line) if colon and line.isdigit() else (id_, "")
