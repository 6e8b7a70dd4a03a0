"""The parts of a running server, as its endpoints see them."""

from collections.abc import Callable, Coroutine, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import orjson
from fastapi import APIRouter, Request, Response
from fastapi.routing import APIRoute
from prometheus_client import CollectorRegistry
from pydantic import BaseModel, ConfigDict

from topoglot import runtime
from topoglot_api.server.access import Access
from topoglot_api.server.admission import Admission
from topoglot_api.server.executor import RequestExecutor
from topoglot_api.server.limits import Limits
from topoglot_api.server.problems import DOCUMENTED
from topoglot_api.server.roots import Roots
from topoglot_api.server.runner import Runner
from topoglot_api.server.uploads import Uploads
from topoglot_api.server.warm import WarmModels
from topoglot_api.tokens import ensure_token, token_path
from topoglot_storage.sessions import Sessions
from topoglot_tasks.backend import Backend


@dataclass(frozen=True, kw_only=True)
class Service:
    backend: Backend
    limits: Limits
    access: Access
    uploads: Uploads
    admission: Admission
    runner: Runner
    models: WarmModels
    executor: RequestExecutor
    metrics: CollectorRegistry


@contextmanager
def open_service(backend: Backend, roots: Sequence[str], limits: Limits) -> Iterator[Service]:
    """Start a service that computes with the threads and memory of the current runtime."""
    settings, threads = backend.settings, runtime.thread_count()
    access, uploads = Access(ensure_token(backend), Sessions(backend.database)), Uploads(backend)
    admission = Admission(backend, uploads, Roots(roots, token_path(settings)))
    memory_bytes = runtime.current().memory_bytes
    executor = RequestExecutor(threads, limits)
    models = WarmModels(backend.store, limits.warm_models)
    with Runner(
        backend, models, threads=threads, memory_bytes=memory_bytes, limits=limits
    ) as runner:
        try:
            yield Service(
                backend=backend,
                limits=limits,
                access=access,
                uploads=uploads,
                admission=admission,
                runner=runner,
                models=models,
                executor=executor,
                metrics=CollectorRegistry(),
            )
        finally:
            executor.close()


def api_router(tag: str) -> APIRouter:
    return APIRouter(prefix="/v1", tags=[tag], responses=DOCUMENTED, route_class=_StrictJsonRoute)


class Body(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


def built(model: type[BaseModel]) -> type[BaseModel]:
    """Specifications defer building their validators, to start fast; FastAPI needs them now."""
    model.model_config["defer_build"] = False
    model.model_rebuild()
    return model


class _StrictJsonRequest(Request):
    """orjson refuses what could not be stored or sent back: NaN, half characters, deep nesting."""

    async def json(self) -> Any:
        return orjson.loads(await self.body())


class _StrictJsonRoute(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handle(_StrictJsonRequest(request.scope, request.receive))

        return strictly
