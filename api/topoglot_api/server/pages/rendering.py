"""Filling in the templates of the pages."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import jinja2
from fastapi import Response
from fastapi.responses import HTMLResponse

from topoglot_api.messages import Problem
from topoglot_api.progress import format_duration
from topoglot_tasks.settings import format_size
from topoglot_worker.links import flower_task_id, flower_worker_name
from topoglot_worker.logs import redact

STATIC_FOLDER = Path(__file__).parent / "static"
STATIC_FILES = {
    "style.css": "text/css",
    "pages.js": "text/javascript",
    "translate.js": "text/javascript",
}

_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
_ITEMS_SHOWN = 8

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).parent / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def render(template: str, status: int = 200, **values: Any) -> Response:
    text = _templates.get_template(f"{template}.html").render(page=template, **values)
    return HTMLResponse(text, status, {"Content-Security-Policy": _POLICY})


def problem_page(status: int, problem: Problem) -> Response:
    return render("problem", status, problem=problem)


def _facts(data: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, str]]:
    """The settings of a specification or the figures of a summary, as labels and short texts."""
    for key, value in sorted(data.items(), key=lambda item: not _inputs(item[1])):
        label = prefix + key.replace("_", " ")
        if isinstance(value, dict) and "location" not in value:
            if not prefix and (inner := [f"{k} {v}" for k, v in _facts(value, " ")]):
                yield label, ",".join(inner).strip()
        elif value not in (None, [], ""):
            yield label, _brief(value)


def _brief(value: Any) -> str:
    if isinstance(value, list):
        if all(isinstance(item, dict) and "name" not in item for item in value):
            return str(len(value))
        more = [f"and {len(value) - _ITEMS_SHOWN:,} more"] * (len(value) > _ITEMS_SHOWN)
        return " · ".join([*map(_brief, value[:_ITEMS_SHOWN]), *more])
    if isinstance(value, dict):
        return str(value.get("name", ""))
    if isinstance(value, bool):
        return "yes" if value else "no"
    if isinstance(value, float):
        return f"{value:,.4g}" if abs(value) < 1000 else f"{value:,.0f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def _inputs(value: Any) -> list[str]:
    if isinstance(value, dict) and "location" in value:
        return [value["name"].rpartition("/")[2] or value["name"]]
    items = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return [name for item in items for name in _inputs(item)]


_templates.globals |= {"with_report": ("atlas", "experiment"), "flower_task": flower_task_id}
_templates.globals["flower_worker"] = flower_worker_name
_templates.filters |= {
    "duration": format_duration,
    "moment": lambda unix_s: datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="seconds"),
    "size": format_size,
    "redact": redact,
    "percent": "{:.0%}".format,
    "segment": lambda text: quote(str(text), safe="@:"),
    "facts": lambda data: list(_facts(data)),
    "brief": _brief,
    "inputs": _inputs,
}
