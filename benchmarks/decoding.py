"""Decoding against Moses2, start-up time, an export run in Moses, and the cost of `mix`."""

import argparse
import json
import os
import re
import statistics
import tempfile
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.adaptation import DOMAINS, Bench
from benchmarks.measure import TOPOGLOT, Run, parser, print_table, run
from benchmarks.moses_training import escaped
from topoglot.atlas import Atlas
from topoglot.lm.filetypes import MODEL_FILE
from topoglot.mt.decoder import collect_options, decode
from topoglot.mt.system import System
from topoglot.text.tokenizer import Tokenizer


def tokenised(lines: list[str], language: str, path: Path) -> Path:
    text = Tokenizer(language).encode(lines)
    path.write_text("".join(f"{escaped(' '.join(text.words(i)))}\n" for i in range(len(lines))))
    return path


def probing_ini(model: Path, weights: dict[str, list[float]], path: Path) -> Path:
    """The model's `moses.ini` with its binary table and language model, and other weights."""
    ini = (model / "moses.ini").read_text().partition("[weight]")[0]
    ini = re.sub(r"PhraseDictionaryMemory(.*)path=\S+", rf"ProbingPT\1path={model}/probing", ini)
    ini = re.sub(r"(LexicalReordering.*)path=\S+", r"\1property-index=0", ini)
    ini = re.sub(r"path=\S+lm.arpa", f"path={model}/lm.bin", ini)
    lines = (f"{name}= {' '.join(map(str, values))}\n" for name, values in weights.items())
    path.write_text(f"{ini}[weight]\n{''.join(lines)}")
    return path


def against_moses2(bench: Bench, model: Path, programs: Path, n_lines: int, repeats: int) -> None:
    dev = [
        tokenised(
            [x for d in DOMAINS for x in bench.lines(d, "dev", side)], side, bench.work / side
        )
        for side in ("de", "en")
    ]
    system = bench.work / "imported"
    if not system.exists():
        bench.topoglot(
            "tune", model / "moses.ini", "--src", dev[0], "--tgt", dev[1], "--out", system
        )
    weights = json.loads((system / "system.json").read_text())["weights"]
    lines = [line for d in DOMAINS for line in bench.lines(d, "test", "de")[:n_lines]]
    source = tokenised(lines, "de", bench.work / "input")
    n_words = len(source.read_text().split())

    command = [programs / "moses2", "-f", probing_ini(model, weights, bench.work / "probing.ini")]
    command += ["-search-algorithm", 1, "-cube-pruning-pop-limit", 400, "-output-hypo-score"]
    peer = run([*command, "-threads", 2], stdin=source)
    theirs = np.array([float(line.split()[0]) for line in peer.stdout.split("\n")[:-1]])
    results = {"Moses2, two threads": (peer, theirs)}
    commands = [["translate", system, source, "--scores", "--threads", count] for count in (2, 1)]
    for name, done in zip(("two threads", "one thread"), best_runs(commands, repeats), strict=True):
        scores = [float(line.rpartition("\t")[2]) for line in done.stdout.split("\n")[:-1]]
        results[f"topoglot, {name}"] = done, scores
    header = ["", "s", "words/s", "MB", "mean score", "better", "worse"]
    rows = []
    for name, (done, scores) in results.items():
        gains = np.array(scores) - theirs
        tallies = [int((gains > 0.01).sum()), int((gains < -0.01).sum())]
        speed = [done.seconds, n_words / done.seconds, done.peak_mb]
        rows.append([name, *speed, f"{np.mean(scores):.3f}", *tallies])
    print(f"{len(lines):,} lines, {n_words:,} words")
    print_table(header, rows)


def one_sentence(bench: Bench, system: Path) -> None:
    source = bench.work / "sentence.de"
    source.write_text(bench.lines("news", "test", "de")[0])
    seconds = [run([*TOPOGLOT, "translate", system, source]).seconds for _ in range(6)][1:]
    print(f"One sentence, start-up included: {statistics.median(seconds):.2f} s (median of 5)\n")


def export_in_moses(bench: Bench, folder: Path, programs: Path) -> None:
    """Compare the feature values of every derivation that both decoders list."""
    source = bench.work / "few.de"
    lines = [line for domain in DOMAINS for line in bench.lines(domain, "test", "de")[:10]]
    source.write_text("".join(f"{line}\n" for line in lines))
    with tempfile.TemporaryDirectory(dir=bench.work) as temporary:
        out = Path(temporary)
        bench.topoglot("export-moses", folder, "--for", source, "--out", out)
        command = [programs / "moses", "-f", out / "moses.ini", "-n-best-list", out / "list", 1]
        run([*command, "-include-segmentation-in-n-best", "true"], stdin=out / "input.txt")
        listed = [line.split(" ||| ") for line in (out / "list").read_text().splitlines()]
    system = System.load(folder)
    options = collect_options(system.tables, system.source_tokenizer.encode(lines))
    found = decode(options, system.lm_features, system.weights, system.search)
    gaps = []
    for index, (_, text, features, _, segmentation) in enumerate(listed):
        segments = found.segments[found.segment_offsets[index] : found.segment_offsets[index + 1]]
        same_spans = segments[:, 1].tolist() == list(
            map(int, re.findall(r"(\d+)[-\d]*=", segmentation))
        )
        if same_spans and text.split() == list(map(escaped, found.text.words(index))):
            ours = found.features[index]
            gaps.append(
                max(
                    np.abs(
                        ours[system.weights.columns(name)] - np.array(values.split(), float)
                    ).max()
                    for name, values in re.findall(r"(\w+)= ([-+\de. ]+)", features)
                )
            )
    print(
        f"Export in Moses: the same derivation for {len(gaps)} of {len(lines)} lines;"
        f" their feature values differ by at most {max(gaps):.4f}\n"
    )


def best_runs(commands: list[list[object]], repeats: int) -> list[Run]:
    """Each command's fastest run with an empty store. They take turns, so noise falls on all."""

    def once(command: list[object]) -> Run:
        with tempfile.TemporaryDirectory() as home:
            return run([*TOPOGLOT, *command], env={"TOPOGLOT_HOME": home})

    rounds = [[*map(once, commands)] for _ in range(repeats)]
    return [min(runs) for runs in zip(*rounds, strict=True)]


def cost_of_mixing(bench: Bench, systems: dict[str, Path], options: argparse.Namespace) -> None:
    """Whole commands on each domain's test lines, as documents of each given length."""
    texts = [bench.lines(domain, "test", "de")[: options.lines] for domain in DOMAINS]
    source, rows = bench.work / "documents.jsonl", []
    for atlas, size in product(options.atlas, options.document_lines or [options.lines]):
        documents = [text[at : at + size] for text in texts for at in range(0, len(text), size)]
        source.write_text("".join(json.dumps({"text": "\n".join(d)}) + "\n" for d in documents))
        run(["cat", atlas / MODEL_FILE], stdout=Path(os.devnull))  # No run waits for the disk.
        commands = [
            ["translate", system, source, "--atlas", atlas, "--adapt", mode]
            for mode, system in systems.items()
        ]
        total, mix = best_runs(commands, options.repeats)
        ratios = mix.seconds / total.seconds, mix.cpu_seconds / total.cpu_seconds
        rows.append([len(Atlas.load(atlas).clusters), size, total.seconds, mix.seconds, *ratios])
    print_table(["Clusters", "Lines a document", "`total`, s", "`mix`, s", "Ratio", "Of CPU"], rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--programs", type=Path, help="holds moses and moses2")
    arguments.add_argument("--moses-model", type=Path, help="as benchmarks.training leaves it")
    arguments.add_argument("--system", type=Path, help="a trained German-English system")
    arguments.add_argument("--atlas", type=Path, action="append", help="time mix against total")
    arguments.add_argument("--lines", type=int, default=1000, help="of each test set")
    arguments.add_argument("--total-system", type=Path, help="one tuned for total, for that mode")
    arguments.add_argument("--document-lines", type=int, nargs="+", help="default: a whole set")
    arguments.add_argument("--repeats", type=int, default=3, help="our best run of these counts")
    arguments.add_argument("--work", type=Path, help="keep the imported model here, and reuse it")
    options = arguments.parse_args()
    if not options.programs and (options.moses_model or not options.atlas):
        arguments.error("comparing with Moses needs --programs")
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(options.data, options.work or Path(temporary))
        if options.system and options.atlas:
            systems = {"total": options.total_system or options.system, "mix": options.system}
            cost_of_mixing(bench, systems, options)
        elif options.system:
            one_sentence(bench, options.system)
            export_in_moses(bench, options.system, options.programs)
        if options.moses_model:
            against_moses2(
                bench,
                options.moses_model.resolve(),
                options.programs,
                options.lines,
                options.repeats,
            )


if __name__ == "__main__":
    main()
