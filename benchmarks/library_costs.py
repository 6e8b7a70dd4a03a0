"""The library's cells of `benchmarks.interfaces`, in a process that holds little else."""

import os
import shutil
import sys
from contextlib import redirect_stdout

import orjson

from benchmarks.feature_calls import OUT
from benchmarks.features import FEATURES
from benchmarks.measure import cost_of
from topoglot_api import cli


def main(name: str, *folders: str) -> None:
    def as_job() -> None:
        os.environ["TOPOGLOT_HOME"] = str(OUT.absolute() / "home")
        with (OUT / "stdout").open("w") as output, redirect_stdout(output):
            if status := cli.invoke(FEATURES[name].writing_aside()):
                sys.exit(status)

    costs = []
    for folder in folders:
        os.chdir(folder)
        OUT.mkdir()
        costs.append(cost_of(os.getpid(), FEATURES[name].library or as_job))
        shutil.rmtree(OUT)
    print(orjson.dumps(costs, default=list).decode())


if __name__ == "__main__":
    main(*sys.argv[1:])
