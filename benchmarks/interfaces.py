"""Times features through the library, the command line and HTTP, at three sizes.

It prints the tables of docs/performance/interfaces.md, which describes the method.
"""

import os
import shutil
import sys
import tempfile
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path

import orjson

from benchmarks.feature_calls import NEURAL_MODEL, OUT
from benchmarks.feature_inputs import SIZES, WARM_UP, Size, write_inputs
from benchmarks.features import FEATURES, sources_of
from benchmarks.measure import TOPOGLOT, Cost, cost_of, parser, print_table, run
from tests.cluster import Service
from tests.servers import free_port
from topoglot_api import Client

_TOKEN = os.urandom(16).hex()


def in_library(name: str, folders: list[Path]) -> list[Cost]:
    command = [sys.executable, "-m", "benchmarks.library_costs", name, *folders]
    return [Cost(*cost) for cost in orjson.loads(run(command).stdout)[1:]]


def run_command(name: str, folder: Path) -> Cost:
    with tempfile.TemporaryDirectory(dir=folder) as home:
        command = [*TOPOGLOT, *FEATURES[name].command.split()]
        done = run(command, stdout=Path(home, "out"), env={"TOPOGLOT_HOME": home}, cwd=folder)
        Path(home, "out").replace(folder / f"{name}.out")
    return Cost(done.seconds, done.cpu_seconds, done.peak_mb)


def as_command(name: str, folders: list[Path]) -> list[Cost]:
    return [run_command(name, folder) for folder in folders[1:]]


def over_http(name: str, folders: list[Path]) -> list[Cost]:
    def reference(path: str) -> str:
        if path == NEURAL_MODEL:  # A server takes these only from its own machine.
            run([*TOPOGLOT, "models", "add", "neural", path], env=env)
            return "neural"
        return client.upload(path, model=path.endswith(".lm"))

    def work(folder: Path) -> Callable[[], object]:
        if callable(feature.http):
            return partial(feature.http, client, *map(reference, feature.uploads))
        command = [*TOPOGLOT, *feature.writing_aside(), "--server", url]
        return partial(run, command, env=env | {"TOPOGLOT_HOME": folder / OUT / "home"})

    feature, costs, port = FEATURES[name], [], free_port()
    if feature.http is None:
        return []
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory(dir=folders[0]) as home, Client(url, _TOKEN) as client:
        env = os.environ | {"TOPOGLOT_HOME": home, "TOPOGLOT_TOKEN": _TOKEN}
        command = [*TOPOGLOT, "serve", "--port", port, "--max-text", 250_000]
        with Service(command, Path(home, "log"), url, env=env) as server:
            for folder in folders:
                with chdir(folder):
                    OUT.mkdir()
                    costs.append(cost_of(server.process.pid, work(folder)))
                    shutil.rmtree(OUT)
    return costs[1:]


# Each is given the warm-up's folder first. The library's turn compiles the kernels for all three.
WAYS = {"library": in_library, "command": as_command, "HTTP": over_http}


def cells(name: str, costs: dict[str, list[Cost]], field: str, sizes: int) -> list[str]:
    def figure(cost: Cost) -> str:
        value = getattr(cost, field)
        return f"{value:,.{0 if field == 'peak_mb' else 3 if value < 0.1 else 2}f}"

    figures = [
        figure(each[size]) if each else "" for size in range(sizes) for each in costs.values()
    ]
    return [f"`{name}`{'' if FEATURES[name].library else ' †'}", *figures]


def main() -> None:
    timed_features = [name for name, feature in FEATURES.items() if feature.is_timed]
    arguments = parser(__doc__)
    arguments.add_argument("features", nargs="*", help=f"default: {', '.join(timed_features)}")
    arguments.add_argument("--sizes", nargs="+", choices=[*SIZES][1:], default=[*SIZES][1:])
    arguments.add_argument("--ways", nargs="+", choices=[*WAYS], default=[*WAYS])
    arguments.add_argument("--scale", type=int, default=1, help="multiplies all sizes but tiny")
    arguments.add_argument("--cpu", action="store_true", help="give CPU time, not elapsed time")
    arguments.add_argument("--work", type=Path, help="keep inputs and models here, and reuse them")
    options = arguments.parse_args()
    wanted = options.features or timed_features
    if unknown := set(wanted) - set(timed_features):
        arguments.error(f"there is no feature {min(unknown)}")
    sources, clock = sources_of(wanted), "cpu_seconds" if options.cpu else "seconds"
    results: dict[str, dict[str, list[Cost]]] = {}
    with tempfile.TemporaryDirectory() as temporary:
        work = (options.work or Path(temporary)).absolute() / f"scale-{options.scale}"
        folders = [work / size for size in (WARM_UP, *options.sizes)]
        for folder in folders:
            shutil.rmtree(folder / OUT, ignore_errors=True)
            scale = 1 if folder.name in (WARM_UP, "tiny") else options.scale
            if not folder.exists():
                write_inputs(options.data, folder, Size(*(scale * n for n in SIZES[folder.name])))
        for name in FEATURES:
            if name in wanted:
                results[name] = {way: WAYS[way](name, folders) for way in options.ways}
                row = cells(name, results[name], clock, len(options.sizes))
                print(*row, sep=" | ", file=sys.stderr)
            for folder in folders:
                if name in sources and not (folder / f"{name}.out").exists():
                    run_command(name, folder)
    header = [f"{size.capitalize()}, {way}" for size in options.sizes for way in options.ways]
    for title, field in (
        ("CPU seconds" if options.cpu else "Seconds", clock),
        ("Peak MB", "peak_mb"),
    ):
        print(f"### {title}\n")
        rows = [cells(name, costs, field, len(options.sizes)) for name, costs in results.items()]
        print_table(["Feature", *header], rows)


if __name__ == "__main__":
    main()
