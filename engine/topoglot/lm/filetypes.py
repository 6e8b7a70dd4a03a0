"""Telling kinds of model file apart, by name for writing and by content for reading."""

import re
from enum import Enum
from pathlib import Path

from topoglot.arrayfile import MAGIC
from topoglot.text.files import open_binary, plain_name

MODEL_FILE = "model.lm"  # A model has this name in an artifact or an atlas.
LAYERS_FOLDER = "models"  # A layered model's shards lie in this folder, beside its own file.

_ARPA = re.compile(rb"(?:\A(?:\xef\xbb\xbf)?|\n)\\data\\\s+ngram\s+1\s*=")


class FileType(Enum):
    QUERY = "a topoglot model"
    ARPA = "an ARPA language model"
    KENLM = "a KenLM binary"
    OTHER = "something else"


def layer_folder(layer: int) -> str:
    return f"{LAYERS_FOLDER}/{layer}"


def shard_file(layer: int, shard: int) -> str:
    return f"{layer_folder(layer)}/{shard:03}.shard"


def is_arpa_name(path: Path) -> bool:
    return plain_name(path).suffix == ".arpa"


def artifact_name(out: Path | None) -> str:
    """Return the name that a model has in its artifact if it will be copied to `out`."""
    if out is None or not is_arpa_name(out):
        return MODEL_FILE
    return "model.arpa" + out.name.lower().rpartition(".arpa")[2]


def type_of(path: Path) -> FileType:
    with open_binary(path) as file:
        head = file.read(1 << 16)
    if head.startswith(MAGIC) and head[16:17] == b"{":
        return FileType.QUERY
    if head.startswith(b"mmap lm http://"):
        return FileType.KENLM
    return FileType.ARPA if _ARPA.search(head) else FileType.OTHER
