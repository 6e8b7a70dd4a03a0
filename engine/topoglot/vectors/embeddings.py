"""Reading users' own document vectors."""

import zipfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.text.documents.jsonl import records
from topoglot.text.documents.settings import ReadSettings
from topoglot.text.documents.source import Source
from topoglot.text.urls import without_url_secrets
from topoglot.vectors.samples import MAX_MAGNITUDE, save_dense
from topoglot.vectors.settings import Metric

_BLOCK_VALUES = 1 << 22
_FIX = (
    'give JSON Lines such as {"id": "a1", "embedding": [0.1, 0.7]}, an .npz file with the arrays '
    '"ids" and "embeddings", or an .npy file with a row for each document'
)

# A block has ids if the file gives them, vectors, and its line in the file.
Block = tuple[list[str] | None, NDArray[Any], int | None]


def store_embeddings(
    folder: Path,
    paths: Sequence[Path],
    ids: Sequence[str],
    all_ids: Iterable[str],
    metric: Metric,
    scratch: Path,
) -> int:
    """Store the vector of each document in `ids` for `load_either`, and return their length.

    Vectors without ids follow `ids`, or else `all_ids`: the documents before any was dropped.
    """
    row_of_id: dict[str, int] = {}
    n_rows = width = 0
    with (scratch / "vectors").open("wb") as spool:
        for path in paths:
            for names, vectors, line in _read(path):
                runtime.checkpoint()
                width = width or vectors.shape[1]
                spool.write(_checked(vectors, width, metric, path, line).data)
                _add_rows(row_of_id, names or [], path, line)
                n_rows += len(vectors)
    if not row_of_id and n_rows == len(ids):
        rows = np.arange(n_rows)
    else:
        if unnamed := n_rows - len(row_of_id):
            _add_rows(row_of_id, all_ids if unnamed == n_rows else [], paths[0], None)
        if len(row_of_id) != n_rows:
            cause = f"there are {unnamed:,} embeddings without ids"
            others = f"but {len(row_of_id):,} documents" if unnamed == n_rows else "and some with"
            raise InputError(f"{cause}, {others}", _FIX, paths[0])
        rows = np.array([row_of_id.get(id_, -1) for id_ in ids])
        if rows.min() < 0:
            raise InputError(f"document {ids[int(rows.argmin())]} has no embedding", _FIX, paths[0])

    def blocks() -> Iterator[NDArray[np.float32]]:
        step = _BLOCK_VALUES // width + 1
        for start in range(0, len(rows), step):
            spooled = np.memmap(scratch / "vectors", np.float32, "r", shape=(n_rows, width))
            yield spooled[rows[start : start + step]]

    save_dense(folder, (len(rows), width), blocks())
    return width


def _add_rows(row_of_id: dict[str, int], ids: Iterable[str], path: Path, line: int | None) -> None:
    for id_ in map(without_url_secrets, ids):
        if id_ in row_of_id:
            cause = f"document {id_} has two embeddings"
            raise InputError(cause, "give each document its own id", path, line)
        row_of_id[id_] = len(row_of_id)


def _checked(
    vectors: NDArray[Any], width: int, metric: Metric, path: Path, line: int | None
) -> NDArray[np.float32]:
    if vectors.shape[1] != width:
        cause = f"an embedding has {vectors.shape[1]} numbers, but the first has {width}"
        raise InputError(cause, "give embeddings from one model", path, line)
    vectors = vectors.astype(np.float64)
    if not (np.abs(vectors) <= MAX_MAGNITUDE).all():
        cause = f"an embedding holds NaN or a number beyond {MAX_MAGNITUDE:g}"
        raise InputError(cause, "compute it again, or scale it", path, line)
    if metric == "cosine":
        vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-300)
    return np.ascontiguousarray(vectors, np.float32)


def _read(path: Path) -> Iterator[Block]:
    if path.suffix.lower() not in (".npy", ".npz"):
        for number, record in records(Source(path, "", ReadSettings())):
            yield _parse(record, path, number)
        return
    try:
        names, vectors = None, np.load(path, mmap_mode="r", allow_pickle=False)
        if not isinstance(vectors, np.ndarray):
            with vectors as archive:
                names, vectors = archive["ids"].astype(str).tolist(), archive["embeddings"]
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"this NumPy file cannot be used: {error}", _FIX, path) from error
    _require_table(vectors, path, None)
    if names is not None and np.shape(names) != (len(vectors),):
        raise InputError("there is not one id for each embedding", _FIX, path)
    step = _BLOCK_VALUES // vectors.shape[1] + 1
    for start in range(0, len(vectors), step):
        yield names and names[start : start + step], vectors[start : start + step], None


def _parse(record: dict[str, Any], path: Path, number: int) -> Block:
    try:
        name, vectors = str(record["id"]).strip(), np.array([record["embedding"]])
    except (ValueError, KeyError, TypeError) as error:
        cause = 'this is not a JSON object with an "id" and an "embedding"'
        raise InputError(cause, _FIX, path, number) from error
    _require_table(vectors, path, number)
    return [name], vectors, number


def _require_table(vectors: NDArray[Any], path: Path, line: int | None) -> None:
    if vectors.ndim != 2 or not vectors.size or vectors.dtype.kind not in "fiub":
        raise InputError("an embedding must be a flat list of numbers", _FIX, path, line)
