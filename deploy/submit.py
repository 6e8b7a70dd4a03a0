"""Submit topoglot workers, or one MPI allocation, to Slurm or PBS, and print the job ids.

Run it with the Python that has topoglot installed; the nodes must see it at the same path.
Unknown options, such as --account=NAME, go to sbatch or qsub.
"""

import argparse
import math
import shlex
import shutil
import subprocess
import sys
import sysconfig
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from topoglot.errors import InputError
from topoglot_tasks.settings import parse_duration, parse_size

SUBMIT = {"slurm": ["sbatch", "--parsable"], "pbs": ["qsub"]}
OVERHEAD_MB_PER_CORE = 400  # For each process's interpreter and compiled kernels.


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)


def render(arguments: argparse.Namespace) -> str:
    if not arguments.settings.is_file():
        raise InputError("there is no such file", "see docs/deployment.md", arguments.settings)
    parse_duration(arguments.idle_exit, "--idle-exit")
    minutes = math.ceil(parse_duration(arguments.time, "--time") / 60)
    templates = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters["quote"] = lambda value: shlex.quote(str(value))
    return templates.get_template(f"{arguments.scheduler}.sh.j2").render(
        scheduler=arguments.scheduler,
        python=sys.executable,
        mpiexec=Path(sysconfig.get_path("scripts"), "mpiexec"),
        settings=arguments.settings.absolute(),
        mpi=arguments.mpi is not None,
        ranks=arguments.mpi or 1,
        cores=arguments.cores,
        memory_mb=parse_size(arguments.memory, "--memory") >> 20,
        overhead_mb=OVERHEAD_MB_PER_CORE * arguments.cores,
        queues=arguments.queues,
        wall_time=f"{minutes // 60:02}:{minutes % 60:02}:00",
        idle_exit=arguments.idle_exit,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("scheduler", choices=SUBMIT)
    parser.add_argument("settings", type=Path, help="a file of TOPOGLOT_... and AWS_... lines")
    what = parser.add_mutually_exclusive_group(required=True)
    what.add_argument("--workers", type=positive, metavar="N", help="so many separate jobs")
    what.add_argument("--mpi", type=positive, metavar="RANKS", help="one job for the mpi queue")
    parser.add_argument("--cores", type=positive, default=4, help="for each worker or rank (4)")
    parser.add_argument("--memory", default="16G", help="for each worker or rank (16G)")
    parser.add_argument("--time", default="4h", help="the wall time (4h)")
    parser.add_argument("--idle-exit", default="10m", help="leave if no job runs for so long (10m)")
    parser.add_argument("--queues", default="cpu,decode", help="of --workers (cpu,decode)")
    parser.add_argument("--print", action="store_true", help="show the script; submit nothing")
    arguments, others = parser.parse_known_args()
    try:
        script = render(arguments)
    except InputError as error:
        parser.exit(2, f"error: {error}\n")
    if arguments.print:
        print(script, end="")
        return
    command = [*SUBMIT[arguments.scheduler], *others]
    if not shutil.which(command[0]):
        parser.exit(2, f"error: {command[0]} was not found\nfix: run this on a login node\n")
    for _ in range(arguments.workers or 1):
        if status := subprocess.run(command, input=script, text=True).returncode:
            sys.exit(status)


if __name__ == "__main__":
    main()
