"""Where state lives and which servers to use, from `TOPOGLOT_*` environment variables."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path

from platformdirs import user_data_path

from topoglot.errors import InputError

_SIZE = re.compile(r"([0-9]{1,18}(?:\.[0-9]+)?) ?([KMGT]?)(?:I?B)?", re.IGNORECASE)


def parse_size(text: str, what: str) -> int:
    """The number of bytes in `2G`, `500MB` or `1.5GiB`. Units are powers of 1024."""
    if not (match := _SIZE.fullmatch(text.strip())):
        raise InputError(f"{what}: {text!r} is not a size", fix="write it as 500M or 2G")
    return int(float(match[1]) * 1024 ** " KMGT".index(match[2].upper() or " "))


def parse_duration(text: str, what: str) -> float:
    """The number of seconds in `90s`, `15m`, `4h`, `7d` or `HH:MM:SS`."""
    if match := re.fullmatch(r"([0-9]{1,9}(?:\.[0-9]+)?) ?([smhd])", text.strip().lower()):
        return float(match[1]) * {"s": 1, "m": 60, "h": 3600, "d": 86400}[match[2]]
    if match := re.fullmatch(r"([0-9]{1,5}):([0-5][0-9]):([0-5][0-9])", text.strip()):
        return int(match[1]) * 3600 + int(match[2]) * 60 + int(match[3])
    raise InputError(f"{what}: {text!r} is not a time", fix="write it as 90s, 15m, 4h or 7d")


def format_size(size_bytes: float) -> str:
    for unit in ("B", "kB", "MB", "GB", "TB"):
        if size_bytes < 1024 or unit == "TB":
            break
        size_bytes /= 1024
    return f"{size_bytes:.{unit != 'B':d}f} {unit}"


def variable(name: str, default: str = "") -> str:
    return os.environ.get(f"TOPOGLOT_{name}") or default


def number(name: str, default: float) -> float:
    text = variable(name, str(default))
    if not re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) or not float(text):
        raise InputError(f"TOPOGLOT_{name}: {text!r} is not a positive number")
    return float(text)


@dataclass(frozen=True, kw_only=True)
class Settings:
    home: Path
    database_url: str = field(repr=False)  # These two may hold passwords.
    broker_url: str = field(repr=False)
    store_url: str
    cache_bytes: int
    lease_s: float
    max_attempts: int
    mpi_ranks: int | None  # A scheduler has granted this many.

    @classmethod
    def from_environment(cls) -> "Settings":
        home = Path(variable("HOME") or user_data_path("topoglot")).expanduser().absolute()
        return cls(
            home=home,
            database_url=variable("DATABASE_URL"),
            broker_url=variable("BROKER_URL"),
            store_url=variable("STORE_URL", str(home / "store")),
            cache_bytes=parse_size(variable("CACHE_SIZE", "8G"), "TOPOGLOT_CACHE_SIZE"),
            lease_s=number("LEASE_SECONDS", 15),
            max_attempts=int(number("MAX_ATTEMPTS", 5)),
            mpi_ranks=int(number("MPI_RANKS", 1)) if variable("MPI_RANKS") else None,
        )

    @property
    def sqlite_path(self) -> Path:
        """The job database when `database_url` is empty."""
        return self.home / "jobs.sqlite"
