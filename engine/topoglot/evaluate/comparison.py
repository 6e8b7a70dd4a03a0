"""Scores systems' outputs against references and against the first system."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.evaluate.checks import default_language, warnings_about

METRICS = ("bleu", "chrf", "ter", "meteor", "length")

Lines = Sequence[str]


@dataclass(frozen=True)
class Estimate:
    score: float  # This is the mean over the runs.
    interval: tuple[float, float]  # This is the 95% interval, by bootstrap over segments.
    deviation: float  # This is the standard deviation of the bootstrap scores.
    run_deviation: float | None  # This is the deviation between runs, if there are several.
    p_value: float | None  # This tests the difference from the first system.


@dataclass(frozen=True)
class Comparison:
    systems: list[dict[str, Estimate]]  # Each system has an estimate for each metric.
    signatures: dict[str, str] = field(default_factory=dict)

    def records(self) -> list[dict[str, Any]]:
        """Per system: each score under its metric's name, and the other figures beside them."""
        extras = "interval", "deviation", "run_deviation", "p_value"
        return [
            {metric: estimate.score for metric, estimate in system.items()}
            | {f"{name}s": {m: getattr(e, name) for m, e in system.items()} for name in extras}
            for system in self.systems
        ]


def compare(
    systems: Sequence[Sequence[Lines]],
    references: Sequence[Lines],
    *,
    metrics: Sequence[str] = METRICS,
    language: str | None = None,
    lowercase: bool = False,
    seed: int = 0,
    test_sets: Sequence[int] = (),
) -> Comparison:
    """Score systems against references, and test each one's difference from the first.

    Args:
        systems: For each system, a list of runs. A run is a list of detokenised lines.
        references: One or more translations to compare with, each a list of as many lines.
        metrics: Any of `bleu`, `chrf`, `ter`, `meteor` and `length`.
        language: The tag of the texts' language. It chooses BLEU's tokenizer and METEOR's stemmer.
            By default Chinese and Japanese are recognised, and other text is taken for English.
        lowercase: Whether BLEU and chrF ignore letter case.
        seed: The seed of the resampling behind intervals and p-values.
        test_sets: If the lines are several test sets end to end, their lengths. Each score is then
            the mean of theirs.

    Returns:
        An `Estimate` for each system and metric, and each metric's signature. Text that looks
        tokenised, or whose words a metric cannot find, gets a warning in the log.

    Raises:
        InputError: A metric is unknown, or the numbers of lines or of runs differ.
    """
    from topoglot.evaluate import significance
    from topoglot.evaluate.metrics import metrics as define

    _check(systems, references, metrics)
    language = language or default_language(references[0])
    named = [(f"Reference {n}", lines) for n, lines in enumerate(references, 1)]
    named += [(f"The output of system {n}", runs[0]) for n, runs in enumerate(systems, 1)]
    for warning in warnings_about(named, language, metrics):
        logging.getLogger("topoglot").warning("%s", warning)
    defined = define(language, lowercase, len(references))

    @cache  # Metrics share statistics.
    def measure(encode: Any, statistics: Any) -> list[NDArray[np.float64]]:
        wanted = [*map(encode, references)]
        return [np.array([statistics(encode(r), wanted) for r in runs], float) for runs in systems]

    rows, scorers = {}, {}
    for done, name in enumerate(metrics):
        runtime.checkpoint(done / (len(metrics) + 1))
        metric = defined[name]
        for index, plain in enumerate(measure(metric.encode, metric.statistics)):
            rows[index, name], scorers[name] = significance.by_test_set(
                plain, metric.score, test_sets
            )
    changes = {(index, name): rows[index, name] - rows[0, name] for index, name in rows if index}
    samples, moved = significance.bootstrap(rows, seed), significance.random_halves(changes, seed)

    def estimate(index: int, name: str) -> Estimate:
        own, score = rows[index, name], scorers[name]
        scores, resampled = score(own.sum(axis=1)), score(samples[index, name]).mean(axis=0)
        low, high = np.percentile(resampled, [2.5, 97.5]).tolist()
        return Estimate(
            float(scores.mean()),
            (low, high),
            float(resampled.std(ddof=1)),
            float(scores.std(ddof=1)) if len(own) > 1 else None,
            significance.p_value(rows[0, name], own, moved[index, name], score) if index else None,
        )

    results = [{name: estimate(index, name) for name in metrics} for index in range(len(systems))]
    return Comparison(results, {name: defined[name].signature for name in metrics})


def _check(
    systems: Sequence[Sequence[Lines]], references: Sequence[Lines], metrics: Sequence[str]
) -> None:
    if unknown := [name for name in metrics if name not in METRICS]:
        raise InputError(f"there is no metric {unknown[0]!r}", f"use {', '.join(METRICS)}")
    texts = [*references, *(run for runs in systems for run in runs)]
    if any(isinstance(text, str) for text in texts):
        raise TypeError("each run and each reference must be a list of lines")
    if not references or len({*map(len, texts)}) > 1 or not texts[0]:
        raise InputError("the texts are empty or differ in length", "give one line per segment")
    if len({*map(len, systems)}) != 1 or not systems[0]:
        raise InputError("the systems differ in their number of runs", "give each the same number")
