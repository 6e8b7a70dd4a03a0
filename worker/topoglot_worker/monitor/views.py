"""The pages and endpoints of Flower that are replaced, and the links to topoglot's own pages."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import Any, TypeVar

from flower.urls import settings as web_settings
from flower.views import BaseHandler
from flower.views.monitor import Metrics
from tornado import template, web
from tornado.ioloop import IOLoop

from topoglot_storage.activity import Activity, Backlog
from topoglot_storage.errors import Unavailable
from topoglot_worker.broker import waiting_tasks

T = TypeVar("T")

_OWN_TEMPLATES = Path(__file__).parent / "templates"


class Templates(template.BaseLoader):
    """Prefers our templates to Flower's, which they can reach as `flower/NAME`."""

    def resolve_path(self, name: str, parent_path: str | None = None) -> str:
        return name

    def _create_template(self, name: str) -> template.Template:
        path = _OWN_TEMPLATES / name
        if not path.is_file():
            path = Path(web_settings["template_path"]) / name.removeprefix("flower/")
        return template.Template(path.read_bytes(), name=name, loader=self)


class _Handler(BaseHandler):
    async def ask(self, blocking: Callable[[], T]) -> T:
        """Call something that waits for the database or the broker, or answer 503."""
        try:
            return await IOLoop.current().run_in_executor(None, blocking)
        except Unavailable as error:
            raise web.HTTPError(503, "%s", error.cause) from error

    async def backlog(self) -> list[Backlog]:
        return await self.ask(Activity(self.settings["database"]).backlog)


class BacklogPage(_Handler):
    """Flower would count the messages on Redis, where each job keeps only a few."""

    @web.authenticated
    async def get(self) -> None:
        backlog = await self.backlog()
        self.render("backlog.html", broker_url=self.application.broker_uri, backlog=backlog)


class QueueLengths(_Handler):
    @web.authenticated
    async def get(self) -> None:
        queues = [
            {"name": row.queue, "messages": row.waiting} | asdict(row)
            for row in await self.backlog()
        ]
        self.write({"active_queues": queues})


class Health(_Handler):
    """It needs no login, so it does not say what is wrong. The log does."""

    async def get(self) -> None:
        try:
            await self.backlog()
            await self.ask(lambda: waiting_tasks(self.capp))
        except web.HTTPError:
            self.set_status(503)
            self.write("The broker or the job database does not answer.")
        else:
            self.write("OK")


class GuardedMetrics(Metrics):
    @web.authenticated
    async def get(self) -> None:
        await super().get()


HANDLERS: list[Any] = [
    # A worker's page lists messages, whose ids are those of their tasks with a suffix.
    (r"/task/([0-9a-f]+-\d+)-[0-9a-f]+", web.RedirectHandler, {"url": "/task/{0}"}),
    ("/broker", BacklogPage),
    ("/api/queues/length", QueueLengths),
    ("/healthcheck", Health),
    ("/metrics", GuardedMetrics),
]
