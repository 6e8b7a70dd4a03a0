"""BLEU of the general German-English system on six domains, for each way of adapting."""

import gzip
import json
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

from sacrebleu.metrics import BLEU

from benchmarks.measure import TOPOGLOT, parser, print_table, run
from topoglot import Atlas
from topoglot.atlas.routing import Evidence
from topoglot.evaluate import compare
from topoglot.lm.mixture_weights import perplexity

GENERAL = ("parliament", "news", "tatoeba", "captions")
DOMAINS = ("medical", "law", "it", "koran", "news", "parliament")
MODES = ("none", "total", "nearest", "mix")
UNSEEN = "captions"  # The crawl has none.
TEST_LINES = 1000
SHORT_LINES = 5
DEV_STEP = 5


class Bench:
    """Runs commands in a folder of its own. Finished steps are reused if the folder is."""

    def __init__(self, data: Path, work: Path) -> None:
        self.pairs, self.work = data / "parallel" / "de-en", work
        work.mkdir(parents=True, exist_ok=True)

    def topoglot(self, *arguments: object) -> str:
        return run([*TOPOGLOT, *arguments], env={"TOPOGLOT_HOME": self.work / "home"}).stdout

    def lines(self, domain: str, part: str, language: str) -> list[str]:
        with gzip.open(self.pairs / domain / f"{part}.{language}.gz") as file:
            lines = file.read().decode().removesuffix("\n").split("\n")
        return lines[:TEST_LINES] if part == "test" else lines[::DEV_STEP]

    def file(self, domain: str, part: str, language: str) -> Path:
        path = self.work / f"{domain}.{part}.{language}"
        path.write_text("".join(f"{line}\n" for line in self.lines(domain, part, language)))
        return path

    def train(self, domains: Sequence[str], out: Path) -> Path:
        files = [[self.pairs / d / f"train.{side}.gz" for side in ("de", "en")] for d in domains]
        self.topoglot("train", *_as_pairs(files), "--out", out)
        return out

    def tune(self, system: Path, atlas: Path | None, mode: str, *options: object) -> Path:
        files = [[self.file(domain, "dev", side) for side in ("de", "en")] for domain in DOMAINS]
        out = self.work / "-".join(map(str, [system.name, mode, *options[1::2]]))
        adapt = [] if atlas is None else ["--atlas", atlas, "--adapt", mode]
        self.topoglot("tune", system, *_as_pairs(files), *adapt, *options, "--out", out)
        return out

    def translate_tests(
        self, system: Path, domains: Sequence[str], *options: object, size: int = TEST_LINES
    ) -> dict[str, list[str]]:
        """Translate the domains' test sets in one command, as documents of `size` lines."""
        path = self.work / f"tests-{size}-{'-'.join(domains)}.jsonl"
        with path.open("w") as file:
            for domain in domains:
                lines = self.lines(domain, "test", "de")
                for start in range(0, len(lines), size):
                    text = "\n".join(lines[start : start + size])
                    print(json.dumps({"id": domain, "text": text}), file=file)
        output = json.loads(self.topoglot("translate", system, path, "--json", *options))
        translations: dict[str, list[str]] = {domain: [] for domain in domains}
        for document in output["documents"]:
            translations[document["id"]] += document["text"].split("\n")
        return translations

    def bleu(self, domain: str, translations: list[str]) -> float:
        references = self.lines(domain, "test", "en")
        return BLEU(lowercase=True).corpus_score(translations, [references]).score


def _as_pairs(files: list[list[Path]]) -> list[object]:
    return [word for source, target in files for word in ("--src", source, "--tgt", target)]


def print_perplexities(bench: Bench, atlas: Atlas) -> None:
    """Of the test references' known words, with weights fitted to the development references."""
    totals, mixed = [], []
    for domain in DOMAINS:
        dev, test = (
            Evidence.of(atlas.mixture, atlas.tokenizer.encode(bench.lines(domain, part, "en")))
            for part in ("dev", "test")
        )
        totals.append(perplexity(test.rows()[:, -1:], [1]))
        mixed.append(perplexity(test.rows(), dev.weights()))
    cuts = [100 * (1 - low / high) for low, high in zip(mixed, totals, strict=True)]
    rows = [
        ["Total", *totals, ""],
        ["Mixture", *mixed, ""],
        ["% lower", *cuts, statistics.mean(cuts)],
    ]
    print_table([f"Perplexity, {len(atlas.clusters)} clusters", *DOMAINS, "mean"], rows)


def print_scores(bench: Bench, outputs: dict[str, list[dict[str, list[str]]]]) -> None:
    """`outputs` holds each row's tuning runs. The p-value is for the mean, against `total`."""
    references = [bench.lines(domain, "test", "en") for domain in DOMAINS]
    names = sorted(outputs, key=lambda name: name != "`total`")
    compared = compare(
        [[[line for d in DOMAINS for line in run[d]] for run in outputs[name]] for name in names],
        [[line for lines in references for line in lines]],
        metrics=["bleu"],
        lowercase=True,
        test_sets=[len(lines) for lines in references],
    )
    rows = []
    for name, runs in outputs.items():
        *six, unseen = (
            statistics.mean(bench.bleu(d, run[d]) for run in runs) for d in (*DOMAINS, UNSEEN)
        )
        p_value = compared.systems[names.index(name)]["bleu"].p_value
        rows.append([name, *six, statistics.mean(six), f"{p_value:.4f}" if p_value else "", unseen])
    print_table(["BLEU", *DOMAINS, "mean", "p", UNSEEN], rows)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--work", type=Path, help="keep models here, and reuse them")
    arguments.add_argument("--atlas", type=Path, help="an atlas of crawl-en; default: build it")
    arguments.add_argument("--system", type=Path, help="the untuned system; default: train it")
    arguments.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    arguments.add_argument("--optimizer", default="risk", help="risk is the same for every seed")
    arguments.add_argument("--runs", type=int, default=1, help="tuning runs, with seeds from 0")
    options = arguments.parse_args()
    with tempfile.TemporaryDirectory() as temporary:
        bench = Bench(options.data, options.work or Path(temporary))
        atlas = options.atlas or bench.work / "atlas"
        if options.atlas is None:
            bench.topoglot("build", options.data / "crawl-en", "--out", atlas)
        untuned = options.system or bench.train(GENERAL, bench.work / "general")
        outputs: dict[str, list[dict[str, list[str]]]] = {}
        for seed in range(options.runs):
            tuning = ["--optimizer", options.optimizer, "--seed", seed]
            system = bench.tune(untuned, atlas, "none", *tuning)
            for mode in options.modes:
                tuned = system if mode == "none" else bench.tune(system, atlas, mode, *tuning)
                rows: dict[str, tuple[int, list[str]]] = {f"`{mode}`": (TEST_LINES, [])}
                if mode == "mix":
                    rows[f"`mix`, {SHORT_LINES}-line documents"] = SHORT_LINES, []
                    rows["`mix --copy-unknown`"] = TEST_LINES, ["--copy-unknown"]
                for name, (size, more) in rows.items():
                    adapt = ["--atlas", atlas, "--adapt", mode, *more]
                    output = bench.translate_tests(tuned, (*DOMAINS, UNSEEN), *adapt, size=size)
                    outputs.setdefault(name, []).append(output)
        print_scores(bench, outputs)
        print_perplexities(bench, Atlas.load(atlas))


if __name__ == "__main__":
    main()
