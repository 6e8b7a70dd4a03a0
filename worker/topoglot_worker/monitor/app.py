"""Running Flower, behind a password and unable to change anything."""

import logging
from contextlib import suppress

from flower.app import Flower
from flower.options import default_options as options
from flower.urls import settings as web_settings
from tornado.ioloop import IOLoop

from topoglot.errors import TopoglotError
from topoglot_tasks.backend import Backend
from topoglot_worker.broker import celery_app, waiting_tasks
from topoglot_worker.links import pages_address
from topoglot_worker.logs import configure_logging
from topoglot_worker.monitor import views
from topoglot_worker.monitor.feed import DatabaseEvents

USER = "topoglot"

log = logging.getLogger("topoglot.flower")


def run_flower(backend: Backend, *, host: str, port: int, password: str) -> None:
    """Serve Flower until it is interrupted. A wrong address or password fails at once."""
    app, pages = celery_app(backend.settings), pages_address()
    waiting_tasks(app)
    options.address, options.port = host, port
    options.basic_auth = [f"{USER}:{password}"]
    options.read_only = True  # Revoking a message would not cancel a task: SQL owns the state.
    options.tasks_columns = "uuid,state,name,exception,received,runtime,worker"
    options.purge_offline_workers = 3600
    settings = {
        "cookie_secret": password,
        "template_loader": views.Templates(),
        "database": backend.database,
        "pages": pages,
    }
    events = DatabaseEvents(app, backend.database, IOLoop.current())
    flower = Flower(capp=app, options=options, events=events, **web_settings | settings)
    flower.add_handlers(".*", views.HANDLERS)  # These go ahead of Flower's own.
    try:
        flower.start_http_server()
    except OSError as error:
        raise TopoglotError(
            f"cannot listen on {host}:{port}: {error.strerror}", fix="choose another --port"
        ) from error
    configure_logging()
    log.info("Flower is at http://%s:%d. Log in as %s, with the token.", host, port, USER)
    with suppress(KeyboardInterrupt):
        flower.start()
