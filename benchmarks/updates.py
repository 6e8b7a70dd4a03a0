"""Update an atlas of the crawl with 5% more documents, once and ten times.

An atlas without law is also updated with the law.
"""

import json
import random
import tempfile
from collections import Counter
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np

from benchmarks.map_data import read_table
from benchmarks.measure import TOPOGLOT, parser, print_table, run
from benchmarks.varied_crawl import write_crawl
from topoglot import Atlas
from topoglot.atlas.routing import Evidence
from topoglot.lm.mixture_weights import fit_weights
from topoglot.text.files import read_lines

_FILE_DOCUMENTS, _HELD_OUT = 2500, 500
_SOURCE = "parallel/de-en/news/dev.de.gz"


def write(folder, lines):
    folder.mkdir()
    for start in range(0, len(lines), _FILE_DOCUMENTS):
        (folder / f"{start:06}.jsonl").write_text("\n".join(lines[start : start + _FILE_DOCUMENTS]))
    return folder


def build(crawl, out, *options):
    """Each run has an empty store, so only the atlas itself can save work."""
    with tempfile.TemporaryDirectory(dir=out.parent) as home:
        command = [*TOPOGLOT, "build", crawl, "--out", out, "--json", *options]
        return run(command, env={"TOPOGLOT_HOME": home})


def kept_share(before, after):
    old, new = (read_table(atlas / "assignments.tsv") for atlas in (before, after))
    return sum(new[id_] == cluster for id_, cluster in old.items()) / len(old)


def next_version(folder, *arguments):
    """Build the next version of a name, in a store that is kept. Returns the run and the atlas."""
    command = [*TOPOGLOT, "build", *arguments, "--name", "web", "--json"]
    done = run(command, env={"TOPOGLOT_HOME": folder / "home"})
    reports = (folder / "home").rglob("report.html")
    return done, max(reports, key=lambda path: (path.stat().st_mtime, -len(path.parts))).parent


def megabytes(folder, shared=None):
    """The size of a folder's files, without those that are links to files under `shared`."""

    def sizes(root):
        return {p.stat().st_ino: p.stat().st_size for p in root.rglob("*") if p.is_file()}

    known = sizes(shared) if shared else {}
    return sum(size for inode, size in sizes(folder).items() if inode not in known) / 1e6


def more_of_the_same(lines, folder, copies):
    """The atlas has so many varied `copies` of the old documents, and the update stays the same."""
    cut = round(len(lines) / 1.05)
    old = [write(folder / "old", lines[:cut])]
    if copies > 1:
        write_crawl(sorted(old[0].iterdir()), copies, folder / "varied")
        old = sorted((folder / "varied").iterdir())
    full, first = next_version(folder, *old)
    stored = megabytes(folder / "home")
    update, second = next_version(folder, write(folder / "new", lines[cut:]), "--from", "web")
    rows = [
        ["Full build", *full[:3], megabytes(first), stored],
        ["Update", *update[:3], megabytes(second, first), megabytes(folder / "home") - stored],
    ]
    print_table(["", "Seconds", "CPU seconds", "Peak MB", "MB of the atlas", "MB stored"], rows)
    print("Dropped:", json.loads(full.stdout)["dropped"], json.loads(update.stdout)["verdict"])
    print(f"Kept their cluster: {kept_share(first, second):.2%}\n")


def held_out_perplexities(atlas, texts):
    """Of the known words in each text's second half: in all, and with weights from its first."""
    corpus = atlas.tokenizer.encode_documents(texts)
    evidence, logs = Evidence.of(atlas.mixture, corpus), []
    for start, stop in pairwise(corpus.document_offsets):
        first, second = np.array_split(evidence.rows(start, stop), 2)
        mixed = second @ fit_weights(first, first.shape[1] - 1)
        logs.append(np.log([second[:, -1], mixed]))
    return np.exp(-np.concatenate(logs, axis=1).mean(axis=1)).tolist()


def ten_updates(lines, folder, system, source):
    """Each adds 5% of the first crawl. `source` is translated if there is a `system`."""
    held_out, lines = [json.loads(line)["text"] for line in lines[:_HELD_OUT]], lines[_HELD_OUT:]
    cuts = [round(len(lines) * (1 + 0.05 * step) / 1.5) for step in range(11)]
    done, atlas = next_version(folder, write(folder / "0", lines[: cuts[0]]))
    rows = [["First build", *done[:2], 1]]
    for step, (start, stop) in enumerate(pairwise(cuts), 1):
        crawl = write(folder / str(step), lines[start:stop])
        done, atlas = next_version(folder, crawl, "--from", f"web@{step}")
        rows.append([f"Update {step}", *done[:2], len([*(atlas / "models").iterdir()])])
    print_table(["", "Seconds", "CPU seconds", "Layers"], rows)
    fresh, rows = next_version(folder, write(folder / "all", lines))[1], []
    for name, path in {"Ten updates": atlas, "Fresh build": fresh}.items():
        command = [*TOPOGLOT, "translate", system, source, "--atlas", path]
        cost = min(run(command) for _ in range(2))[:2] if system else ("", "")
        rows.append([name, *held_out_perplexities(Atlas.load(path), held_out), *cost])
    print_table(["", "Total's perplexity", "Mixture's", "Translating, s", "CPU seconds"], rows)


def a_new_topic(lines, labels, folder):
    """Clusters do not depend on the order of the models, so these are unigram models."""
    is_law = [labels[json.loads(line)["id"]] == "law" for line in lines]
    rest, law = ([x for x, y in zip(lines, is_law, strict=True) if y == z] for z in (False, True))
    build(write(folder / "rest", rest), folder / "v1", "--order", 1)
    done = build(write(folder / "law", law), folder / "v2", "--from", folder / "v1")
    summary, clusters = json.loads(done.stdout), read_table(folder / "v2/assignments.tsv")
    names, rows = {cluster["id"]: cluster["name"] for cluster in summary["clusters"]}, []
    n_law = sum(labels[id_] == "law" for id_ in clusters)
    for event in summary["changes"]["events"]:
        found = Counter(labels[id_] for id_, c in clusters.items() if int(c) == event["id"])
        name = names[event["id"]]
        rows.append([event["id"], event["event"], name, found.total(), found["law"] / n_law])
    print_table(["Cluster", "Event", "Name", "Documents", "Share of the law"], rows)
    print(f"Kept their cluster: {kept_share(folder / 'v1', folder / 'v2'):.2%}", summary["verdict"])

    rng, words = random.Random(0), " ".join(json.loads(line)["text"] for line in rest[:500]).split()
    junk = [json.dumps({"text": " ".join(rng.choices(words, k=500))}) for _ in range(2000)]
    done = build(write(folder / "junk", junk), folder / "v3", "--from", folder / "v1")
    print("Shuffled words:", *map(json.loads(done.stdout).get, ("promote", "verdict")))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("parts", nargs="*", help="of more, ten and topic; by default all")
    arguments.add_argument("--system", type=Path, help="for ten: a system from German to English")
    arguments.add_argument("--copies", type=int, default=1, help="for more: a larger atlas")
    options = arguments.parse_args()
    data = options.data
    lines = [line for file in sorted((data / "crawl-en").iterdir()) for line in read_lines(file)]
    parts = {
        "more": partial(more_of_the_same, lines, copies=options.copies),
        "ten": partial(ten_updates, lines, system=options.system, source=data / _SOURCE),
        "topic": partial(a_new_topic, lines, read_table(data / "crawl-en-labels.tsv.gz")),
    }
    for name in options.parts or parts:
        with tempfile.TemporaryDirectory() as folder:
            parts[name](Path(folder))


if __name__ == "__main__":
    main()
