"""What HTTP adds to translating one sentence on warm models, and how fast files travel.

The server, the clients and the library that they are compared with share the machine. What a
request adds is its time at the client less the time that the server says it spent translating, so
it includes waiting for a thread. The means show whether translating itself is slower in the server.
"""

import os
import random
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from unittest import mock

import httpx
import numpy as np
import orjson
import psutil

from benchmarks import measure
from tests.cluster import Service
from tests.servers import free_port
from topoglot import Translator, runtime
from topoglot.text.files import read_lines
from topoglot_api import Client

CLIENTS = 32
LOAD = 0.25  # Of what the library manages on one thread, for clients that pause.

Translate = Callable[[str], str]


def replay(
    clients: list[Translate], sentences: list[str], per_second: float | None
) -> tuple[list[str], np.ndarray, float]:
    """Translations, milliseconds for each, and the rate. Any error ends the benchmark.

    Requests arrive at random at the rate `per_second`, or else each client sends without a pause.
    """
    rng = random.Random(0)
    due = np.cumsum([rng.expovariate(per_second) if per_second else 0 for _ in sentences])
    found, milliseconds = [""] * len(sentences), np.zeros(len(sentences))

    def work(number: int) -> None:
        for index in range(number, len(sentences), len(clients)):
            time.sleep(max(0, start + due[index] - time.perf_counter()))
            sent = time.perf_counter()
            found[index] = clients[number](sentences[index])
            milliseconds[index] = 1e3 * (time.perf_counter() - sent)

    start = time.perf_counter()
    with ThreadPoolExecutor(len(clients)) as threads:
        list(threads.map(work, range(len(clients))))
    return found, milliseconds, len(sentences) / (time.perf_counter() - start)


def latency(translator: Translator, clients: list[Client], sentences: list[str]) -> None:
    def library(text: str) -> str:
        with runtime.use(threads=1):
            return translator.translate(text)

    computed: dict[str, float] = {}

    def note(response: httpx.Response) -> None:
        (text,) = orjson.loads(response.request.content)["texts"]
        computed[text] = float(response.headers["Server-Timing"].partition("dur=")[2])

    for client in clients:
        client.connection._http.event_hooks["response"].append(note)
    remote = [lambda text, c=c: c.translate(text, "system", atlas="atlas") for c in clients]
    expected, _, _ = replay([library], sentences, None)
    replay(remote, sentences, None)
    _, _, capacity = replay([library], sentences, None)
    rows = []
    for label, count, pace in [
        ("1 client", 1, None),
        (f"{CLIENTS} clients, pausing", CLIENTS, LOAD * capacity),
        (f"{CLIENTS} clients, no pause", CLIENTS, None),
    ]:
        _, direct, direct_rate = replay([library] * count, sentences, pace)
        found, served, rate = replay(remote[:count], sentences, pace)
        assert found == expected
        added = np.percentile(served - [computed[text] for text in sentences], [50, 95]).tolist()
        rows.append((label, direct_rate, rate, direct.mean(), served.mean(), *added))
    header = ("Library/s", "HTTP/s", "Library ms", "HTTP ms", "Added, median", "Added, 95%")
    measure.print_table((f"{len(sentences):,} sentences", *header), rows)


def transfers(client: Client, server: psutil.Process, folder: Path) -> None:
    rows = []
    for megabytes in (100, 1000):
        with (path := folder / "data").open("wb") as file:
            file.writelines([os.urandom(1 << 20)] * megabytes)
        reference, up = measure.timed(lambda: client.upload(path))
        _, again = measure.timed(lambda: client.upload(path))
        _, down = measure.timed(lambda: client.download(reference, path))  # noqa: B023
        rows.append((megabytes, up, again, down, server.memory_info().rss / 2**20))
    measure.print_table(("MB", "Upload s", "Again s", "Download s", "Server MB"), rows)


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("--system", type=Path, required=True)
    parser.add_argument("--atlas", type=Path, required=True)
    parser.add_argument("--text", type=Path, required=True, help="a source sentence a line")
    parser.add_argument("--sentences", type=int, default=640)
    parser.add_argument("--transfers", action="store_true", help="also time large files")
    arguments = parser.parse_args()
    sentences = list(dict.fromkeys(read_lines(arguments.text)))[: arguments.sentences]
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(mock.patch.dict(os.environ, TOPOGLOT_HOME=str(folder / "home")))
        for name in ("system", "atlas"):
            measure.run([*measure.TOPOGLOT, "models", "add", name, getattr(arguments, name)])
        port = free_port()
        command = [*measure.TOPOGLOT, "serve", "--port", port]
        server = stack.enter_context(Service(command, folder / "log", "The server is at"))
        url = f"http://127.0.0.1:{port}"
        clients = [stack.enter_context(Client(url, patience_s=0)) for _ in range(CLIENTS)]
        if arguments.transfers:
            transfers(clients[0], server.family()[0], folder)
        latency(Translator.load(arguments.system, arguments.atlas), clients, sentences)


if __name__ == "__main__":
    sys.exit(main())
