"""The inputs of `benchmarks.interfaces` at each size."""

from itertools import islice
from pathlib import Path
from typing import NamedTuple

from topoglot.text.files import expand, read_lines


class Size(NamedTuple):
    documents: int
    pairs: int
    lines: int


WARM_UP = "warm-up"  # Loads the kernels, and is not reported.
SIZES = {
    WARM_UP: Size(60, 300, 3),
    "tiny": Size(20, 100, 1),
    "usual": Size(500, 1_200, 50),
    "ten-times": Size(5_000, 12_000, 500),
}

_EXPERIMENT = """
domains = ["parliament"]
runs = 1
metrics = ["bleu"]
dev = { src = "dev.fr", tgt = "dev.en" }
test = { src = "test.fr", tgt = "test.en" }
systems.general = { model = "./system" }
atlases.web = { model = "./atlas" }
settings = [{ name = "none" }, { name = "mix", atlas = "web", adapt = "mix", tune = "none" }]
"""


def write_inputs(data: Path, folder: Path, size: Size) -> None:
    def write(name: str, source: str, start: int, count: int) -> None:
        every = (line for file in expand([data / source]) for line in read_lines(file))
        (folder / name).write_text("\n".join([*islice(every, start, start + count), ""]), "utf-8")

    folder.mkdir()
    write("crawl.jsonl", "crawl-en", 0, size.documents)
    write("more.jsonl", "crawl-en", size.documents, size.documents // 20)
    write("labelled.jsonl", "reuters/train.jsonl.gz", 0, size.documents)
    write("unseen.jsonl", "reuters/test.jsonl.gz", 0, size.documents // 4)
    write("news.de", "parallel/de-en/news/train.de.gz", 0, size.pairs)
    for code in ("fr", "en"):
        for part, count in (
            ("train", size.pairs),
            ("dev", size.lines // 2 + 1),
            ("test", size.lines),
        ):
            write(f"{part}.{code}", f"parallel/fr-en/parliament/{part}.{code}.gz", 0, count)
    (folder / "ding.txt.gz").symlink_to((data / "dictionary/ding-de-en.txt.gz").absolute())
    (folder / "experiment.toml").write_text(_EXPERIMENT)
