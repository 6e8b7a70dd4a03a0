"""The steps for a shard's cells, and all the steps in one process."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from topoglot import runtime
from topoglot.lm.estimation import files
from topoglot.lm.estimation.count import count_cell
from topoglot.lm.estimation.estimate import estimate_cell
from topoglot.lm.estimation.files import Outline
from topoglot.lm.estimation.merge import Estimates
from topoglot.lm.estimation.names import OUTLINE, SUMMARIES, TOTALS, shard_folder
from topoglot.lm.estimation.partition import partition
from topoglot.lm.estimation.reduce import reduce
from topoglot.lm.settings import LmSettings
from topoglot.text.corpus import Corpus


def count_shard(
    outline: Outline, shard: int, records: Path, out: Path, consume: bool = False
) -> None:
    """Count a shard's cells. With `consume`, each cell's input is deleted once it is used."""

    def count(cell: int) -> None:
        count_cell(outline, cell, records, out)
        if consume:
            (records / f"{cell}.records").unlink()

    (out / SUMMARIES).mkdir(exist_ok=True)
    _each_cell(outline.cells(shard), count)


def estimate_shard(
    outline: Outline,
    shard: int,
    totals: Path,
    counted: Path,
    reduced: Path,
    out: Path,
    consume: bool = False,
) -> None:
    """Estimate a shard's cells. With `consume`, each cell's counts are deleted once used."""
    arrays = files.load(totals).arrays

    def estimate(cell: int) -> None:
        estimate_cell(outline, arrays, cell, counted, reduced, out)
        if consume:
            (counted / f"{cell}.counts").unlink()

    _each_cell(outline.cells(shard), estimate)


def estimate(corpus: Corpus, settings: LmSettings, out: Path, scratch: Path) -> Outline:
    """Run every step up to the merge, which needs only `out`. Both folders are empty."""
    shards = range(settings.shards or 1)
    with runtime.stage(0, 0.2):
        outline = partition(corpus, settings, len(shards), scratch)
    with runtime.stage(0.2, 0.7):
        runtime.parallel_map(
            lambda i: count_shard(outline, i, scratch / shard_folder(i), scratch, True), shards
        )
    reduce(outline, [scratch / SUMMARIES] * len(shards), out)
    with runtime.stage(0.7, 1):
        runtime.parallel_map(
            lambda i: estimate_shard(
                outline, i, out / TOTALS, scratch, out / shard_folder(i), out, True
            ),
            shards,
        )
    outline.save(out / OUTLINE)
    return outline


def estimate_all(corpora: Sequence[Corpus], settings: LmSettings, scratch: Path) -> list[Estimates]:
    """Estimate a model of each corpus. Each can be listed once, while `scratch` exists."""

    def estimate_one(corpus: Corpus) -> Estimates:
        out, own = (Path(tempfile.mkdtemp(dir=scratch)) for _ in range(2))
        return Estimates(corpus, estimate(corpus, settings, out, own), out, [], consume=True)

    return runtime.parallel_map(estimate_one, corpora)


def _each_cell(cells: range, work: Callable[[int], None]) -> None:
    def report(cell: int) -> None:
        runtime.checkpoint(cells.index(cell) / len(cells))
        work(cell)

    runtime.parallel_map(report, cells)
