"""What a task can read: the result of another task, a user's file, or a model."""

from collections.abc import Mapping
from dataclasses import dataclass, fields, is_dataclass
from datetime import date
from enum import Enum
from pathlib import Path, PurePath
from typing import Any

import orjson
import xxhash
from pydantic import BaseModel, ConfigDict, Field, model_validator

from topoglot import runtime

ARTIFACT = "artifact:"


@dataclass(frozen=True)
class Ref:
    """An artifact, which need not exist yet. `ref / "name"` is one file or folder in it."""

    key: str
    member: str = ""

    def __truediv__(self, name: str) -> "Ref":
        return Ref(self.key, f"{self.member}/{name}" if self.member else name)

    @property
    def location(self) -> str:
        return f"{ARTIFACT}{self.key}/{self.member}"


class Input(BaseModel):
    """Something that the user names by a string. Submitting the job fills in the other fields."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)

    name: str = Field(min_length=1)  # As the user wrote it; for ids and messages.
    location: str = ""  # An absolute path, an s3:// address, or `Ref.location`.
    digest: str = ""  # Changes whenever the content does.
    size: int = 0  # In bytes.
    stamp: str = ""  # Sizes and times of local files, which show a change in mid-job.

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": str(value)} if isinstance(value, str | PurePath) else value

    @property
    def ref(self) -> Ref | None:
        """The artifact that holds it, if one does."""
        if not self.location.startswith(ARTIFACT):
            return None
        key, _, member = self.location.removeprefix(ARTIFACT).partition("/")
        return Ref(key, member)


class File(Input):
    """One file. In a list, a folder, a pattern or an s3:// prefix stands for its files."""


class Model(Input):
    """An atlas, system or language model: a path or a registered name."""

    neural: bool = False  # Whether it is a model of transformers, which is planned differently.


Source = Ref | File | Model


def encode(value: Any, refs: list[Ref] | None = None, *, portable: bool = False) -> Any:
    """`value` as JSON data, with each `Ref` in it appended to `refs`.

    The `portable` form leaves out where inputs lie, so that it is the same on every machine.
    """
    if isinstance(value, Ref):  # Large plans consist mostly of these, so they come first.
        if refs is not None:
            refs.append(value)
        return {"key": value.key, "member": value.member}
    if isinstance(value, Enum):
        return value.value
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, float):  # JSON has no infinity; pydantic reads it back from a string.
        return float(value) if value - value == 0 else str(value)
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return [encode(item, refs, portable=portable) for item in value]
    if isinstance(value, Input) and portable:
        return {"name": value.name, "digest": value.digest}
    if isinstance(value, BaseModel):
        value = dict(value)
    elif is_dataclass(value):
        value = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
    if isinstance(value, Mapping):
        return {str(name): encode(item, refs, portable=portable) for name, item in value.items()}
    if hasattr(value, "tolist"):
        return encode(value.tolist())
    raise TypeError(f"{type(value).__name__} cannot be stored as JSON")


def digest_of(*parts: Any) -> str:
    """A 128-bit hash of JSON data."""
    return xxhash.xxh3_128_hexdigest(orjson.dumps(parts))


def hash_file(path: Path) -> str:
    """A 128-bit hash of a file's content."""
    digest = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while block := file.read(1 << 20):
            digest.update(block)
            runtime.checkpoint()
    return digest.hexdigest()
