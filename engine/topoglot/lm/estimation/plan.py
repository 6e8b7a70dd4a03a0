"""Sub-plans that build language models from tokenised corpora."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from topoglot.lm.estimation import tasks
from topoglot.lm.estimation.names import OUTLINE, SUMMARIES, TOTALS, shard_folder
from topoglot.lm.estimation.tasks import Estimated
from topoglot.lm.filetypes import MODEL_FILE
from topoglot.lm.settings import MAX_SHARDS, MOST_HELD_BYTES, LmSettings
from topoglot.planning import Needs, Plan, Ref
from topoglot.text.tokenizer import Tokenizer

_SHARD_TOKENS = 100_000_000

# CPU seconds per million tokens and order.
_PARTITION_S, _COUNT_S, _REDUCE_S, _ESTIMATE_S, _MERGE_S = 0.005, 0.015, 0.001, 0.008, 0.025

_CELL_BYTES, _MERGE_BYTES, _COMPACT_BYTES = 100, 20, 50  # Per token.
_MOST_CELL_BYTES = 500 << 20
_SHARED_TOKENS = 2_000_000  # Fewer take under two seconds on one core.


@dataclass(frozen=True, kw_only=True)
class CorpusFile:
    """A saved `Corpus` in an artifact."""

    artifact: Ref
    name: str
    tokens: int

    @property
    def ref(self) -> Ref:
        return self.artifact / self.name


def plan_language_model(
    plan: Plan,
    corpus: CorpusFile,
    settings: LmSettings,
    tokenizer: Tokenizer | Ref,
    name: str = MODEL_FILE,
    *,
    compact: bool = False,
) -> Ref:
    """The artifact that holds the model as the file `name`, whose suffix chooses the format.

    A tokenizer with more than the plain settings is given as a JSON file.
    """
    return _plan(plan, [corpus], settings, tokenizer, name, compact)


def plan_mixture(
    plan: Plan,
    clusters: Sequence[CorpusFile],
    total: CorpusFile,
    settings: LmSettings,
    tokenizer: Tokenizer | Ref,
) -> Ref:
    """The artifact whose `MODEL_FILE` is the model of `total`, with a component per cluster.

    All corpora share one vocabulary, and `total` holds every sentence of the clusters.
    """
    settings.check_for_mixture()
    return _plan(plan, [total, *clusters], settings, tokenizer, MODEL_FILE)


def _plan(
    plan: Plan,
    corpora: list[CorpusFile],
    settings: LmSettings,
    tokenizer: Tokenizer | Ref,
    name: str,
    compact: bool = False,
) -> Ref:
    whole = corpora[0]
    tokens = sum(corpus.tokens for corpus in corpora)
    shards = _shards(whole.tokens, settings)
    is_whole = is_one_task(plan, whole.tokens, settings) or shards == len(corpora) == 1
    settings = replace(settings, shards=None)

    def with_output(needs: Needs) -> Needs:
        """A compact model is put together in up to half of a runner's memory."""
        held = min(_COMPACT_BYTES * tokens, plan.memory_bytes // 2) if compact else 0
        return replace(needs, memory_bytes=max(needs.memory_bytes, held + _cell_bytes(tokens)))

    if is_whole:
        return plan.add(
            tasks.build_model,
            with_output(needs_of_one_task(tokens, settings)),
            corpora=[corpus.ref for corpus in corpora],
            settings=settings,
            tokenizer=tokenizer,
            name=name,
            compact=compact,
        )
    parts = [
        _estimate(plan, corpus, settings, math.ceil(shards * corpus.tokens / max(whole.tokens, 1)))
        for corpus in corpora
    ]
    needs = with_output(_needs(tokens, settings, _MERGE_S, merges=True))
    return plan.add(
        tasks.merge_model, needs, parts=parts, tokenizer=tokenizer, name=name, compact=compact
    )


def _shards(tokens: int, settings: LmSettings) -> int:
    if settings.order == 1:  # Only words are counted.
        return 1
    return settings.shards or min(tokens // _SHARD_TOKENS + 1, MAX_SHARDS)


def is_one_task(plan: Plan, tokens: int, settings: LmSettings) -> bool:
    """Passing a mixture's estimates through S3 would cost what sharing out the work saves."""
    return _shards(tokens, settings) == 1 and not (plan.shares_disk and tokens > _SHARED_TOKENS)


def needs_of_one_task(tokens: int, settings: LmSettings) -> Needs:
    """For every step. A mixture's `tokens` are those of the total model and of the clusters."""
    return _needs(tokens, settings, _PARTITION_S + _COUNT_S + _ESTIMATE_S + _MERGE_S, merges=True)


def _estimate(plan: Plan, corpus: CorpusFile, settings: LmSettings, shards: int) -> Estimated:
    if shards <= 1:
        needs = _needs(corpus.tokens, settings, _PARTITION_S + _COUNT_S + _ESTIMATE_S)
        done = plan.add(tasks.estimate_text, needs, corpus=corpus.ref, settings=settings)
        return Estimated(corpus.ref, done / OUTLINE, done)
    records = plan.add(
        tasks.partition_text,
        _needs(corpus.tokens, settings, _PARTITION_S),
        corpus=corpus.ref,
        settings=settings,
        shards=shards,
    )
    outline = records / OUTLINE
    counted = [
        plan.add(
            tasks.count_shard,
            _needs(corpus.tokens // shards, settings, _COUNT_S),
            outline=outline,
            records=records / shard_folder(shard),
            shard=shard,
        )
        for shard in range(shards)
    ]
    summaries = [ref / SUMMARIES for ref in counted]
    needs = _needs(corpus.tokens, settings, _REDUCE_S)
    reduced = plan.add(tasks.reduce_counts, needs, outline=outline, summaries=summaries)
    estimated = [
        plan.add(
            tasks.estimate_shard,
            _needs(corpus.tokens // shards, settings, _ESTIMATE_S),
            outline=outline,
            shard=shard,
            totals=reduced / TOTALS,
            counted=counted[shard],
            reduced=reduced / shard_folder(shard),
        )
        for shard in range(shards)
    ]
    return Estimated(corpus.ref, outline, reduced, tuple(estimated))


def _needs(tokens: int, settings: LmSettings, rate_s: float, merges: bool = False) -> Needs:
    """The steps take less memory than this if the runner's limit is lower."""
    seconds = 0.05 + rate_s * settings.order * tokens / 1e6
    memory_bytes = _cell_bytes(tokens)
    if merges:
        memory_bytes += min(_MERGE_BYTES * tokens, MOST_HELD_BYTES)
    return Needs(seconds=seconds, memory_bytes=memory_bytes)


def _cell_bytes(tokens: int) -> int:
    return min(_CELL_BYTES * tokens, _MOST_CELL_BYTES)
