"""From the crawl to a 50 MB model of medical abstracts, and into a CTC decoder.

There is no audio: the decoder gets each test sentence's letters with seeded noise on their scores.
"""

import json
import subprocess
import tempfile
from pathlib import Path

from benchmarks.measure import TOPOGLOT, parser, print_table, run
from topoglot.lm.formats import read_companion
from topoglot.text.files import read_lines

ALPHABET = "ABCDEFGHIJKLMNOPQRSTUVWXYZ'"
_SENTENCES = 100

_DECODE = """
import json, sys
import numpy as np
from pyctcdecode import build_ctcdecoder
alphabet, models, sentences = json.load(sys.stdin)
labels, rng, inputs = ["", " ", *alphabet], np.random.default_rng(0), []
for sentence in sentences:
    truth = [label for letter in sentence for label in (labels.index(letter), 0)]
    logits = 2 * rng.standard_normal((len(truth), len(labels)))
    logits[np.arange(len(truth)), truth] += np.where(truth, 8, 12)
    inputs.append(logits)
decoders = (build_ctcdecoder(labels, model) for model in models)
json.dump([[d.decode(logits, beam_width=25) for logits in inputs] for d in decoders], sys.stdout)
"""


def word_errors(found, wanted):
    row = range(len(wanted) + 1)
    for i, word in enumerate(found, 1):
        above, row = row, [i]
        for j, other in enumerate(wanted):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
    return row[-1]


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--atlas", type=Path, required=True, help="of the crawl")
    arguments.add_argument("--pyctcdecode", required=True, help="a Python with it and kenlm")
    options = arguments.parse_args()
    medical = options.data / "parallel/fr-en/medical"
    sample, test = medical / "dev.en.gz", medical / "test.en.gz"
    rows, models = [["No model", *[""] * 5]], [None]
    with tempfile.TemporaryDirectory() as folder:
        for name, command in {
            "`lm build`, `lm prune`": ["lm", "build", options.data / "crawl-en"],
            "`export --for`": ["export", options.atlas, "--for", sample, "--size", "50M"],
        }.items():
            out, env = Path(folder, str(len(rows))), {"TOPOGLOT_HOME": Path(folder, "home")}
            steps = [[*command, "--alphabet", ALPHABET, "--order", 4, "--out", out]]
            model = out / "mixture.arpa"
            if command[0] == "lm":
                model = out.with_suffix(".arpa")
                steps.append(["lm", "prune", out, "--size", "50M", "--out", model])
            runs = [run([*TOPOGLOT, *step], env=env) for step in steps]
            score = json.loads(run([*TOPOGLOT, "lm", "score", model, test, "--json"]).stdout)
            costs = sum(r.seconds for r in runs), max(r.peak_mb for r in runs)
            quality = score["perplexity_without_oov"], 100 * score["oov"] / score["tokens"]
            rows.append([name, *costs, model.stat().st_size / 2**20, *quality])
            models.append(str(model))
        tokenizer = read_companion(model)
        said = [*filter(None, map(tokenizer.tokenize, read_lines(test)))][:_SENTENCES]
        given = json.dumps([ALPHABET, models, [*map(" ".join, said)]]).encode()
        decoded = subprocess.check_output([options.pyctcdecode, "-c", _DECODE], input=given)
    for row, lines in zip(rows, json.loads(decoded), strict=True):
        errors = sum(map(word_errors, map(str.split, lines), said))
        row.append(100 * errors / sum(map(len, said)))
    header = ["", "Seconds", "Peak MB", "File MB", "Perplexity", "Unknown %", "Word errors %"]
    print_table(header, rows)


if __name__ == "__main__":
    main()
