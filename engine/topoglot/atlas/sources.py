"""Where an atlas's documents came from, and which of them an update removes."""

import datetime
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path
from urllib.parse import urlsplit

import orjson

from topoglot import arrayfile
from topoglot.atlas import layout
from topoglot.errors import InputError
from topoglot.options import check_range
from topoglot.text.urls import without_url_secrets


@dataclass(frozen=True)
class Sources:
    digests: tuple[str, ...]  # There is one for each file that the atlas or an ancestor has read.
    dates: tuple[str, ...]  # This is the day of each part's crawl, in ISO format.

    def save(self, folder: Path) -> None:
        (folder / layout.SOURCES).write_bytes(orjson.dumps(layout.FORMAT._asdict() | asdict(self)))

    @classmethod
    def load(cls, folder: Path) -> "Sources":
        path = folder / layout.SOURCES
        with arrayfile.checking(path, layout.FORMAT):
            arrayfile.require(path.is_file())
            stored = orjson.loads(path.read_bytes())
            dates = (datetime.date.fromisoformat(date).isoformat() for date in stored["dates"])
            return cls(tuple(map(str, stored["digests"])), tuple(dates))


def known_digests(atlas: Path) -> set[str]:
    """A file with one of these digests holds nothing new for the atlas in this folder."""
    return set(Sources.load(atlas).digests)


@dataclass(frozen=True, kw_only=True)
class Removal:
    """The documents that an update removes."""

    ids: tuple[str, ...] = ()
    hosts: tuple[str, ...] = ()  # These are in the form that `host_name` gives.
    before: str = ""  # Crawls of earlier days age out.
    future_hosts: tuple[str, ...] = ()  # These go like `hosts`, but need not have any documents.
    lifts: tuple[str, ...] = ()  # These hosts and ids are no longer to be barred.

    @property
    def changes_bars(self) -> bool:
        return bool(self.ids or self.hosts or self.future_hosts or self.lifts)

    @classmethod
    def of(
        cls,
        ids: Iterable[str],
        hosts: Iterable[str],
        max_age_days: int | None,
        today: datetime.date,
        future_hosts: Iterable[str] = (),
        lifts: Iterable[str] = (),
    ) -> "Removal":
        """Describe a removal as the user asks for it. One id or host may stand for a list."""
        ids, hosts, future_hosts, lifts = (
            [given] if isinstance(given, str) else given
            for given in (ids, hosts, future_hosts, lifts)
        )
        first_day = 1
        if max_age_days is not None:
            check_range("max_age_days", max_age_days, 0, 100_000)
            first_day = max(today.toordinal() - max_age_days, 1)
        return cls(
            ids=tuple(without_url_secrets(str(id_)) for id_ in ids),
            hosts=tuple(map(host_name, hosts)),
            before=datetime.date.fromordinal(first_day).isoformat(),
            future_hosts=tuple(map(host_name, future_hosts)),
            lifts=tuple(without_url_secrets(str(name)) for name in lifts),
        )


@dataclass(frozen=True, kw_only=True)
class Edits:
    """What the user asks an update to do with whole domains."""

    merges: dict[int, int] = field(default_factory=dict)  # Each id joins the domain it maps to.
    drops: tuple[int, ...] = ()  # Their documents go, and later updates leave such documents out.

    def __bool__(self) -> bool:
        return bool(self.merges or self.drops)

    def owners(self, before: Mapping[int, int]) -> dict[int, int]:
        """Return the domain of each topic that is left, given those from `before`."""
        return {t: self.merges.get(id_, id_) for t, id_ in before.items() if id_ not in self.drops}


def current_day() -> datetime.date:
    """Today in UTC, which is the default day of a crawl."""
    return datetime.datetime.now(datetime.UTC).date()


def host_name(given: str) -> str:
    """The host that the user means by a name or a URL."""
    host = host_of(given.strip().removeprefix("*."))
    if not host or any(character.isspace() for character in host):
        raise InputError(f"{given!r} is not a host", "give a name such as example.org")
    return host


def barring_hosts(url: str | None, hosts: frozenset[str]) -> frozenset[str]:
    """Return those of the hosts that the URL is on, itself or through a subdomain."""
    return hosts.intersection(hosts_above(host_of(url)) if url and hosts else ())


def hosts_above(host: str) -> list[str]:
    """Return a host and every name of which it is a subdomain."""
    labels = host.split(".")
    return [".".join(labels[start:]) for start in range(len(labels))]


def host_of(url: str) -> str:
    """Return a URL's host in lower-case ASCII, or an empty string if it has none."""
    has_host = "://" in url[:20] or url.startswith("//")
    try:
        host = (urlsplit(url if has_host else f"//{url}").hostname or "").strip(".")
    except ValueError:
        return ""
    with suppress(UnicodeError):
        return host if host.isascii() else host.encode("idna").decode()
    return host
