"""The vectors that a map is trained on or asked about, in memory or mapped from a folder."""

import mmap
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime

if TYPE_CHECKING:
    from scipy.sparse import csr_array

FORMAT = arrayfile.Format("set of document vectors", 1)
MAX_MAGNITUDE = 1e9  # Products of larger values could overflow 32-bit floats.
_BLOCK = 8192
_RESIDENT_BYTES = 256 << 20  # Larger mapped sets give their pages back after each piece of work.


class Sparse(NamedTuple):
    """The rows of a sparse matrix. No index occurs twice in a row."""

    offsets: NDArray[np.int64]  # (rows + 1,)
    indices: NDArray[np.uint32]
    values: NDArray[np.float32]

    @classmethod
    def of(cls, matrix: Any) -> "Sparse":
        """The rows of a CSR matrix, or the columns of a CSC matrix."""
        return cls(
            np.require(matrix.indptr, np.int64, ["C", "W"]),
            np.require(matrix.indices, np.int32, ["C", "W"]).view(np.uint32),
            np.require(matrix.data, np.float32, ["C", "W"]),
        )

    @classmethod
    def load(cls, path: Path) -> "Sparse":
        return cls(**arrayfile.load(path, FORMAT).arrays)

    def save(self, path: Path) -> None:
        arrayfile.save(path, FORMAT, self._asdict())

    def to_scipy(self, width: int, start: int = 0, stop: int | None = None) -> "csr_array":
        from scipy.sparse import csr_array

        offsets = self.offsets[start : None if stop is None else stop + 1]
        entries = slice(offsets[0], offsets[-1])
        offsets = (offsets - offsets[0]).astype(np.int32 if offsets[-1] < 2**31 else np.int64)
        parts = (self.values[entries], self.indices[entries].view(np.int32), offsets)
        return csr_array(parts, shape=(len(offsets) - 1, width))


@dataclass(eq=False)
class SparseSamples:
    """One row per sample. Matching reads the rows, and batch updates read the columns."""

    rows: Sparse
    n_features: int
    mappings: tuple[mmap.mmap, ...] = ()

    @classmethod
    def of(cls, matrix: Any) -> "SparseSamples":
        return cls(Sparse.of(matrix), matrix.shape[1])

    def __len__(self) -> int:
        return len(self.rows.offsets) - 1

    @cached_property
    def columns(self) -> Sparse:
        return Sparse.of(self.block(0, len(self)).tocsc())

    def block(self, start: int, stop: int) -> "csr_array":
        return self.rows.to_scipy(self.n_features, start, stop)

    def values_before(self, samples: Any) -> Any:
        """The number of stored values before a sample, or before each of an array of them."""
        return self.rows.offsets[samples]

    def release(self) -> None:
        """Hand mapped pages back to the operating system, which reloads them on demand."""
        _release(self.mappings)


@dataclass(eq=False)
class DenseSamples:
    values: NDArray[np.float32]  # (samples, features), C order
    mappings: tuple[mmap.mmap, ...] = ()

    def __len__(self) -> int:
        return len(self.values)

    @property
    def n_features(self) -> int:
        return int(self.values.shape[1])

    def block(self, start: int, stop: int) -> NDArray[np.float32]:
        return self.values[start:stop]

    def values_before(self, samples: Any) -> Any:
        return samples * self.n_features

    def release(self) -> None:
        _release(self.mappings)


Samples = SparseSamples | DenseSamples


def take_rows(samples: Samples, chosen: NDArray[np.integer]) -> Any:
    """A copy of the samples at ascending positions, as a SciPy or NumPy array."""
    from scipy.sparse import vstack

    parts = []
    for start in range(0, len(samples), _BLOCK):
        inside = chosen[np.searchsorted(chosen, start) : np.searchsorted(chosen, start + _BLOCK)]
        parts.append(samples.block(start, min(start + _BLOCK, len(samples)))[inside - start])
        samples.release()
    return np.vstack(parts) if isinstance(samples, DenseSamples) else vstack(parts, format="csr")


def group_sums(samples: SparseSamples, groups: NDArray[np.integer], size: int) -> "csr_array":
    """(size, features): the sum of each group's vectors."""
    from scipy.sparse import csr_array

    sums = csr_array((size, samples.n_features), dtype=np.float32)
    for start in range(0, len(samples), _BLOCK):
        run = groups[start : start + _BLOCK].astype(np.int32)
        members = (np.ones(len(run), np.float32), (run, np.arange(len(run), dtype=np.int32)))
        block = samples.block(start, start + len(run))
        sums += csr_array(members, shape=(size, len(run))) @ block
        samples.release()
    return sums


def gram_of_rows(matrix: "csr_array") -> NDArray[np.float32]:
    """The dot products of all pairs of rows. Well-filled columns are multiplied densely."""
    columns, size = matrix.T.tocsr(), matrix.shape[0]
    filled = np.diff(columns.indptr) > max(size // 32, 1)
    rare, common = columns[~filled], columns[filled]
    products = np.zeros((size, size), np.float32)
    for start in range(0, common.shape[0], 1024):
        runtime.checkpoint()
        block = common[start : start + 1024].toarray()
        products += block.T @ block
    rows = rare.T.tocsr()
    for start in range(0, size, 1024):
        runtime.checkpoint()
        products[start : start + 1024] += (rows[start : start + 1024] @ rare).toarray()
    return products


def save_samples(folder: Path, parts: Iterable[Sparse], column_sizes: NDArray[np.integer]) -> None:
    """Join `parts` into one matrix, stored by rows and by columns, holding one part at a time."""
    column_offsets = np.concatenate([[0], np.cumsum(column_sizes, dtype=np.int64)])
    mappings = [_create(folder / name, 4 * int(column_offsets[-1])) for name in _FILES[2:]]
    indices, values = _views(mappings)
    cursors = column_offsets[:-1].copy()
    sizes, n_rows = [np.zeros(1, np.int64)], 0
    with (folder / _FILES[0]).open("wb") as index_file, (folder / _FILES[1]).open("wb") as file:
        for part in parts:
            runtime.checkpoint()
            index_file.write(part.indices.data)
            file.write(part.values.data)
            columns = part.to_scipy(len(column_sizes)).tocsc()
            lengths = np.diff(columns.indptr)
            places = np.repeat(cursors - columns.indptr[:-1], lengths) + np.arange(columns.nnz)
            for start in range(0, len(places), 1 << 17):
                run = slice(start, start + (1 << 17))
                indices[places[run]] = columns.indices[run] + n_rows
                values[places[run]] = columns.data[run]
                _release(mappings)
            cursors += lengths
            sizes.append(np.diff(part.offsets))
            n_rows += len(sizes[-1])
    offsets = {"rows": np.cumsum(np.concatenate(sizes)), "columns": column_offsets}
    arrayfile.save(folder / "offsets.bin", FORMAT, offsets)


def load_samples(folder: Path) -> SparseSamples:
    """Map what `save_samples` wrote."""
    offsets = arrayfile.load(folder / "offsets.bin", FORMAT).arrays
    mappings = []
    for name in _FILES:
        with (folder / name).open("rb") as file:
            size = (folder / name).stat().st_size
            if size < 4 * offsets["rows"][-1]:
                raise arrayfile.damaged(folder / name, FORMAT)
            source = file.fileno() if size else -1
            mappings.append(mmap.mmap(source, size or 4, access=mmap.ACCESS_COPY))
    rows = Sparse(offsets["rows"], *_views(mappings[:2]))
    owners = (*mappings, _mapping_of(offsets["rows"]))
    samples = SparseSamples(rows, len(offsets["columns"]) - 1, owners)
    samples.columns = Sparse(offsets["columns"], *_views(mappings[2:]))
    return samples


def save_dense(folder: Path, shape: tuple[int, int], blocks: Iterable[NDArray[Any]]) -> None:
    values = arrayfile.Chunked(np.dtype(np.float32), shape, blocks)
    arrayfile.save(folder / _DENSE_FILE, FORMAT, {"values": values})


def load_either(folder: Path) -> Samples:
    """Map what `save_dense` or `save_samples` wrote."""
    return load_dense(folder) if (folder / _DENSE_FILE).exists() else load_samples(folder)


def load_dense(folder: Path) -> DenseSamples:
    """Map what `save_dense` wrote."""
    values = arrayfile.load(folder / _DENSE_FILE, FORMAT).arrays["values"]
    return DenseSamples(values, (_mapping_of(values),))


_DENSE_FILE = "dense.bin"
_FILES = ("row-indices.u32", "row-values.f32", "column-indices.u32", "column-values.f32")


def _create(path: Path, size: int) -> mmap.mmap:
    # Writing the zeros makes a full disk an error here, not a signal when a page is first touched.
    with path.open("w+b") as file:
        for start in range(0, size or 4, 1 << 22):
            file.write(bytes(min(1 << 22, (size or 4) - start)))
        file.flush()
        return mmap.mmap(file.fileno(), 0)


def _views(mappings: list[mmap.mmap]) -> tuple[NDArray[np.uint32], NDArray[np.float32]]:
    return np.frombuffer(mappings[0], np.uint32), np.frombuffer(mappings[1], np.float32)


def _mapping_of(loaded: Any) -> mmap.mmap:
    """That of an array from `arrayfile.load`."""
    while isinstance(loaded, np.ndarray):
        loaded = loaded.base
    return cast(mmap.mmap, loaded.obj)


def _release(mappings: Sequence[mmap.mmap]) -> None:
    if 4 * max(map(len, mappings), default=0) > _RESIDENT_BYTES:
        for mapping in mappings:
            mapping.madvise(mmap.MADV_DONTNEED)
