"""The hosts and pages that were removed from an atlas, and that its updates keep out."""

import hashlib
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import orjson

from topoglot import arrayfile
from topoglot.atlas import layout
from topoglot.atlas.sources import barring_hosts, host_of
from topoglot.errors import InputError
from topoglot.text.urls import public_url, without_url_secrets

FORMAT = arrayfile.Format("list of bars", 1)
REMOVED_HOST, REMOVED_PAGE = "removed host", "removed page"  # These are reasons to drop a document.
ALL = "all"  # Given as a bar to lift, this stands for every bar.

_POSITION = re.compile(r"\.\w+(@[0-9a-f]{8})?:\d+$")  # An id of the form FILE:LINE ends like this.


class PageMarks(NamedTuple):
    """Hashes by which a removed page is recognised under another id. Unknown ones are empty."""

    url: str = ""  # This is from `url_mark`.
    signature: str = ""  # This is the MinHash signature of its text, in hexadecimal digits.
    text: str = ""  # This is the hash of all its tokens, in hexadecimal digits.


@dataclass(frozen=True)
class Bars:
    """What an atlas keeps out.

    Attributes:
        hosts: The barred hosts, in alphabetical order. Their subdomains are barred too.
        pages: The marks of each barred page, by the id or address under which it was removed.
        lifted: The hosts and ids whose bars were lifted by the update that made this version.
    """

    hosts: tuple[str, ...] = ()
    pages: dict[str, PageMarks] = field(default_factory=dict)
    lifted: tuple[str, ...] = ()

    def names(self) -> set[str]:
        """Return the barred hosts and ids."""
        return {*self.hosts, *self.pages}

    def screen(self) -> Callable[[str, str | None], str]:
        """Return a function from a document's id and URL to why it is barred, or else to ""."""
        hosts, urls = frozenset(self.hosts), {marks.url for marks in self.pages.values()} - {""}
        ids = {id_ for id_ in self.pages if not _POSITION.search(id_)}  # A place is not a page.

        def reason(id_: str, url: str | None) -> str:
            if barring_hosts(url, hosts):
                return REMOVED_HOST
            has_url = urls and url and {url_mark(public_url(url)), address_mark(url)} & urls
            return REMOVED_PAGE if has_url or (ids and without_url_secrets(id_) in ids) else ""

        return reason

    def without(self, given: Collection[str], atlas_name: str) -> "Bars":
        """Return the bars that are left once those on the given hosts and ids are lifted."""
        known, lifted = self.names(), set()
        for name in given:
            if name in known or host_of(name) in self.hosts:
                lifted.add(name if name in known else host_of(name))
            elif name == ALL:
                lifted |= known
            else:
                fix = "give a host or an id as `topoglot bars` lists it"
                raise InputError(f"this atlas has no bar on {name!r}", fix, atlas_name)
        # Further pages of one name are listed as NAME~HASH.
        lifted |= {id_ for id_ in self.pages if id_.rpartition("~")[0] in lifted}
        hosts = tuple(host for host in self.hosts if host not in lifted)
        pages = {id_: marks for id_, marks in self.pages.items() if id_ not in lifted}
        return Bars(hosts, pages, tuple(sorted(lifted)))

    def save(self, folder: Path) -> None:
        """Write the file `bars.json` in a folder."""
        stored = FORMAT._asdict() | vars(self)
        (folder / layout.BARS).write_bytes(orjson.dumps(stored, default=list))

    @classmethod
    def load(cls, path: Path) -> "Bars":
        """Read a file `bars.json`. An atlas that has none bars nothing."""
        if not path.exists():
            return cls()
        with arrayfile.checking(path, FORMAT):
            stored = orjson.loads(path.read_bytes())
            arrayfile.check_version(stored["version"], FORMAT, path)
            pages = {id_: PageMarks(*map(str, marks)) for id_, marks in stored["pages"].items()}
            return cls(tuple(map(str, stored["hosts"])), pages, tuple(map(str, stored["lifted"])))


class Requests:
    """The pages that a user names for removal, each by its id or its address."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = frozenset(names)
        self._by_mark = {mark: name for name in names if (mark := address_mark(name))}

    def naming(self, id_: str, url: str | None) -> str | None:
        """Return the name that was given for this document, if any."""
        if id_ in self._names:
            return id_
        return self._by_mark.get(address_mark(url)) if self._by_mark and url else None


def address_mark(name: str) -> str:
    """Return the `url_mark` of the page that a name leads to, if the name is an address."""
    is_address = name.lower().startswith(("http://", "https://"))
    return url_mark(name.partition("#")[0]) if is_address else ""


def url_mark(url: str | None) -> str:
    """Return a hash of an address that ignores its scheme, `www.` and a final slash."""
    if not url:
        return ""
    host, _, path = url.split("://", 1)[-1].partition("/")
    address = f"{host.lower().removeprefix('www.')}/{path.rstrip('/')}"
    return hashlib.blake2b(address.encode(errors="replace"), digest_size=8).hexdigest()
