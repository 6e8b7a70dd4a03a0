"""The addresses of the pages. They are rendered here; a script refreshes them and calls the API."""

from itertools import groupby

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse, RedirectResponse

from topoglot.atlas.layout import REPORT
from topoglot_api.server.pages import graph, login, translation
from topoglot_api.server.pages.overview import Overview
from topoglot_api.server.pages.rendering import STATIC_FILES, STATIC_FOLDER, render
from topoglot_api.server.routes.files import StoredFile
from topoglot_api.server.routes.jobs import State, log_of, status_of
from topoglot_api.server.service import Service
from topoglot_storage.errors import NotFound
from topoglot_worker.links import flower_address

# A report may come from an upload, so it runs as a foreign site that can load nothing.
_REPORT_POLICY = (
    "sandbox allow-scripts allow-downloads allow-popups allow-popups-to-escape-sandbox; "
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data: blob:"
)
_JOBS_SHOWN, _EVENTS_SHOWN = 100, 200


def router(service: Service) -> APIRouter:
    pages = APIRouter(include_in_schema=False)
    pages.include_router(login.router(service))
    pages.include_router(translation.router(service))
    jobs, names = service.backend.jobs, service.backend.names
    overview, flower = Overview(service), flower_address()

    def flower_url(request: Request) -> str | None:
        return None if service.runner.embedded else flower.seen_from(request.url.netloc)

    @pages.get("/")
    def home_page() -> Response:
        return RedirectResponse("/jobs")

    @pages.get("/overview")
    def overview_page(request: Request) -> Response:
        return render("overview", flower=flower_url(request), **overview.values())

    @pages.get("/jobs")
    def jobs_page(state: State | None = None) -> Response:
        found = [status_of(jobs, job) for job in jobs.recent(_JOBS_SHOWN, state)]
        return render("jobs", jobs=found, state=state, more=len(found) == _JOBS_SHOWN)

    @pages.get("/jobs/{job_id}")
    def job_page(request: Request, job_id: str) -> Response:
        job, tasks = status_of(jobs, jobs.get(job_id)), jobs.tasks(job_id)
        for_workers = job.owner is None
        waited_for = {task.queue for task in tasks if task.state in ("ready", "queued")}
        return render(
            "job",
            job=job,
            steps=graph.steps_of(tasks),
            graph=graph,
            events=log_of(jobs, job_id)[-_EVENTS_SHOWN:],
            failed=next((task for task in tasks if task.state == "failed"), None),
            unserved=overview.unserved(waited_for) if for_workers and waited_for else [],
            # Asking the catalog would count as a use, and an open page would hold off `gc`.
            kept=bool(job.result and service.backend.store.manifest(job.result["key"])),
            flower=flower_url(request) if for_workers else None,
        )

    @pages.get("/models")
    def models_page() -> Response:
        groups = groupby(names.versions(), lambda version: version.name)
        return render("models", models=[list(versions)[::-1] for _, versions in groups])

    @pages.get("/reports/{reference}")
    def report_page(reference: str) -> Response:
        policy = {"Content-Security-Policy": _REPORT_POLICY}
        return StoredFile(service, reference, REPORT, "text/html", policy)

    @pages.get("/static/{name}")
    def static_file(name: str) -> Response:
        if name not in STATIC_FILES:
            raise NotFound("there is no such file")
        return FileResponse(STATIC_FOLDER / name, media_type=STATIC_FILES[name])

    return pages
