"""What a memory of a million pairs adds to a sentence, and how time grows with a line's length."""

import argparse
import time

from benchmarks import measure
from topoglot import Translator
from topoglot.dictionary.memory import Memory

SENTENCE = "Die Regierung hat am {}. Tag mitgeteilt, dass sie die Steuern nicht erhöhen wird. "


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("system", help="A German-English system.")
    parser.add_argument("--pairs", type=int, default=1_000_000)
    parser.add_argument("--line-bytes", type=int, nargs="+", default=[50_000, 500_000])
    arguments = parser.parse_args()
    pairs = ((SENTENCE.format(n), f"Translation {n}.") for n in range(arguments.pairs))
    started = time.process_time()
    memory = Memory.from_pairs(pairs, near=True)
    rows = [[f"Building a memory of {arguments.pairs:,} pairs, s", time.process_time() - started]]
    asked = [SENTENCE.format(n) for n in range(0, 2 * arguments.pairs, arguments.pairs // 1000)]
    started = time.process_time()
    found = [memory.translations([source])[0] for source in asked]
    rows.append(["One lookup, ms", 1e3 * (time.process_time() - started) / len(asked)])
    assert found[:1000] == [f"Translation {n * (arguments.pairs // 1000)}." for n in range(1000)]
    started = time.process_time()
    near = memory.near_matches([f"Und {source}" for source in asked])
    rows.append(
        ["One search for a near match, ms", 1e3 * (time.process_time() - started) / len(asked)]
    )
    assert all(near)

    translator = Translator.load(arguments.system)
    translator.translate(SENTENCE)
    for size in arguments.line_bytes:
        line = "".join(f'"{SENTENCE.format(n % 30)}" ' for n in range(size // len(SENTENCE)))
        started = time.process_time()
        translator.translate(line)
        rows.append([f"A line of {size:,} bytes, s", time.process_time() - started])
    measure.print_table(["Work", "CPU time"], rows)


if __name__ == "__main__":
    main()
