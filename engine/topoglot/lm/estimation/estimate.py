"""Step 4: a cell's probabilities and backoffs, from the bigrams up."""

from pathlib import Path

from topoglot.arrayfile import Arrays
from topoglot.lm.estimation import files
from topoglot.lm.estimation.files import Outline
from topoglot.lm.estimation.smoothing import interpolate
from topoglot.lm.estimation.values import ValueWriter


def estimate_cell(
    outline: Outline, totals: Arrays, cell: int, counted: Path, reduced: Path, out: Path
) -> None:
    """Write a cell's values, from this shard's folders of the count and of the reduce."""
    arrays = files.load(counted / f"{cell}.counts").arrays
    writer = ValueWriter(out / str(cell), outline)
    probs = totals["unigram_probs"]
    for order in range(2, outline.order + 1):
        counts, contexts, suffixes, positions = (
            arrays[f"{order}.{name}"] for name in ("counts", "contexts", "suffixes", "positions")
        )
        estimated = interpolate(counts, contexts, suffixes, probs, totals["discounts"][order - 1])
        probs = estimated.probs
        if order == 2:
            probs[counts == 0] = files.load(reduced / f"{cell}.bigrams").arrays["probs"]
        writer.add(order, positions, counts, estimated, arrays["anchors"])
    writer.close()
