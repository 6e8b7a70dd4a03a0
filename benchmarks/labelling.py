"""The speed and memory of `label`, beside fastText's supervised prediction.

The atlas and fastText's model both learn from `web-en`. The input is the shards of `crawl-en`,
linked under new names as often as a size needs. Each run is a whole command on one thread.
"""

import shutil
import tempfile
from itertools import cycle
from pathlib import Path

import orjson

from benchmarks.measure import TOPOGLOT, parser, print_table, run
from topoglot.text import read_documents
from topoglot.text.files import read_lines

PEER = Path(__file__).with_name("fasttext_labels.py")


def link_shards(shards: dict[Path, int], folder: Path, megabytes: int) -> float:
    """Fill the folder with links to the shards, and return the megabytes of their text."""
    folder.mkdir()
    total = 0
    for index, (path, size) in enumerate(cycle(shards.items())):
        (folder / f"{index:05}.jsonl.gz").symlink_to(path.resolve())
        if (total := total + size) >= megabytes * 1e6:
            break
    return total / 1e6


def train_fasttext(python: str, pages: Path, folder: Path) -> Path:
    with (folder / "train.txt").open("w") as file:
        for row in map(orjson.loads, read_lines(pages)):
            topic, text = "_".join(row["topic"].split()), " ".join(row["text"].lower().split())
            file.write(f"__label__{topic} {text}\n")
    run([python, "-P", PEER, "train", folder / "fasttext.bin", folder / "train.txt"])
    return folder / "fasttext.bin"


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--megabytes", type=int, nargs="+", default=[1000])
    arguments.add_argument("--fasttext", metavar="PYTHON", help="has fasttext, orjson and xopen")
    arguments.add_argument("--only-fluency", action="store_true", help="skip --no-fluency")
    options = arguments.parse_args()
    pages, rows = options.data / "web-en.jsonl.gz", []
    shards = {
        path: sum(len(document.text.encode()) for document in read_documents(path))
        for path in sorted((options.data / "crawl-en").iterdir())
    }
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        atlas, out, home = folder / "atlas", folder / "out", {"TOPOGLOT_HOME": folder / "home"}
        run([*TOPOGLOT, "build", pages, "--no-lms", "--out", atlas], env=home)
        label = [*TOPOGLOT, "label", atlas, "--threads", 1, "--out", out]
        run([*label, min(shards, key=shards.__getitem__)], env=home)  # This compiles the kernels.
        model = options.fasttext and train_fasttext(options.fasttext, pages, folder)
        for megabytes in options.megabytes:
            size = link_shards(shards, crawl := folder / str(megabytes), megabytes)
            commands = {"`label`": [*label, crawl]}
            if not options.only_fluency:
                commands["`label --no-fluency`"] = [*label, crawl, "--no-fluency"]
            if model:
                commands["fastText"] = [options.fasttext, "-P", PEER, "label", model, crawl, out]
            for what, command in commands.items():
                shutil.rmtree(home["TOPOGLOT_HOME"], ignore_errors=True)
                shutil.rmtree(out)
                out.mkdir()
                done = run(command, env=home)
                rows.append([what, size, done.cpu_seconds, size / done.cpu_seconds, done.peak_mb])
            if model:
                seconds = float(done.stdout)
                rows.append(["fastText, prediction alone", size, seconds, size / seconds, ""])
    print_table(["", "MB of text", "CPU seconds", "MB a CPU second", "Peak MB"], rows)


if __name__ == "__main__":
    main()
