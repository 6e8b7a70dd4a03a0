"""The addresses of the pages. They are rendered here; a script refreshes them and calls the API."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, quote

import jinja2
from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, HTMLResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool

from topoglot.adapt.settings import MODES
from topoglot.atlas.layout import REPORT
from topoglot_api.messages import Problem
from topoglot_api.progress import format_duration
from topoglot_api.server.access import COOKIE, SESSION_S
from topoglot_api.server.pages import graph
from topoglot_api.server.routes.files import StoredFile
from topoglot_api.server.routes.jobs import State, log_of, status_of
from topoglot_api.server.service import Service
from topoglot_storage.errors import NotFound

_FOLDER = Path(__file__).parent
_STATIC = {"style.css": "text/css", "pages.js": "text/javascript"}
_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; frame-ancestors 'none'"
# A report may come from an upload, so it runs as a foreign site that can load nothing.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox; "
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)
_OWN_PAGE = re.compile(r"/(jobs|models|translate|reports)(/[\w.@:-]+)?")
_JOBS_SHOWN, _EVENTS_SHOWN, _ITEMS_SHOWN = 100, 200, 8

_templates = jinja2.Environment(
    loader=jinja2.FileSystemLoader(_FOLDER / "templates"),
    autoescape=True,
    trim_blocks=True,
    lstrip_blocks=True,
    undefined=jinja2.StrictUndefined,
)


def _page(template: str, status: int = 200, **values: Any) -> Response:
    text = _templates.get_template(f"{template}.html").render(page=template, **values)
    return HTMLResponse(text, status, {"Content-Security-Policy": _POLICY})


def problem_page(status: int, problem: Problem) -> Response:
    return _page("problem", status, problem=problem)


def router(service: Service) -> APIRouter:
    pages = APIRouter(include_in_schema=False)
    jobs, names = service.backend.jobs, service.backend.names

    @pages.get("/")
    def home_page() -> Response:
        return RedirectResponse("/jobs")

    @pages.get("/jobs")
    def jobs_page(state: State | None = None) -> Response:
        found = [status_of(jobs, job) for job in jobs.recent(_JOBS_SHOWN, state)]
        return _page("jobs", jobs=found, state=state, more=len(found) == _JOBS_SHOWN)

    @pages.get("/jobs/{job_id}")
    def job_page(job_id: str) -> Response:
        job = status_of(jobs, jobs.get(job_id))
        steps = graph.steps_of(jobs.tasks(job_id))
        events = log_of(jobs, job_id)[-_EVENTS_SHOWN:]
        return _page("job", job=job, steps=steps, graph=graph, events=events)

    @pages.get("/models")
    def models_page() -> Response:
        groups = groupby(names.versions(), lambda version: version.name)
        return _page("models", models=[list(versions)[::-1] for _, versions in groups])

    @pages.get("/translate")
    def translate_page() -> Response:
        versions = sorted(names.versions(), key=lambda v: (not v.current, v.name, -v.version))
        systems, atlases = (
            [v.name if v.current else str(v) for v in versions if v.kind == kind]
            for kind in ("system", "atlas")
        )
        return _page("translate", systems=systems, atlases=atlases, modes=MODES)

    @pages.get("/reports/{reference}")
    def report_page(reference: str) -> Response:
        policy = {"Content-Security-Policy": _REPORT_POLICY}
        return StoredFile(service, reference, REPORT, "text/html", policy)

    @pages.get("/static/{name}")
    def static_file(name: str) -> Response:
        if name not in _STATIC:
            raise NotFound("there is no such file")
        return FileResponse(_FOLDER / "static" / name, media_type=_STATIC[name])

    @pages.get("/login")
    def login_page() -> Response:
        return _page("login", refused=False)

    @pages.post("/login")
    async def log_in(request: Request, next: str = "") -> Response:
        form = parse_qs((await request.body()).decode("latin-1"))
        if not service.access.is_token(form.get("token", [""])[0]):
            return _page("login", 401, refused=True)
        response = RedirectResponse(next if _OWN_PAGE.fullmatch(next) else "/jobs", 303)
        secure = request.url.scheme == "https"
        session = await run_in_threadpool(service.access.new_session)
        response.set_cookie(
            COOKIE, session, SESSION_S, httponly=True, samesite="strict", secure=secure
        )
        return response

    @pages.post("/logout")
    def log_out(request: Request) -> Response:
        service.access.end_session(request)
        response = Response(status_code=204)
        response.delete_cookie(COOKIE)
        return response

    return pages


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


_templates.globals["with_report"] = ("atlas", "experiment")
_templates.filters |= {
    "duration": format_duration,
    "moment": lambda unix_s: datetime.fromtimestamp(unix_s, UTC).isoformat(timespec="seconds"),
    "percent": "{:.0%}".format,
    "segment": lambda text: quote(str(text), safe="@:"),
    "facts": lambda data: list(_facts(data)),
    "brief": _brief,
    "inputs": _inputs,
}
