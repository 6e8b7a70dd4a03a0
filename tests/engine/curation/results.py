"""Reading the folders that `clean`, `label` and `sample` write."""

import gzip
import json

from pyarrow import parquet


def shards(folder):
    paths = (path for path in (folder / "documents").rglob("*") if path.is_file())
    return sorted(path.relative_to(folder / "documents").as_posix() for path in paths)


def rows_of(path):
    if path.suffix == ".parquet":
        return parquet.ParquetFile(path).read().to_pylist()
    return [json.loads(line) for line in gzip.decompress(path.read_bytes()).splitlines()]


def rows(folder):
    return [row for name in shards(folder) for row in rows_of(folder / "documents" / name)]


def dropped(folder):
    return [json.loads(line) for line in (folder / "dropped.jsonl").read_bytes().splitlines()]
