"""Pruning the crawl's model and exporting a mixture of its atlas, freely and within 1 GB."""

import json
import os
import tempfile
from pathlib import Path

from benchmarks.measure import TOPOGLOT, parser, print_table, run
from topoglot.atlas.layout import MODEL


def measure(command, mapped, folder, capped):
    """The cap is on private memory, and so has to allow for the mapping of the model's file."""
    if capped:
        cap = f"--data={mapped.stat().st_size + 2**30}"
        command = ["prlimit", cap, *command, "--memory", "1G"]
    os.sync()
    with tempfile.TemporaryDirectory(dir=folder) as home:
        out = Path(home, "out")
        done = run([*command, "--out", out, "--json"], env={"TOPOGLOT_HOME": Path(home, "home")})
    summary = json.loads(done.stdout)
    size = summary["models"][0]["bytes"] if "models" in summary else summary["bytes"]
    return [*done[:3], mapped.stat().st_size / 2**20, size / 2**20]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--atlas", type=Path, required=True, help="of the crawl")
    options = arguments.parse_args()
    export = "export", options.atlas, "--for", options.data / "parallel/fr-en/medical/dev.en.gz"
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "crawl.lm")
        build = [*TOPOGLOT, "lm", "build", options.data / "crawl-en", "--out", model]
        run(build, env={"TOPOGLOT_HOME": Path(folder, "home")})
        for name, command, mapped, caps in [
            ("lm prune --size 100M", ("lm", "prune", model, "--size", "100M"), model, (0, 1)),
            ("export --for --size 50M", (*export, "--size", "50M"), options.atlas / MODEL, (0, 1)),
            ("export --for", export, options.atlas / MODEL, (0,)),
        ]:
            for capped in caps:
                found = measure([*TOPOGLOT, *command], mapped, folder, capped)
                rows.append([f"`{name}{' --memory 1G' * capped}`", *found])
    print_table(["", "Seconds", "CPU seconds", "Peak MB", "Model MB", "Result MB"], rows)


if __name__ == "__main__":
    main()
