"""What a command works with, each part opened when it is first needed."""

import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import orjson

from topoglot import runtime
from topoglot.errors import InputError, TopoglotError
from topoglot_api.progress import progress_bar
from topoglot_tasks.settings import parse_size

if TYPE_CHECKING:
    from topoglot.planning import Input
    from topoglot_api.client.client import Client
    from topoglot_api.client.remote import RemoteJobs, RemoteNames
    from topoglot_storage.jobs import Jobs
    from topoglot_storage.names import Names
    from topoglot_tasks.backend import Backend
    from topoglot_tasks.context import TaskContext
    from topoglot_tasks.resolve import Resolver

_MIN_MEMORY_BYTES = 16 << 20


class Invocation:
    """The resources of one command. Paths that it hands out are valid until the command ends."""

    def __init__(
        self,
        resources: ExitStack,
        *,
        json: bool = False,
        threads: int | None = None,
        memory: str | None = None,
        out: Path | None = None,
        name: str | None = None,
        detach: bool = False,
        server: str | None = None,
    ) -> None:
        self.resources = resources
        self.json = json
        self.out = out
        self.name = name
        self.detach = detach
        self.server = server
        self.threads = threads or runtime.allowed_cpus()
        self.memory_bytes = runtime.current().memory_bytes
        if memory is not None:
            self.memory_bytes = parse_size(memory, "--memory")
            if self.memory_bytes < _MIN_MEMORY_BYTES:
                raise InputError(f"--memory: {memory} is too little", fix="give a unit, as in 2G")

    @cached_property
    def backend(self) -> "Backend":
        from topoglot_tasks.backend import Backend

        return self.resources.enter_context(Backend())

    @cached_property
    def client(self) -> "Client | None":
        """The server that has the jobs and names, if one was given. `backend` is always local."""
        if not self.server:
            return None
        from topoglot_api.client.client import Client

        return self.resources.enter_context(Client(self.server))

    @cached_property
    def jobs(self) -> "Jobs | RemoteJobs":
        """The jobs, with those of killed commands shown as cancelled."""
        if self.client:
            return self.client.jobs
        from topoglot_tasks.coordinator import Coordinator

        if not self.backend.settings.broker_url:
            Coordinator(self.backend).clear_abandoned()
        return self.backend.jobs

    @cached_property
    def names(self) -> "Names | RemoteNames":
        return self.client.models if self.client else self.backend.names

    @cached_property
    def resolver(self) -> "Resolver":
        from topoglot_tasks.resolve import Resolver

        return Resolver(self.backend)

    @cached_property
    def context(self) -> "TaskContext":
        """The context that gives local paths for inputs and artifacts, as it does for a task."""
        from topoglot_tasks.context import TaskContext

        return TaskContext(self.backend, self.resources)

    def call(self, function: Callable[..., None], options: dict[str, Any]) -> None:
        try:
            function(self, **options)
        except TopoglotError as error:
            if "context" in vars(self):
                self.context.as_user_sees(error)
            raise

    def model(self, name: str | Path) -> Path:
        """Return the file or folder that an ATLAS, SYSTEM or MODEL argument means."""
        if "/" in str(name) and Path(name).exists():
            return Path(name)
        if self.client:
            reference = self.on_server(str(name))
            return self.fetch(reference) if reference else Path(name)
        model = self.resolver.model(str(name))
        return self.context.path(model) if model.ref or model.neural else Path(name)

    def on_server(self, model: str) -> str | None:
        """Return the server's versioned reference for a model, or None if the model is local."""
        if not self.client:
            return None
        from topoglot_api.client.transfer import stored_as

        return stored_as(self.client.models, model)

    def fetch(self, reference: str) -> Path:
        """Download one of the server's models or results, through this machine's cache."""
        from topoglot_api.client import transfer
        from topoglot_storage.cache import FileCache
        from topoglot_storage.workspace import Workspace, remove

        assert self.client
        self.backend.make_home()
        root = self.backend.settings.home / "cache"
        cache = FileCache(root, self.backend.settings.cache_bytes)
        workspace = self.resources.enter_context(closing(Workspace(root / "fetched")))
        for folder in workspace.abandoned():
            remove(folder)
        listing = transfer.list_files(self.client.connection, reference)
        with self.progress("download"):
            return transfer.fetch(self.client.connection, listing, workspace.path, cache)

    def locate_for_server(self, source: "Input", in_a_list: bool) -> list["Input"]:
        """Find local files, saving pipes to disk. Names and addresses are left to the client."""
        from topoglot.planning import File
        from topoglot_api.messages import is_on_server

        local = isinstance(source, File) and not is_on_server(source.name)
        return self.resolver.locate(source, in_a_list) if local else [source]

    def files(self, names: Iterable[str | Path]) -> list[Path]:
        """Return the files that paths, folders, patterns, s3:// prefixes and `-` mean."""
        found = [file for name in names for file in self.resolver.files(str(name))]
        return [
            Path(f.name) if f.location == str(Path(f.name).absolute()) else self.context.path(f)
            for f in found
        ]

    @contextmanager
    def progress(self, label: str) -> Iterator[None]:
        """Show what `runtime.checkpoint` reports during the block."""
        with progress_bar(label) as bar, runtime.use(on_progress=bar.update):
            yield

    def show(self, data: dict[str, Any], text: str) -> None:
        """Print the result: `data` under --json, else `text`."""
        if self.json:
            flags = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
            text = orjson.dumps(data, default=str, option=flags).decode()
        if text:
            sys.stdout.write(text.removesuffix("\n") + "\n")
