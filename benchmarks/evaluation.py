"""`topoglot evaluate` against sacreBLEU's command, for two systems with significance."""

import gzip
import json
import random
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import TOPOGLOT, parser, print_table, run

METRICS = ("bleu", "chrf", "ter")


def garbled(line: str, words: list[str], chance: random.Random) -> str:
    """With a third of the words replaced and some runs moved, which gives a BLEU of about 30."""
    own = [word if chance.random() > 0.33 else chance.choice(words) for word in line.split()]
    for _ in range(len(own) // 10):
        a = chance.randrange(len(own))
        b, c = a + chance.randint(1, 4), a + chance.randint(5, 8)
        own[a:c] = own[b:c] + own[a:b]
    return " ".join(own)


def write_texts(lines: list[str], folder: Path) -> list[Path]:
    """The reference and two outputs."""
    words, chance = " ".join(lines).split(), random.Random(0)
    texts = [lines, *([garbled(line, words, chance) for line in lines] for _ in range(2))]
    paths = [folder / name for name in ("reference.en", "first.en", "second.en")]
    for path, text in zip(paths, texts, strict=True):
        path.write_text("".join(f"{line}\n" for line in text))
    return paths


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--lines", type=int, nargs="+", default=[200, 2000, 20_000])
    arguments.add_argument("--peer-lines", type=int, default=2000, help="the most for sacreBLEU")
    options = arguments.parse_args()
    with gzip.open(options.data / "parallel/de-en/news/train.en.gz", "rt") as file:
        lines = [line.rstrip("\n") for line in file]
    rows = []
    for size in options.lines:
        with tempfile.TemporaryDirectory() as folder:
            reference, *outputs = write_texts(lines[:size], Path(folder))
            command = [*TOPOGLOT, "evaluate", "--ref", reference, *outputs, "--json"]
            whole, ours = run(command), run([*command, "--metrics", ",".join(METRICS)])
            rows.append([size, whole.seconds, whole.peak_mb, ours.seconds, "", "", ""])
            if size <= options.peer_lines:
                command = [sys.executable, "-m", "sacrebleu", reference, "-i", *outputs]
                peer = run([*command, "-m", *METRICS, "--paired-ar", "--paired-jobs", 2])
                gap = max(
                    abs(system[name] - value["score"])
                    for system, theirs in zip(
                        json.loads(ours.stdout)["systems"], json.loads(peer.stdout), strict=True
                    )
                    for name, value in zip(METRICS, [*theirs.values()][1:], strict=True)
                )
                rows[-1][4:] = peer.seconds, peer.seconds / ours.seconds, f"{gap:.0e}"
    header = ["Lines", "All five, s", "MB", "Three, s", "sacreBLEU, s", "Ratio", "Largest gap"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
