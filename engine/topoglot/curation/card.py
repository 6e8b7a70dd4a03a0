"""The dataset card, from which Hugging Face's `datasets` learns a result's files and fields.

Without it, `datasets` takes the fields of JSON Lines from the first shard, and refuses a later
shard that has another field.
"""

import json
from typing import Any

from topoglot.text.documents.writing import ShardFormat
from topoglot.text.files import DOCUMENTS_FOLDER, DROPPED_FILE

_SCALARS = {
    "bool": "bool",
    "int64": "int64",
    "uint64": "uint64",
    "null": "null",
    "string": "string",
}


def dataset_card(to: ShardFormat, schema: str | None) -> str:
    """Return the card of shards whose rows have this schema, which is given as text."""
    files = [{"split": "train", "path": f"{DOCUMENTS_FOLDER}/**"}]
    header: dict[str, Any] = {"configs": [{"config_name": "default", "data_files": files}]}
    if to == "jsonl" and schema:
        from topoglot.text.documents.columns import schema_from_text

        header["dataset_info"] = {"features": _features(schema_from_text(schema))}
    # The header is YAML, of which JSON is a subset.
    lines = [f"{key}: {json.dumps(value, ensure_ascii=False)}" for key, value in header.items()]
    about = f"The rows are in `{DOCUMENTS_FOLDER}/`, and `{DROPPED_FILE}` lists those left out."
    return "\n".join(["---", *lines, "---", "", f"This set was made with topoglot. {about}", ""])


def _features(fields: Any) -> list[dict[str, Any]]:
    return [{"name": field.name, **_feature(field.type)} for field in fields]


def _feature(kind: Any) -> dict[str, Any]:
    from pyarrow import types

    if types.is_struct(kind):
        return {"struct": _features(kind)}
    if types.is_list(kind):
        item = _feature(kind.value_type)
        return {"list": item.get("struct", item.get("dtype", item))}
    return {"dtype": _SCALARS.get(str(kind), "float64")}
