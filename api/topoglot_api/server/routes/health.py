"""Health checks, metrics and `gc`."""

from dataclasses import asdict
from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import generate_latest

from topoglot import __version__
from topoglot_api.messages import ServiceStatus
from topoglot_api.server.problems import DOCUMENTED, Json
from topoglot_api.server.service import Service
from topoglot_storage.records import Freed
from topoglot_tasks import registry
from topoglot_worker.health import CHECKS, run_check
from topoglot_worker.metrics import render_metrics


def router(service: Service) -> APIRouter:
    api, backend = APIRouter(tags=["health"]), service.backend

    @api.get(
        "/health",
        response_model=dict[str, bool],
        responses={503: {"model": dict[str, bool]}},
        openapi_extra={"security": []},
    )
    def health() -> Response:
        """Say whether the server can reach its database. This needs no token."""
        ok = run_check("database", backend).status != "failed"
        return Json({"ok": ok}, 200 if ok else 503)

    @api.get("/v1/status", responses=DOCUMENTED)
    def status(
        verify: Annotated[bool, Query(description="Also read every registered model.")] = False,
    ) -> ServiceStatus:
        """Give the version, the kinds of job, the limits and the state of each connection."""
        skipped = {"mpi"} if verify else {"mpi", "models"}  # Ranks start on the workers.
        checks = [name for name in CHECKS if name not in skipped]
        return ServiceStatus(
            version=__version__,
            embedded=service.runner.embedded,
            kinds=list(registry.JOBS),
            limits=asdict(service.limits),
            checks=[asdict(run_check(name, backend)) for name in checks],
        )

    @api.post("/v1/gc", responses=DOCUMENTED)
    def collect_garbage(
        older_than_s: Annotated[float, Query(ge=0, le=1e10)] = 0, dry_run: bool = False
    ) -> Freed:
        """Free the artifacts that no name or running job needs, if unused for `older_than_s`."""
        backend.release_reserve()  # The next job sets it aside again.
        return backend.catalog.clean(older_than_s=older_than_s, dry_run=dry_run)

    @api.get("/metrics", response_class=PlainTextResponse, responses={401: {}, 503: {}})
    def metrics() -> Response:
        """Give the service's metrics in Prometheus's text format."""
        text = render_metrics(backend) + generate_latest(service.metrics)
        return Response(text, media_type="text/plain; version=0.0.4")

    return api
