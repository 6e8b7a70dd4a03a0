"""A compact model of the crawl beside Tongrams and KenLM's quantised trie.

The text is split at whitespace. `--tongrams` is the program `estimate` of tongrams_estimation, and
`--kenlm` is the folder of `build_binary` and `query`.
"""

import json
import tempfile
from pathlib import Path

from benchmarks.measure import TOPOGLOT, parser, print_table, run
from topoglot.text.documents import read_documents
from topoglot.text.files import expand, read_lines

_REPEATS = 5  # The held-out text is also scored so many times over.


def ours(folder, *arguments):
    """Run a whole command with an empty store, so that nothing is reused."""
    with tempfile.TemporaryDirectory(dir=folder) as home:
        return run([*TOPOGLOT, "lm", *arguments, "--json"], env={"TOPOGLOT_HOME": home})


def prepare(options, folder):
    """Write the texts, and the exact model's perplexity and trie, unless the folder has them."""
    if (folder / "exact.json").exists():
        return
    documents = (d for path in expand([options.data / "crawl-en"]) for d in read_documents(path))
    with (folder / "crawl.txt").open("w") as file:
        file.writelines(f"{document.text}\n" for document in documents)
    paths = expand([options.data / "parallel/de-en/*/train.en.gz"])
    held_out = "".join(f"{line}\n" for path in paths for line in read_lines(path))
    (folder / "test.txt").write_text(held_out)
    (folder / "longer.txt").write_text(held_out * _REPEATS)
    arpa, exact = folder / "exact.arpa", folder / "exact.lm"
    ours(folder, "build", folder / "crawl.txt", "--pretokenized", "--out", arpa)
    trie = ["-q", 8, "-b", 8, "-a", 22, "-T", folder / "sort", "-S", "2G", "trie"]
    run([options.kenlm / "build_binary", *trie, arpa, folder / "trie.bin"])
    arpa.unlink()
    ours(folder, "build", folder / "crawl.txt", "--pretokenized", "--out", exact)
    scored = ours(folder, "score", exact, folder / "test.txt").stdout
    exact.unlink()
    (folder / "exact.json").write_text(scored)


def build(options, folder):
    text, model, index = (folder / name for name in ("crawl.txt", "compact.lm", "tongrams.bin"))
    for _ in range(2):  # The first run may have to compile.
        model.unlink(missing_ok=True)
        own = ours(folder, "build", text, "--pretokenized", "--compact", "--out", model)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        new = Path(scratch, "new")  # Tongrams refuses a folder that exists.
        peer = run([options.tongrams, text, 5, "--tmp", new, "--ram", 0.25, "--out", index])
    ngrams = sum(json.loads(own.stdout)["counts"])
    rows = [
        [name, *cost, path.stat().st_size / 1e6, path.stat().st_size / ngrams]
        for name, cost, path in [
            ("topoglot", own[:3], model),
            ("Tongrams", peer[:3], index),
            ("KenLM's trie", [""] * 3, folder / "trie.bin"),
        ]
    ]
    print_table(["Building", "Seconds", "CPU seconds", "Peak MB", "MB", "Bytes an n-gram"], rows)


def score(options, folder):
    exact, rows = json.loads((folder / "exact.json").read_text())["perplexity"], []
    query = [options.kenlm / "query", "-v", "summary", folder / "trie.bin"]
    for text in (folder / "test.txt", folder / "longer.txt"):
        command = "score", folder / "compact.lm", text, "--threads", 1
        own = min(ours(folder, *command) for _ in range(2))
        peer = min(run(query, stdin=text) for _ in range(2))
        report, theirs = json.loads(own.stdout), float(peer.stdout.split("\t")[1].split()[0])
        changes = (f"{found / exact - 1:+.2%}" for found in (report["perplexity"], theirs))
        seconds = own.seconds, peer.seconds, peer.seconds / own.seconds
        rows.append(
            [report["tokens"] / 1e6, *seconds, peer.cpu_seconds / own.cpu_seconds, *changes]
        )
    print_table(["M tokens", "s", "KenLM s", "Ratio", "CPU ratio", "Perplexity", "KenLM's"], rows)


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--tongrams", type=Path, required=True)
    arguments.add_argument("--kenlm", type=Path, required=True)
    arguments.add_argument("--work", type=Path, help="a folder that keeps files between runs")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        for step in (prepare, build, score):
            step(options, options.work or Path(temporary))


if __name__ == "__main__":
    main()
