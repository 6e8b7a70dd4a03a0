"""Language models beside KenLM: equality, building, scoring, shards, memory and scale.

KenLM's programs (lmplz, build_binary, query) are taken from `--kenlm FOLDER` or else from PATH.
"""

import hashlib
import json
import os
import shlex
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np
import xxhash

from benchmarks.measure import TOPOGLOT, parser, print_table, run, timed
from topoglot import lm, runtime
from topoglot.kernels.key_table import KeyTable
from topoglot.lm.arpa.reader import read_arpa
from topoglot.lm.editing.linking import keys_of
from topoglot.lm.editing.listed import list_orders
from topoglot.lm.estimation.files import Outline
from topoglot.lm.estimation.names import OUTLINE, shard_folder
from topoglot.lm.estimation.partition import partition
from topoglot.lm.estimation.pipeline import count_shard
from topoglot.text.documents import read_documents
from topoglot.text.files import expand
from topoglot.text.tokenizer import Tokenizer


def write_tokens(corpus, path, mode="w"):
    words = np.array([*(f"{word} " for word in corpus.vocabulary.words()), "\n"], object)
    ids = np.insert(corpus.tokens, corpus.sentence_offsets[1:], len(words) - 1)
    with path.open(mode) as file:
        file.write("".join(words[ids].tolist()).replace(" \n", "\n"))


class Bench:
    def __init__(self, options, folder):
        self.options, self.folder = options, folder
        self.crawl, self.test = folder / "crawl.txt", folder / "test.txt"
        if not self.crawl.exists():
            files = expand([options.data / "crawl-en"])
            texts = (document.text for path in files for document in read_documents(path))
            write_tokens(Tokenizer().encode_documents(texts), self.crawl)
            files = expand([options.data / "parallel/de-en/*/train.en.gz"])
            write_tokens(Tokenizer().encode_files(files), self.test)
        self.ours("lm", "build", self.head(100), "--pretokenized", "--out", folder / "warm.arpa")
        self.ours("lm", "score", folder / "warm.arpa", self.head(100))

    def head(self, lines):
        path = self.folder / f"head-{lines}.txt"
        with self.crawl.open("rb") as file:
            path.write_bytes(b"".join(line for _, line in zip(range(lines), file, strict=False)))
        return path

    def ours(self, *arguments, prefix=()):
        """A whole command with an empty store, so that nothing is reused."""
        os.sync()  # The last command's unwritten pages would throttle this one.
        with tempfile.TemporaryDirectory(dir=self.folder) as home:
            return run([*prefix, *TOPOGLOT, *arguments], env={"TOPOGLOT_HOME": home})

    def build(self, text, name, *options, **more):
        (self.folder / name).unlink(missing_ok=True)
        out = self.folder / name
        return self.ours("lm", "build", text, "--pretokenized", "--out", out, *options, **more)

    def peer(self, program, *arguments, **streams):
        os.sync()
        return run(
            [shutil.which(program, path=self.options.kenlm) or program, *arguments], **streams
        )

    def lmplz(self, text, *options):
        arguments = "-S", "6G", "-T", self.folder, "--discount_fallback", *options
        return self.peer("lmplz", *arguments, stdin=text, stdout=self.folder / "kenlm.arpa")

    def size_mb(self, name):
        return (self.folder / name).stat().st_size / 1e6


def largest_difference(first, second):
    """Between two ARPA files; infinite unless they list the same n-grams."""
    ours, theirs = read_arpa(first), read_arpa(second)
    if ours.counts != theirs.counts:
        return np.inf
    ids, largest = ours.vocabulary.map_to(theirs.vocabulary), 0.0
    for own, other in zip(list_orders(ours), list_orders(theirs), strict=True):
        rows = KeyTable(keys_of(other.words)).find(keys_of(ids[own.words]))
        if rows.min(initial=0) < 0:
            return np.inf
        for found, expected in zip(own[1:], other[1:], strict=True):
            largest = max(largest, float(np.abs(found - expected[rows]).max(initial=0)))
    return largest


def equality(bench):
    text, rows = bench.head(bench.options.lines), []
    for order in (3, 5, 7):
        for prune in ([], [0, 0, 1], [1, 2]):
            bench.lmplz(text, "-o", order, *(["--prune", *prune] if prune else []))
            listed = ",".join(map(str, prune))
            bench.build(text, "ours.arpa", "--order", order, "--prune", listed)
            difference = largest_difference(bench.folder / "ours.arpa", bench.folder / "kenlm.arpa")
            rows.append([order, listed or "none", f"{difference:.1e}"])
    print_table(["Order", "Pruning", "Largest difference from lmplz"], rows)


def build(bench):
    arpa = bench.build(bench.crawl, "ours.arpa")
    query = bench.build(bench.crawl, "ours.lm")
    lmplz = bench.lmplz(bench.crawl, "-o", 5)
    binary = bench.peer("build_binary", bench.folder / "kenlm.arpa", bench.folder / "kenlm.bin")
    both = lmplz.seconds + binary.seconds
    sizes = [bench.size_mb(name) for name in ("ours.arpa", "kenlm.arpa", "ours.lm", "kenlm.bin")]
    print_table(
        ["Text to", "s", "KenLM s", "Ratio", "Peak MB", "KenLM MB", "File MB", "KenLM file MB"],
        [
            [
                "ARPA",
                arpa.seconds,
                lmplz.seconds,
                lmplz.seconds / arpa.seconds,
                arpa.peak_mb,
                lmplz.peak_mb,
                *sizes[:2],
            ],
            [
                "Query format",
                query.seconds,
                both,
                both / query.seconds,
                query.peak_mb,
                max(lmplz.peak_mb, binary.peak_mb),
                *sizes[2:],
            ],
        ],
    )


def agreement(bench):
    difference = largest_difference(bench.folder / "ours.arpa", bench.folder / "kenlm.arpa")
    print(f"Largest difference from lmplz on the whole crawl: {difference:.1e}\n")


def score(bench):
    ours, theirs, rows = bench.folder / "ours.lm", bench.folder / "kenlm.bin", []
    longer = bench.folder / "test-10.txt"
    longer.write_bytes(bench.test.read_bytes() * 10)
    for text in (bench.test, longer):
        own = min(bench.ours("lm", "score", ours, text, "--threads", 1, "--json") for _ in range(3))
        peer = min(bench.peer("query", "-v", "summary", theirs, stdin=text) for _ in range(3))
        report, perplexity = json.loads(own.stdout), float(peer.stdout.split("\t")[1].split()[0])
        name = f"File of {report['tokens'] / 1e6:.0f}M tokens, whole command"
        rows.append([name, own.seconds, peer.seconds, report["perplexity"], perplexity])
    print_scoring(rows)


def lists(bench):
    import kenlm

    ours, theirs, rows = bench.folder / "ours.lm", bench.folder / "kenlm.bin", []
    model, load_s = timed(lambda: lm.load(ours), 3)
    module, lines = kenlm.Model(str(theirs)), bench.test.read_text().split("\n")[:-1]
    expected, module_s = timed(lambda: [module.score(line) for line in lines], 3)
    for threads in sorted({1, runtime.thread_count()}):
        with runtime.use(threads=threads):
            found, own_s = timed(lambda: model.score(lines), 3)
        name = f"List of {len(lines):,} sentences, {threads} thread(s)"
        tokens = len(lines) + sum(len(line.split()) for line in lines)
        rows.append(
            [name, own_s, module_s, *(10 ** (-np.sum(s) / tokens) for s in (found, expected))]
        )
    print_scoring(rows)
    print(f"Loading: {load_s * 1000:.1f} ms\n")


def print_scoring(rows):
    rows = [[*row[:3], row[2] / row[1], *(f"{value:.3f}" for value in row[3:])] for row in rows]
    print_table(["Scoring", "s", "KenLM s", "Ratio", "Perplexity", "KenLM's"], rows)


def shards(bench):
    """Each shard's count step on one thread, the better of two, by CPU time."""
    corpus, rows = Tokenizer.whitespace().encode_files([bench.crawl]), []
    for count in (1, 7, 64):
        with tempfile.TemporaryDirectory(dir=bench.folder) as name, runtime.use(threads=1):
            folder = Path(name)
            outline = partition(corpus, lm.LmSettings(), count, folder)
            seconds = np.full(count, np.inf)
            for _ in range(2):
                for shard in range(count):
                    start = time.process_time()
                    with tempfile.TemporaryDirectory(dir=folder) as out:
                        loaded = Outline.load(folder / OUTLINE)
                        count_shard(loaded, shard, folder / shard_folder(shard), Path(out))
                    seconds[shard] = min(seconds[shard], time.process_time() - start)
        whole = bench.build(bench.crawl, "sharded.lm", "--shards", count)
        with (bench.folder / "sharded.lm").open("rb") as file:
            digest = hashlib.file_digest(file, xxhash.xxh3_64).hexdigest()
        rows.append(
            [
                count,
                int(outline.is_split.sum()),
                float(seconds.sum()),
                float(seconds.max() / seconds.mean()),
                whole.seconds,
                whole.cpu_seconds,
                digest,
            ]
        )
    print_table(
        [
            "Shards",
            "Split words",
            "Count CPU s",
            "Slowest / mean",
            "Command s",
            "Its CPU s",
            "Model's hash",
        ],
        rows,
    )


def memory(bench):
    """With `--cap`, a command prefix that enforces 1 GB, such as systemd-run's."""
    rows = []
    for name in ("capped.lm", "capped.arpa"):
        free = bench.build(bench.crawl, name)
        capped = bench.build(
            bench.crawl, name, "--memory", "1G", prefix=shlex.split(bench.options.cap)
        )
        (bench.folder / name).unlink()
        rows.append(
            [
                name,
                free.seconds,
                capped.seconds,
                capped.seconds / free.seconds,
                free.peak_mb,
                capped.peak_mb,
            ]
        )
    print_table(["Output", "s", "s in 1 GB", "Ratio", "Peak MB", "Peak MB in 1 GB"], rows)


def large_text(bench):
    """Ten copies of the crawl. Each swaps words of like frequency, so its n-grams are new."""
    large = bench.folder / "large.txt"
    if not large.exists():
        corpus = Tokenizer.whitespace().encode_files([bench.crawl])
        ranked = 3 + np.argsort(-corpus.counts()[3:], kind="stable")
        rng = np.random.default_rng(0)
        for _ in range(10):
            ids = np.arange(len(corpus.vocabulary), dtype=np.int32)
            ids[ranked] = ranked[
                np.argsort(np.arange(len(ranked)) // 100 + rng.random(len(ranked)))
            ]
            write_tokens(corpus.recoded(corpus.vocabulary, ids), large, "a")
    return large


def scale(bench):
    rows = []
    for text in (bench.crawl, large_text(bench)):
        done = bench.build(text, "scaled.lm", "--prune", bench.options.prune, "--json")
        (bench.folder / "scaled.lm").unlink()
        report = json.loads(done.stdout)
        millions = report["tokens"] / 1e6
        rows.append(
            [
                millions,
                sum(report["counts"]) / 1e6,
                done.seconds,
                done.seconds / millions,
                done.peak_mb,
            ]
        )
    print_table(["M tokens", "M n-grams", "s", "s per M tokens", "Peak MB"], rows)


def main():
    parts = {
        part.__name__: part
        for part in (equality, build, agreement, score, lists, shards, memory, scale)
    }
    arguments = parser(__doc__)
    arguments.add_argument(
        "parts", nargs="*", help=f"of {', '.join(parts)}; agreement, score and lists need build"
    )
    arguments.add_argument("--kenlm", help="the folder of KenLM's programs")
    arguments.add_argument("--work", type=Path, help="a folder that keeps files between runs")
    arguments.add_argument("--lines", type=int, default=100_000, help="for equality")
    arguments.add_argument("--cap", default="", help="for memory: a prefix that enforces 1 GB")
    arguments.add_argument("--prune", default="0,0,1", help="for scale")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, options.work or Path(folder))
        for name in options.parts or parts:
            parts[name](bench)


if __name__ == "__main__":
    main()
