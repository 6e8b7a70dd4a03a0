"""Converting between Arrow's columns and records of JSON values, without losing their types.

Every record passes through topoglot as JSON data. A column of times, decimals, bytes or maps is
turned into such data when it is read, and back into its own type when Parquet is written.
"""

import base64
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa
from pyarrow import types

from topoglot.text.documents.records import Record, json_line

Types = Mapping[str, Any]  # This gives the Arrow type of each column by its name.

_DEEPEST = 20  # A value that is nested more deeply is stored as JSON text.
_MISMATCH = (pa.ArrowException, AttributeError, OverflowError, TypeError, ValueError)


def records_of(batch: Any) -> list[Record]:
    """Return the rows of an Arrow batch as records."""
    columns = [_values_of(column) for column in batch.columns]
    names = batch.schema.names
    return [dict(zip(names, row, strict=True)) for row in zip(*columns, strict=True)]


def table_of(records: Sequence[Record], known: Types) -> Any:
    """Return records as an Arrow table. A column has its `known` type if its values fit that."""
    names = dict.fromkeys(name for record in records for name in record)
    return pa.table({n: _column([r.get(n) for r in records], known.get(n)) for n in names})


def common_schema(schemas: Iterable[Any]) -> Any:
    """Return a schema that holds the rows of all. A column of conflicting types becomes text."""
    found: dict[str, Any] = {}
    for schema in schemas:
        for field in schema:
            found[field.name] = _common_type(found.get(field.name, field.type), field.type)
    return pa.schema(found.items())


def conformed(batch: Any, schema: Any) -> Any:
    """Return a batch as a table of a schema from `common_schema`."""

    def column(field: Any) -> Any:
        if field.name not in batch.schema.names:
            return pa.nulls(len(batch), field.type)
        own = batch.column(field.name)
        if own.type == field.type:
            return own
        if types.is_string(field.type):
            return _as_text(_values_of(own))
        if not types.is_nested(own.type):
            return own.cast(field.type, safe=False)
        return _typed(_values_of(own), field.type)

    return pa.table([column(field) for field in schema], schema=schema)


def schema_to_text(schema: Any) -> str:
    return base64.b64encode(schema.remove_metadata().serialize()).decode()


def schema_from_text(text: str) -> Any:
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(text)))


def _common_type(first: Any, second: Any) -> Any:
    if {first, second} == {pa.int64(), pa.uint64()}:
        return pa.decimal128(20)  # Neither type holds all the values of the other.
    try:
        pair = [pa.schema([("", kind)]) for kind in (first, second)]
        return pa.unify_schemas(pair, promote_options="permissive")[0].type
    except _MISMATCH:
        return pa.string()


def _values_of(column: Any) -> list[Any]:
    plain = _plain_type(column.type)
    values = (column if plain == column.type else column.cast(plain)).to_pylist()
    if "map<" not in str(plain):
        return values
    return [_converted(value, plain, _map_as_object) for value in values]


def _column(values: list[Any], known: Any) -> Any:
    if known is not None:
        with suppress(*_MISMATCH):
            return _typed(values, known)
    with suppress(*_MISMATCH):
        column = pa.array(values)
        if _is_too_deep(column.type):
            return _as_text(values)
        # Parquet cannot store an object without fields.
        return column if "struct<>" not in str(column.type) else _objects(values)
    with suppress(*_MISMATCH):
        if all(value is None or type(value) is int for value in values):
            return pa.array(values, pa.uint64())
    return _as_text(values)


def _is_too_deep(kind: Any, depth: int = 0) -> bool:
    children = (kind.field(index).type for index in range(kind.num_fields))
    return depth > _DEEPEST or any(_is_too_deep(child, depth + 1) for child in children)


def _objects(values: list[Any]) -> Any:
    """Store empty objects as missing ones, so that other rows can still give them fields."""

    def emptied(value: Any) -> Any:
        if isinstance(value, dict):
            return {name: emptied(item) for name, item in value.items()} or None
        return [emptied(item) for item in value] if isinstance(value, list) else value

    return pa.array([emptied(value) for value in values])


def _typed(values: list[Any], kind: Any) -> Any:
    plain = _plain_type(kind)
    if types.is_integer(kind) and any(type(value) is float for value in values):
        raise TypeError("Arrow would cut off the fractions")
    if "binary" in str(plain) or "struct" in str(plain):
        values = [_converted(value, plain, _base64_as_bytes) for value in values]
    column = pa.array(values, plain)
    return column.cast(kind) if plain != kind else column


def _as_text(values: list[Any]) -> Any:
    texts = [v if isinstance(v, str | None) else json_line(v)[:-1].decode() for v in values]
    return pa.array(texts, pa.string())


def _is_list(kind: Any) -> bool:
    return types.is_list(kind) or types.is_large_list(kind) or types.is_fixed_size_list(kind)


def _plain_type(kind: Any) -> Any:
    """Return the type that holds the same values in a form that JSON has."""
    if types.is_timestamp(kind) or types.is_date(kind) or types.is_decimal(kind):
        return pa.string()
    if types.is_duration(kind) or types.is_time(kind):
        return pa.int32() if types.is_time32(kind) else pa.int64()
    if types.is_float16(kind):
        return pa.float32()
    if types.is_dictionary(kind):
        return _plain_type(kind.value_type)
    if types.is_struct(kind):
        return pa.struct([field.with_type(_plain_type(field.type)) for field in kind])
    if types.is_map(kind):
        return pa.map_(kind.key_type, _plain_type(kind.item_type))
    if _is_list(kind) and (item := _plain_type(kind.value_type)) != kind.value_type:
        return pa.list_(item)
    return kind


def _converted(value: Any, kind: Any, convert: Callable[[Any, Any], Any]) -> Any:
    """Apply `convert(value, type)` to a value and to everything that is nested in it."""
    if value is None:
        return None
    if types.is_struct(kind):
        known = {f.name: _converted(value.get(f.name), f.type, convert) for f in kind}
        if not known.keys() >= value.keys():
            raise TypeError("Arrow would leave out the fields that the type lacks")
        return known
    if types.is_map(kind):
        pairs = value.items() if isinstance(value, dict) else value
        value = [(key, _converted(item, kind.item_type, convert)) for key, item in pairs]
    elif _is_list(kind):
        value = [_converted(item, kind.value_type, convert) for item in value]
    return convert(value, kind)


def _map_as_object(value: Any, kind: Any) -> Any:
    return dict(value) if types.is_map(kind) and "string" in str(kind.key_type) else value


def _base64_as_bytes(value: Any, kind: Any) -> Any:
    is_encoded = isinstance(value, str) and "binary" in str(kind)
    return base64.b64decode(value, validate=True) if is_encoded else value
