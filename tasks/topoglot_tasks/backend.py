"""The database and the store that a set of settings names, each opened on first use."""

import random
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import quote

from topoglot.errors import InputError
from topoglot_storage.artifacts import Store
from topoglot_storage.folder import FolderStore
from topoglot_tasks.settings import Settings

if TYPE_CHECKING:
    from topoglot_storage.catalog import Catalog
    from topoglot_storage.database import Database
    from topoglot_storage.jobs import Jobs
    from topoglot_storage.names import Names

_RESERVE_BYTES = 4 << 20


def open_store(url: str, cache: Path, cache_bytes: int) -> Store:
    """The store at an `s3://` address, a `file://` address or a path."""
    if "://" not in url.removeprefix("file://"):
        return FolderStore(Path(url.removeprefix("file://")).absolute())
    from topoglot_storage.remote import BucketStore

    return BucketStore(url, cache, cache_bytes)


class Backend:
    def __init__(self, settings: Settings | None = None, relay: str = "") -> None:
        """`relay` is the address at which a worker shares its connections to PostgreSQL."""
        self._relay = relay
        self.settings = settings or Settings.from_environment()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if database := vars(self).pop("database", None):
            database.close()
        if store := vars(self).pop("store", None):
            store.workspace.close()

    @cached_property
    def store(self) -> Store:
        self.make_home()
        settings = self.settings
        return open_store(settings.store_url, settings.home / "cache", settings.cache_bytes)

    @cached_property
    def database(self) -> "Database":
        from topoglot_storage.database import Database

        if self.settings.database_url:
            return Database(self.settings.database_url, self._relay)
        self.make_home()
        return Database(f"sqlite:///{quote(str(self.settings.sqlite_path))}")

    @cached_property
    def jobs(self) -> "Jobs":
        from topoglot_storage.jobs import Jobs

        return Jobs(self.database)

    @cached_property
    def names(self) -> "Names":
        from topoglot_storage.names import Names
        from topoglot_tasks.bars import require_bars

        return Names(self.database, lambda *move: require_bars(self.store, *move))

    @cached_property
    def catalog(self) -> "Catalog":
        from topoglot_storage.catalog import Catalog

        return Catalog(self.database, self.store)

    def keep_reserve(self) -> None:
        """Set some disk space aside for `gc`, which must write to the database to free any."""
        reserve = self.settings.home / "reserve"
        with suppress(OSError):
            if not reserve.exists() or reserve.stat().st_size < _RESERVE_BYTES:
                reserve.write_bytes(random.randbytes(_RESERVE_BYTES))  # It cannot be compressed.

    def release_reserve(self) -> None:
        with suppress(OSError):
            (self.settings.home / "reserve").unlink()

    def make_home(self) -> None:
        try:
            self.settings.home.mkdir(parents=True, exist_ok=True, mode=0o700)
        except OSError as error:
            raise InputError(
                f"this folder cannot be made: {error.strerror}",
                fix="set TOPOGLOT_HOME to a folder that you can write to",
                path=self.settings.home,
            ) from error
