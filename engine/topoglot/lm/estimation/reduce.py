"""Step 3: work out what needs every cell: discounts, unigrams and the bigrams of split words."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile
from topoglot.arrayfile import Arrays
from topoglot.lm.estimation import files
from topoglot.lm.estimation.files import Outline
from topoglot.lm.estimation.grouping import group
from topoglot.lm.estimation.names import SPLIT_BIGRAMS, TOTALS, shard_folder
from topoglot.lm.estimation.smoothing import KEPT, counts_of_counts, discounts, interpolate
from topoglot.lm.estimation.values import ValueWriter
from topoglot.text.vocabulary import BOS


def reduce(outline: Outline, summary_folders: Sequence[Path], out: Path) -> dict[str, Any]:
    """Sum each shard's summaries. Returns the n-gram counts and the discounts, per order."""
    tallies = np.zeros((outline.order, KEPT + 1), np.int64)
    unigrams = np.zeros_like(outline.word_counts) if outline.order > 1 else outline.word_counts
    parts: list[Arrays] = []
    for shard, folder in enumerate(summary_folders):
        for cell in outline.cells(shard):
            summary = files.load(folder / f"{cell}.summary").arrays
            tallies[1:] += summary["counts_of_counts"]
            np.add.at(unigrams, summary["continued"], 1)
            parts.append({k: v.copy() for k, v in arrayfile.section("split", summary).items()})
    if parts:
        bigrams, merged_rows = _sum_bigrams(parts, outline)
        tallies[1] += counts_of_counts(bigrams["counts"])
        np.add.at(unigrams, bigrams["words"], 1)
    counts = np.where(outline.is_kept, unigrams, -unigrams).astype(outline.count_type)
    tallies[0] = counts_of_counts(counts)
    tallies[0, KEPT] = outline.is_kept.sum()
    for row, (adjusted, raw) in zip(tallies, outline.last_counts, strict=False):
        row[:KEPT] += (np.arange(KEPT) == raw).astype(int) - (np.arange(KEPT) == adjusted)
    amounts = np.array([discounts(row) for row in tallies])

    zeros = np.zeros(len(counts), np.uint32)
    uniform = np.array([1 / (tallies[0, KEPT] - 1)], np.float32)  # <s> is never predicted.
    unigram_probs = interpolate(counts, zeros, zeros, uniform, amounts[0]).probs
    unigram_probs[BOS] = 1
    result = {"counts": tallies[:, KEPT].tolist(), "discounts": amounts[:, 1:].tolist()}
    files.save(out / TOTALS, {"unigram_probs": unigram_probs, "discounts": amounts}, result)
    if parts:
        probs = _estimate_bigrams(bigrams, unigram_probs, amounts[1], outline, out)
        for cell, rows in enumerate(merged_rows):
            folder = out / shard_folder(cell // outline.cells_per_shard)
            files.save(folder / f"{cell}.bigrams", {"probs": probs[rows]})
    return result


def _sum_bigrams(parts: list[Arrays], outline: Outline) -> tuple[Arrays, list[NDArray[np.intp]]]:
    """Return the distinct bigrams, and for each cell which of them its rows are."""
    cuts = np.cumsum([len(part["words"]) for part in parts])[:-1]
    rows = {name: np.concatenate([part.pop(name) for part in parts]) for name in list(parts[0])}
    everything = np.arange(len(rows["words"]), dtype=np.uint32)
    leaders = group(
        rows["words"], rows["anchors"], everything, np.array([len(everything)], np.uint32)
    ).leaders
    distinct = np.flatnonzero(leaders == everything)
    np.minimum.at(rows["positions"], leaders, rows["positions"].copy())
    ranks = np.empty(len(leaders), np.intp)
    ranks[distinct] = np.arange(len(distinct))
    merged = ranks[leaders]
    adjusted, raw = (np.bincount(merged, rows[name], len(distinct)) for name in ("adjusted", "raw"))
    bigrams = {name: rows[name][distinct] for name in ("positions", "words", "anchors")}
    is_kept = raw > outline.thresholds[1]
    bigrams["counts"] = np.where(is_kept, adjusted, -adjusted).astype(outline.count_type)
    return bigrams, np.split(merged, cuts)


def _estimate_bigrams(
    bigrams: Arrays,
    unigram_probs: NDArray[np.float32],
    amounts: NDArray[np.float64],
    outline: Outline,
    out: Path,
) -> NDArray[np.float32]:
    present = np.bincount(bigrams["anchors"], minlength=1) > 0
    contexts = (np.cumsum(present) - 1).astype(np.uint32)[bigrams["anchors"]]
    estimated = interpolate(bigrams["counts"], contexts, bigrams["words"], unigram_probs, amounts)
    writer = ValueWriter(out / SPLIT_BIGRAMS, outline)
    anchors = np.flatnonzero(present).astype(np.uint32)
    writer.add(2, bigrams["positions"], bigrams["counts"], estimated, anchors)
    writer.close()
    return estimated.probs
