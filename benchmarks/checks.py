"""Whether numbers and names survive translating, and how well the confidence ranks sentences.

A number has changed if the source's and the translation's values differ, each read by its own
language's rules. A name is a run of capitalised words that the source and the reference share.
"""

import re
from collections import Counter

import numpy as np
import sacrebleu

from benchmarks import measure
from topoglot import Translator
from topoglot.adapt import TranslationSettings
from topoglot.text.files import read_lines

DOMAINS = ("parliament", "news", "medical", "law", "it", "koran")
NAME = re.compile(r"\b[A-ZÄÖÜ][a-zäöüßé]+(?: [A-ZÄÖÜ][a-zäöüßé]+)+")


def values(text: str, group: str, mark: str) -> Counter[str]:
    """Count numbers by value. One that fits no rule, such as a date, counts as it is written."""
    found = Counter[str]()
    for number in re.findall(
        r"[0-9]{1,3}(?: [0-9]{3}\b)+(?:[.,][0-9]+)?|[0-9]+(?:[.,][0-9]+)*", text
    ):
        if re.fullmatch(rf"(?:[1-9]\d{{0,2}}(?:[ {group}]\d{{3}})+|\d+)(?:[{mark}]\d+)?", number):
            number = re.sub(f"[ {group}]", "", number).replace(mark, ".")
        found[number] += 1
    return found


def main() -> None:
    parser = measure.parser(__doc__)
    parser.add_argument("system", help="A German-English system.")
    parser.add_argument("--atlas")
    parser.add_argument("--split", default="test")
    arguments = parser.parse_args()
    translator = Translator.load(arguments.system, arguments.atlas)
    rows, everything = [], []
    for domain in DOMAINS:
        folder = arguments.data / "parallel" / "de-en" / domain
        sources, references = (
            [*read_lines(folder / f"{arguments.split}.{x}.gz")] for x in ("de", "en")
        )
        passages = translator.passages(sources, TranslationSettings(copy_unknown=True))
        found = [line[0] for passage in passages for line in passage.lines]
        lines = [
            (s, r, c.text, c.confidence) for s, r, c in zip(sources, references, found, strict=True)
        ]
        everything += lines
        rows.append([domain, *summary(lines)])
        changed = [(s, t) for s, _, t, _ in lines if values(s, ".", ",") != values(t, ",", ".")]
        for source, text in changed[:5]:
            print(
                values(source, ".", ",") - values(text, ",", "."),
                source[:200],
                text[:200],
                sep="\n  ",
            )
        if domain == "news":
            print([n for s, r, t, _ in lines for n in NAME.findall(r) if n in s and n not in t])
    header = ["Set", "BLEU", "Numbers changed", "Names", "Changed", "Least sure", "Most sure"]
    measure.print_table(header, [*rows, ["all", *summary(everything)]])


def summary(lines: list[tuple[str, str, str, float | None]]) -> list[object]:
    def bleu(some: list[tuple[str, str, str, float | None]]) -> str:
        return f"{sacrebleu.corpus_bleu([x[2] for x in some], [[x[1] for x in some]]).score:.2f}"

    names = [name in t for s, r, t, _ in lines for name in NAME.findall(r) if name in s]
    rated = [line for line in lines if line[3] is not None]
    ranked = [rated[index] for index in np.argsort([line[3] or 0 for line in rated], kind="stable")]
    fifth = len(ranked) // 5
    numbers = sum(values(s, ".", ",") != values(t, ",", ".") for s, _, t, _ in lines)
    return [
        bleu(lines),
        numbers,
        len(names),
        names.count(False),
        bleu(ranked[:fifth]),
        bleu(ranked[-fifth:]),
    ]


if __name__ == "__main__":
    main()
