"""Training the general German-English system against Moses's pipeline: time, and tuned BLEU.

Both start from the same tokenised text, and both models are tuned and decoded by topoglot.
"""

import json
import shutil
import statistics
import tempfile
from pathlib import Path

from benchmarks.adaptation import DOMAINS, GENERAL, Bench
from benchmarks.measure import TOPOGLOT, Run, parser, print_table, run
from benchmarks.moses_training import Peers, escaped, totals, train_moses, unescaped
from topoglot.mt.parallel.bitext import Bitext
from topoglot.mt.parallel.reading import read_file_pair
from topoglot.mt.parallel.settings import PairFilterSettings
from topoglot.text.detokenizer import detokenize
from topoglot.text.tokenizer import Tokenizer

TOKENIZERS = (Tokenizer("de"), Tokenizer("en"))


def write_tokens(text: Bitext, stem: Path) -> list[object]:
    """Write both sides as Moses takes them, and return the options that name the files."""
    paths = [stem.with_name(f"{stem.name}.{language}") for language in ("de", "en")]
    for path, lines in zip(paths, text.lines(), strict=True):
        path.write_text("".join(f"{escaped(line)}\n" for line in lines))
    return ["--src", paths[0], "--tgt", paths[1]]


def moses_steps(peers: Peers, folder: Path) -> dict[str, list[Run]]:
    """Train Moses, unless `folder` has its model and times from an earlier run."""
    record = folder / "steps.json"
    if not record.exists():
        steps = train_moses(peers, folder)
        record.write_text(json.dumps({name: [r[:3] for r in runs] for name, runs in steps.items()}))
    stored = json.loads(record.read_text())
    return {name: [Run(*figures, "", "") for figures in runs] for name, runs in stored.items()}


def train_ours(folder: Path, files: list[object], *options: str) -> Run:
    """Train into `folder`/system, reusing nothing."""
    shutil.rmtree(folder, ignore_errors=True)
    command = [*TOPOGLOT, "train", *files, "--pretokenized", *options, "--out", folder / "system"]
    done = run(command, env={"TOPOGLOT_HOME": folder / "home"})
    shutil.rmtree(folder / "home")
    return done


def tuned_bleu(bench: Bench, system: Path, name: str) -> list[float]:
    def tokenised(domain: str, part: str) -> list[object]:
        sides = (side.encode(bench.lines(domain, part, side.language)) for side in TOKENIZERS)
        return write_tokens(Bitext(*sides), bench.work / f"{domain}.{part}.tokens")

    tuned, development = bench.work / name, [word for d in DOMAINS for word in tokenised(d, "dev")]
    bench.topoglot("tune", system, *development, "--adapt", "none", "--out", tuned)
    scores = []
    for domain in DOMAINS:
        output = bench.topoglot("translate", tuned, tokenised(domain, "test")[1], "--adapt", "none")
        lines = [detokenize(unescaped(line).split(), "en") for line in output.split("\n")[:-1]]
        scores.append(bench.bleu(domain, lines))
    return [*scores, statistics.mean(scores)]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--programs", type=Path, required=True, help="the peers' programs")
    arguments.add_argument("--moses", type=Path, required=True, help="a built checkout of Moses")
    arguments.add_argument("--work", type=Path, help="keep the models here; reuse Moses's")
    arguments.add_argument("--no-bleu", action="store_true", help="only measure time and memory")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(options.data, Path(temporary))
        moses = (options.work or bench.work).resolve() / "moses"
        moses.mkdir(parents=True, exist_ok=True)
        folders = [bench.pairs / domain for domain in GENERAL]
        text = Bitext.concatenate(
            [read_file_pair(f / "train.de.gz", f / "train.en.gz", TOKENIZERS) for f in folders]
        )
        text = text.take(text.screen(PairFilterSettings())[0])
        ours = moses.with_name("topoglot")
        train_ours(ours, write_tokens(text.take(range(3000)), bench.work / "compiling"))
        files = write_tokens(text, moses / "train")

        steps = moses_steps(Peers(options.programs, options.moses), moses)
        steps["Moses, in all"] = [done for runs in steps.values() for done in runs]
        steps["topoglot, `--memory 1G`"] = [train_ours(ours, files, "--memory", "1G")]
        steps["topoglot"] = [train_ours(ours, files)]
        rows = [[name, *totals(runs)] for name, runs in steps.items()]
        print_table(["", "seconds", "CPU seconds", "peak MB"], rows)
        if not options.no_bleu:
            bench.topoglot(
                "import", moses / "model" / "moses.ini", "--out", bench.work / "moses.bin"
            )
            systems = {"Moses": bench.work / "moses.bin", "topoglot": ours / "system"}
            rows = [
                [name, *tuned_bleu(bench, path, f"{name}.tuned")] for name, path in systems.items()
            ]
            print_table(["BLEU", *DOMAINS, "mean"], rows)


if __name__ == "__main__":
    main()
