"""Records a tiny home, with every stored format in it, that all later releases must open.

Run `python -m tests.released.record NAME` before releasing a new version of any format. Never
record over an archive that has been released.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from topoglot_api.commands.demo import EXAMPLE

MAKING = [
    "build crawl.jsonl --order 3 --name web",
    "train --src train.de --tgt train.en --order 3 --name de-en",
    "tune de-en --src dev/*.de --tgt dev/*.en --atlas web --dictionary words.tsv --name de-en",
    "lm build train.en --order 3 --name text",
    "lm build train.en --order 3 --compact --name compact",
    "build dev/park.en --from web --bar-host spam.example --name layered",
    "classify --train labelled.jsonl --save home/classifier",
    "classify --train labelled.jsonl --test crawl.jsonl --out home/predictions.jsonl",
    "schedule add web --cron @weekly --crawl incoming",
    "schedule pause web",
]
# What these print is recorded, so it must depend on stored values alone.
ASKING = {
    "lm": "lm score text test/park.en --json",
    "atlas": "lm score web test/park.en --json",
    "compact": "lm score compact test/park.en --json",
    "layered": "lm score layered test/park.en --json",
    "bars": "bars layered --json",
    "models": "models list --json",
}


def main(name):
    with tempfile.TemporaryDirectory() as temporary:
        folder = shutil.copytree(EXAMPLE, Path(temporary, "example"))
        (folder / "incoming").mkdir()
        (folder / "words.tsv").write_text("Eichhörnchen\tsquirrel\n")
        labelled = [
            json.dumps({"text": line, "labels": [path.stem]})
            for path in sorted(folder.glob("dev/*.en"))
            for line in path.read_text().splitlines()
        ]
        (folder / "labelled.jsonl").write_text("\n".join(labelled))

        def run(line):
            command = [sys.executable, "-m", "topoglot_api", *line.split()]
            env = os.environ | {"TOPOGLOT_HOME": str(folder / "home")}
            return subprocess.run(command, cwd=folder, env=env, stdout=-1, check=True).stdout

        for line in [*MAKING, "gc"]:
            run(line)
        answers = {key: json.loads(run(line)) for key, line in ASKING.items()}
        answers["jobs"] = sorted(job["kind"] for job in json.loads(run("jobs list --json"))["jobs"])
        (folder / "home/answers.json").write_text(json.dumps(answers))
        (folder / "home/reserve").unlink()  # This only holds room on the disk.
        with tarfile.open(Path(__file__).with_name(f"{name}.tar.xz"), "x:xz") as archive:
            archive.add(folder / "home", ".")


if __name__ == "__main__":
    main(sys.argv[1])
