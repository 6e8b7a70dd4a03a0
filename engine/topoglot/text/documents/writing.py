"""Writing rows as shards of JSON Lines or Parquet, in fixed memory."""

import io
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from topoglot import runtime
from topoglot.kernels.batching import batched
from topoglot.text.documents.records import Record, json_line

ShardFormat = Literal["jsonl", "parquet"]

_SUFFIXES = {"jsonl": ".jsonl.gz", "parquet": ".parquet"}
_ROW_GROUP_BYTES = 32 << 20
_READ_ROWS = 256


class Block(NamedTuple):
    """Some rows of one shard, ready to be appended to it."""

    shard: str
    data: bytes  # This is a member of a gzip file, or an Arrow stream.
    schema: Any  # This is the Arrow schema of the rows.


class ShardWriter:
    """Writes any number of shards at once. No file stays open between two calls.

    Args:
        folder: Where the shards go. A shard's name may lead into a folder within it.
        to: Their format.
        scratch: A folder for the rows of Parquet shards, until all their columns are known.
        schemas: Those of the Parquet files that the rows came from, as text. Their types are kept.
    """

    def __init__(
        self, folder: Path, to: ShardFormat, scratch: Path, schemas: Sequence[str] = ()
    ) -> None:
        self._folder, self._to, self._scratch = folder, to, scratch
        self._files: dict[str, Path] = {}  # These are the files that blocks are appended to.
        self._schemas: dict[str, dict[Any, None]] = {}
        self._types = {}
        if to == "parquet":
            self._types = {field.name: field.type for field in _common(schemas)}

    def encode(self, rows: Iterable[tuple[str, Record]]) -> list[Block]:
        """Prepare rows, each given after the name of its shard. Any thread may call this."""
        shards: dict[str, list[Record]] = {}
        for shard, row in rows:
            shards.setdefault(shard, []).append(row)
        return [self.block(shard, own) for shard, own in shards.items()]

    def block(self, shard: str, rows: list[Record]) -> Block:
        from topoglot.text.documents.columns import table_of

        buffer = io.BytesIO()
        if self._to == "jsonl":
            import xopen

            with xopen.xopen(buffer, "wb", compresslevel=1, threads=0, format="gz") as file:
                file.write(b"".join(map(json_line, rows)))
            return Block(shard, buffer.getvalue(), table_of(_examples(rows), {}).schema)
        from pyarrow import ipc

        table = table_of(rows, self._types)
        options = ipc.IpcWriteOptions(compression="lz4", use_threads=False)
        with ipc.new_stream(buffer, table.schema, options=options) as stream:
            stream.write_table(table)
        return Block(shard, buffer.getvalue(), table.schema)

    def append(self, blocks: Iterable[Block]) -> None:
        for shard, data, schema in blocks:
            name = shard + _SUFFIXES[self._to]
            if name not in self._files:
                (self._folder / name).parent.mkdir(parents=True, exist_ok=True)
                spool = self._scratch / f"{len(self._files)}.arrows"
                self._files[name] = self._folder / name if self._to == "jsonl" else spool
            with self._files[name].open("ab") as file:
                file.write(data)
            self._schemas.setdefault(name, {})[schema] = None

    def finish(self) -> tuple[list[str], str | None]:
        """Return the names of the files and, if there are any, the schema of them all as text."""
        if not self._files:
            return [], None
        from topoglot.text.documents.columns import common_schema, schema_to_text

        schema = common_schema(each for own in self._schemas.values() for each in own)
        for name, spool in self._files.items() if self._to == "parquet" else ():
            _write_parquet(self._folder / name, _spooled(spool), schema)
            spool.unlink()
        return list(self._files), schema_to_text(schema)


def common_schema_text(schemas: Iterable[str]) -> str:
    """Return the schema that holds the rows of all these. All are given as text."""
    from topoglot.text.documents.columns import schema_to_text

    return schema_to_text(_common(schemas))


def rewrite_parquet(source: Path, target: Path, schema: str) -> None:
    """Copy a shard into a schema from `common_schema_text`."""
    from pyarrow import parquet

    target.parent.mkdir(parents=True, exist_ok=True)
    with parquet.ParquetFile(source, pre_buffer=False) as file:
        _write_parquet(target, file.iter_batches(_READ_ROWS, use_threads=False), _common([schema]))


def _examples(rows: list[Record]) -> list[Record]:
    """Return rows that have the same schema as these, but none of their text."""
    return [{k: "" if type(v) is str else v for k, v in row.items()} for row in rows]


def _common(schemas: Iterable[str]) -> Any:
    from topoglot.text.documents.columns import common_schema, schema_from_text

    return common_schema(map(schema_from_text, dict.fromkeys(schemas)))


def _spooled(path: Path) -> Iterator[Any]:
    import pyarrow as pa

    with pa.OSFile(str(path)) as file:
        while file.tell() < file.size():
            yield from pa.ipc.open_stream(file, options=pa.ipc.IpcReadOptions(use_threads=False))


def _write_parquet(path: Path, batches: Iterable[Any], schema: Any) -> None:
    import pyarrow as pa
    from pyarrow import parquet

    from topoglot.text.documents.columns import conformed

    tables = (conformed(batch, schema) for batch in batches)
    with parquet.ParquetWriter(path, schema, compression="zstd") as writer:
        for group in batched(tables, lambda table: table.nbytes, _ROW_GROUP_BYTES):
            writer.write_table(pa.concat_tables(group))
            runtime.checkpoint()
