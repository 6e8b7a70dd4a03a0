"""BLEU and time of a neural model, alone and adapted with an atlas. It needs the `neural` extra.

Without --atlas it builds one of the target side of all the training text, with no labels.
"""

import json
import random
import time
from pathlib import Path

from benchmarks.measure import parser, print_table
from topoglot import Atlas, Translator, runtime
from topoglot.evaluate import compare
from topoglot.text.files import read_lines

SPECIAL = ("medical", "law", "it", "koran")
GENERAL = ("news", "parliament", "tatoeba", "captions")
_DOCUMENT_LINES = 40


def training_documents(folder, language):
    """Runs of consecutive training lines, shuffled so that their order gives no domain away."""
    documents = []
    for domain in SPECIAL + GENERAL:
        lines = list(read_lines(folder / domain / f"train.{language}.gz"))
        starts = range(0, len(lines), _DOCUMENT_LINES)
        documents += ["\n".join(lines[start : start + _DOCUMENT_LINES]) for start in starts]
    random.Random(0).shuffle(documents)
    return documents


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="hf:google-t5/t5-small")
    arguments.add_argument("--pair", nargs=2, default=["en", "de"], metavar="LANG")
    arguments.add_argument("--atlas", type=Path)
    arguments.add_argument("--domains", nargs="+", default=SPECIAL + GENERAL)
    arguments.add_argument("--split", default="test")
    arguments.add_argument("--lines", type=int, default=500, help="the first of each set")
    arguments.add_argument("--most-words", type=int, default=10_000, help="of a source line")
    arguments.add_argument("--beams", type=int, default=3)
    arguments.add_argument("--dtype", default="float32")
    arguments.add_argument("--out", type=Path, help="keeps translations, and reuses those there")
    options = arguments.parse_args()
    runtime.reuse_freed_memory()  # The command does so too.
    folder, (source, target) = options.data / "parallel/de-en", options.pair
    if options.atlas:
        atlas = Atlas.load(options.atlas)
    else:
        atlas = Atlas.build(training_documents(folder, target), lang=target)
    translator = Translator.load(options.model, atlas)
    settings = {"src_lang": source, "beams": options.beams, "dtype": options.dtype}

    rows, sets = [], {}
    for domain in options.domains:
        sides = (read_lines(folder / domain / f"{options.split}.{s}.gz") for s in options.pair)
        pairs = (p for p in zip(*sides, strict=True) if len(p[0].split()) <= options.most_words)
        lines, references = map(list, zip(*list(pairs)[: options.lines], strict=True))
        if not rows:  # This loads the model and the kernels.
            translator.translate(lines[:4], **settings)
        outputs, seconds = [], []
        for adapt in ("none", "mix"):
            kept = options.out and options.out / f"{domain}.{len(lines)}.{adapt}.json"
            if kept and kept.exists():
                output, taken = json.loads(kept.read_text())
            else:
                start = time.process_time()
                output = translator.translate(lines, adapt=adapt, **settings)
                taken = time.process_time() - start
                if kept:
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    kept.write_text(json.dumps([output, taken], indent=0))
            outputs.append(output)
            seconds.append(taken)
        sets[domain] = (*outputs, references)
        rows.append([domain, *scores([sets[domain]], target), seconds[0], seconds[1] / seconds[0]])
        print(rows[-1], flush=True)
    if special := [sets[domain] for domain in SPECIAL if domain in sets]:
        rows.append([f"Mean of the first {len(special)}", *scores(special, target), "", ""])
    header = ["", "BLEU alone", "Adapted", "p", "chrF alone", "Adapted", "CPU seconds alone"]
    print_table([*header, "Adapted ÷ alone"], rows)


def scores(sets, language):
    """Mean BLEU alone and adapted, the p-value of their difference, and the same means of chrF."""
    plain, adapted, references = ([x for each in sets for x in each[side]] for side in range(3))
    before, after = compare(
        [[plain], [adapted]],
        [references],
        metrics=["bleu", "chrf"],
        language=language,
        test_sets=[len(each[0]) for each in sets],
    ).systems
    bleu = before["bleu"].score, after["bleu"].score, after["bleu"].p_value
    return *bleu, before["chrf"].score, after["chrf"].score


if __name__ == "__main__":
    main()
