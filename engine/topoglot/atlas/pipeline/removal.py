"""Making a removal last: recording its bars, and keeping barred pages out of new crawls."""

import difflib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from topoglot import arrayfile
from topoglot.atlas import bars as bar_files
from topoglot.atlas import layout
from topoglot.atlas.bars import REMOVED_PAGE, Bars, PageMarks, Requests, address_mark, url_mark
from topoglot.atlas.pipeline.parts import Part, load_entries
from topoglot.atlas.pipeline.reading import CleanCrawl
from topoglot.atlas.pipeline.screening import leave_out, screened
from topoglot.atlas.sources import Removal, host_of, hosts_above
from topoglot.errors import InputError
from topoglot.planning import Model, Needs, Plan, Ref, Summary, TaskContext, task

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from topoglot.atlas.documents import Entry
    from topoglot.text.cleaning.fingerprints import Fingerprints


class Barring:
    """The bars of an atlas's next version: its own, less those lifted, plus those of a removal."""

    def __init__(
        self, plan: Plan, base: Model, parts: list[Part], removal: Removal, had_bars: bool
    ) -> None:
        self._plan, self._atlas_name = plan, base.name
        self._found: Summary = {"hosts": [], "pages": 0, "absent_hosts": {}, "lifted": 0, "new": 0}
        self.files: dict[str, Ref] = {}  # These go into the next version under their names.
        if had_bars or removal.changes_bars:
            searched = parts if removal.ids or removal.hosts else []
            needs = Needs(seconds=0.1)
            recorded = plan.add(record_bars, needs, base=base, parts=searched, removal=removal)
            self._found, self.files = plan.summary(recorded), {layout.BARS: recorded / layout.BARS}

    @property
    def hosts(self) -> tuple[str, ...]:
        return tuple(self._found["hosts"])

    @property
    def changed(self) -> bool:
        return bool(self._found["new"] or self._found["lifted"])

    def figures(self) -> Summary:
        """Return the numbers of bars for a job's summary, if there is anything to count."""
        found = self._found
        counts = {"hosts": len(self.hosts), "pages": found["pages"], "lifted": found["lifted"]}
        return {"bars": counts} if any(counts.values()) else {}

    def check_hosts(self, read: CleanCrawl) -> None:
        """Refuse to remove a host that neither the atlas nor the new crawl has."""
        for host, similar in self._found["absent_hosts"].items():
            if host not in read.barred_hosts:
                fix = "give --bar-host to bar a host that is yet to come"
                fix = f"did you mean {similar}? If not, {fix}" if similar else fix
                raise InputError(f"no document is on the host {host}", fix, self._atlas_name)

    def without_pages(self, read: CleanCrawl) -> CleanCrawl:
        """Return a new crawl without the barred pages. Barred hosts were left out in reading."""
        if not self._found["pages"]:
            return read
        plan, bars, needs = self._plan, self.files[layout.BARS], Needs(seconds=0.1)
        refs = [plan.add(drop_barred, needs, part=part, bars=bars) for part in read.parts]
        return screened(plan, read, refs, REMOVED_PAGE)


@task()
def record_bars(ctx: TaskContext, *, base: Model, parts: list[Part], removal: Removal) -> Summary:
    """Write the next version's bars, given the parts from which documents are being removed."""
    old = Bars.load(ctx.path(base, layout.BARS)) if layout.BARS in ctx.members(base) else Bars()
    old = old.without(removal.lifts, base.name)
    present = {host_of(entry.url) for entry in load_entries(ctx, parts) if entry.url}
    covered = {above for host in present for above in hosts_above(host)}
    hosts = tuple(sorted({*old.hosts, *removal.hosts, *removal.future_hosts}))
    pages = {name: PageMarks(address_mark(name)) for name in removal.ids} | old.pages
    found = _marks(ctx, parts, Requests(removal.ids)) if removal.ids else []
    for id_, marks in found:
        # An address or a place in a file may mean another text too, whose bar must not replace it.
        pages[f"{id_}~{marks.text[:8]}" if pages[id_].text else id_] = marks
    new = Bars(hosts, pages, old.lifted)
    new.save(ctx.out)
    absent = [host for host in removal.hosts if host not in covered and host not in old.hosts]
    return {
        "hosts": hosts,
        "pages": len(pages),
        "new": len(found) + len(new.names() - old.names() - dict(found).keys()),
        "lifted": len(old.lifted),
        "absent_hosts": {host: _most_similar(host, covered) for host in absent},
    }


def _most_similar(host: str, hosts: Collection[str]) -> str | None:
    return next(iter(difflib.get_close_matches(host, hosts, 1, cutoff=0.8)), None)


def _marks(ctx: TaskContext, parts: list[Part], wanted: Requests) -> list[tuple[str, PageMarks]]:
    """Return the marks of the wanted documents, each after the name that was given for it.

    An address that other documents share, as the chapters of a book may, identifies no page.
    """
    found = []
    for entries, prints in _opened(ctx, parts):
        for at, entry in enumerate(entries):
            if name := wanted.naming(entry.id, entry.url):
                hashes = prints.signatures[at].tobytes().hex(), f"{int(prints.texts[at]):x}"
                found.append((name, PageMarks(url_mark(entry.url), *hashes)))
    others = (url_mark(e.url) for e in load_entries(ctx, parts) if not wanted.naming(e.id, e.url))
    shared = {marks.url for _, marks in found}.intersection(others)
    return [(name, m._replace(url="") if m.url in shared else m) for name, m in found]


def _opened(ctx: TaskContext, parts: list[Part]) -> Iterator[tuple[list["Entry"], "Fingerprints"]]:
    from topoglot.text.cleaning.fingerprints import Fingerprints

    for part in parts:
        prints = Fingerprints.load(ctx.path(part.folder / layout.PART_FINGERPRINTS))
        yield list(load_entries(ctx, [part])), prints


@task()
def drop_barred(ctx: TaskContext, *, part: Part, bars: Ref) -> Summary:
    """Write a part without the documents that have a barred page's id, address or text."""
    loaded = Bars.load(ctx.path(bars))
    entries, prints = next(_opened(ctx, [part]))
    reason = loaded.screen()
    barred = _repeat_pages(prints, list(loaded.pages.values()), ctx.path(bars))
    barred |= [bool(reason(entry.id, entry.url)) for entry in entries]
    return leave_out(ctx, part, barred, REMOVED_PAGE)


def _repeat_pages(
    prints: "Fingerprints", pages: Sequence[PageMarks], source: Path
) -> "NDArray[np.bool_]":
    """Return whether each document is a duplicate or a near-duplicate of one of the pages."""
    import numpy as np

    from topoglot.text.cleaning.hashing import BINS, look_up
    from topoglot.text.cleaning.repeats import BANDS, are_similar, band_keys

    pages = [page for page in pages if page.text]
    with arrayfile.checking(source, bar_files.FORMAT):
        texts = np.array([int(page.text, 16) for page in pages], np.uint64)
        joined = bytes.fromhex("".join(page.signature for page in pages))
        signatures = np.frombuffer(joined, np.uint16).reshape(len(pages), BINS)
    keys, firsts = np.unique(band_keys(signatures), return_index=True)
    found = look_up(keys, band_keys(prints.signatures).ravel())
    matches = np.flatnonzero(found >= 0)
    rows, partners = matches // BANDS, firsts[found[matches]] // BANDS
    repeats = np.isin(prints.texts, texts)
    repeats[rows[are_similar(prints.signatures, rows, signatures, partners)]] = True
    return repeats
