"""Times features through the library, the command line and HTTP, at three sizes.

A command is timed whole, with an empty home. The library and the server are each a new process for
every feature, and have done it once before on other input. A feature that exists only as a job has
that job, run in the warm process, in the library's place (†). Over HTTP a job is its command with
--server, transfers included; translate, route and score are requests to a model that has been
uploaded but not loaded. Memory is the peak of the process that computes, mapped files included.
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

from benchmarks.feature_calls import OUT
from benchmarks.feature_inputs import SIZES, WARM_UP, Size, write_inputs
from benchmarks.features import FEATURES, Feature, with_sources
from benchmarks.measure import TOPOGLOT, Cost, cost_of, parser, print_table, run, timed
from tests.cluster import Service
from tests.servers import free_port
from topoglot_api import Client

_TOKEN = os.urandom(16).hex()


def as_command(name: str, folder: Path) -> Cost:
    with tempfile.TemporaryDirectory(dir=folder) as home:
        command = [*TOPOGLOT, *FEATURES[name].command.split()]
        done = run(command, stdout=folder / f"{name}.out", env={"TOPOGLOT_HOME": home}, cwd=folder)
    return done.seconds, done.peak_mb


def in_library(name: str, folders: list[Path]) -> list[Cost]:
    command = [sys.executable, "-m", "benchmarks.library_costs", name, *folders]
    return orjson.loads(run(command).stdout)


def over_http(feature: Feature, folders: list[Path]) -> list[Cost]:
    def seconds(folder: Path) -> Callable[[], float]:
        if callable(feature.http):
            models = [client.upload(model, model=True) for model in feature.models]
            return lambda: timed(partial(feature.http, client, *models))[1]
        command = [*TOPOGLOT, *feature.writing_aside(), "--server", url]
        return lambda: run(command, env=env | {"TOPOGLOT_HOME": folder / OUT / "home"}).seconds

    costs, port = [], free_port()
    url = f"http://127.0.0.1:{port}"
    with tempfile.TemporaryDirectory(dir=folders[0]) as home, Client(url, _TOKEN) as client:
        env = os.environ | {"TOPOGLOT_HOME": home, "TOPOGLOT_TOKEN": _TOKEN}
        command = [*TOPOGLOT, "serve", "--port", port]
        with Service(command, Path(home, "log"), url, env=env) as server:
            for folder in folders:
                with chdir(folder):
                    OUT.mkdir()
                    costs.append(cost_of(server.process.pid, seconds(folder)))
                    shutil.rmtree(OUT)
    return costs


def row_of(name: str, commands: list[Cost], folders: list[Path]) -> list[str]:
    feature = FEATURES[name]
    columns = [in_library(name, folders), commands]
    columns.append(over_http(feature, folders) if feature.http else [])
    seconds = [" / ".join(f"{s:.{2 if s < 1 else 3}g}" for s, _ in each[1:]) for each in columns]
    memory = [" / ".join(f"{mb:,.0f}" for _, mb in each[1:]) for each in columns]
    return [f"`{name}`{'' if feature.library else ' †'}", *seconds, *memory]


def main() -> None:
    timed_features = [name for name, feature in FEATURES.items() if feature.is_timed]
    arguments = parser(__doc__)
    arguments.add_argument("features", nargs="*", help=f"default: {', '.join(timed_features)}")
    arguments.add_argument("--sizes", nargs="+", choices=[*SIZES][1:], default=[*SIZES][1:])
    arguments.add_argument("--scale", type=int, default=1, help="multiplies all sizes but tiny")
    options = arguments.parse_args()
    wanted = options.features or timed_features
    if unknown := set(wanted) - set(timed_features):
        arguments.error(f"there is no feature {min(unknown)}")
    rows = []
    with tempfile.TemporaryDirectory() as work:
        folders = [Path(work, size) for size in (WARM_UP, *options.sizes)]
        for folder in folders:
            scale = 1 if folder.name in (WARM_UP, "tiny") else options.scale
            write_inputs(options.data, folder, Size(*(scale * n for n in SIZES[folder.name])))
        for name in with_sources(wanted):
            commands = [as_command(name, folder) for folder in folders]
            if name in wanted:
                rows.append(row_of(name, commands, folders))
                print(*rows[-1], sep=" | ", file=sys.stderr)
    ways = ("Library", "Command", "HTTP")
    print_table(["Feature", *(f"{way}, {unit}" for unit in ("s", "MB") for way in ways)], rows)


if __name__ == "__main__":
    main()
