"""The task graphs of word alignment and of training."""

from collections.abc import Sequence

from topoglot.lm.estimation.plan import MODEL_FILE, CorpusFile, plan_language_model, plan_mixture
from topoglot.lm.settings import LmSettings
from topoglot.mt.alignment.settings import Symmetrisation
from topoglot.mt.clusters.settings import cluster_count
from topoglot.mt.settings import TrainingSettings
from topoglot.mt.training import steps
from topoglot.mt.training.inputs import ParallelFiles
from topoglot.planning import Needs, Plan, Ref, Result, Summary

# These rough rates for one core serve to estimate the time that remains.
_READ_BYTES_PER_SECOND = 10e6
_ALIGNED_BYTES_PER_SECOND = 1e6
_ALIGNED_TOKENS_PER_SECOND = 3e5
_EXTRACTED_TOKENS_PER_SECOND = 4e5
_CLUSTERED_TOKENS_PER_SECOND = 1.5e6

_ALIGNMENT_BYTES_PER_TOKEN = 60


def plan_alignment(
    plan: Plan, files: ParallelFiles, symmetrisation: Symmetrisation, tokens: bool
) -> Result:
    """Plan a file with a line of links for each pair. With `tokens`, both sides precede those."""
    aligned = plan.add(
        steps.align_files,
        Needs(seconds=files.size / _ALIGNED_BYTES_PER_SECOND),
        files=files,
        symmetrisation=symmetrisation,
        tokens=tokens,
    )
    return Result(aligned / steps.LINKS_FILE, plan.summary(aligned))


def plan_training(
    plan: Plan, files: ParallelFiles, settings: TrainingSettings, checks: Sequence[Ref] = ()
) -> Result:
    """Plan an untuned system. The long steps begin only once the tasks `checks` have passed."""
    text = plan.add(
        steps.prepare_text,
        Needs(seconds=files.size / _READ_BYTES_PER_SECOND),
        files=files,
        cleaning=settings.cleaning,
        separate=settings.separate,
    )
    plan.expect(2 * files.size / _ALIGNED_BYTES_PER_SECOND)
    summary = dict(plan.summaries([text, *checks])[0])
    models, n_tokens = summary.pop("models"), summary["target_tokens"]
    shifted, warnings = summary.pop("shifted"), summary.pop("warnings")

    aligned = text
    if not files.alignments:
        needs = Needs(
            seconds=n_tokens / _ALIGNED_TOKENS_PER_SECOND,
            memory_bytes=n_tokens * _ALIGNMENT_BYTES_PER_TOKEN,
        )
        aligned = plan.add(
            steps.align_text, needs, text=text, symmetrisation=settings.symmetrisation
        )
    recaser = None if settings.pretokenized else plan.add(steps.learn_casing, text=text)
    memory = (
        None
        if settings.pretokenized
        else plan.add(
            steps.memorise_pairs, files=files, cleaning=settings.cleaning, shifted=shifted
        )
    )
    plan.expect(2 * n_tokens / _EXTRACTED_TOKENS_PER_SECOND)
    language = files.tokenizers[1].language
    clusters, summary["clusters"] = _plan_clusters(plan, settings, text, n_tokens, language)

    tables = [
        plan.add(
            steps.extract_phrases,
            Needs(
                seconds=model["tokens"] / _EXTRACTED_TOKENS_PER_SECOND,
                memory_bytes=min(plan.memory_bytes, model["tokens"] * 300),
            ),
            text=text,
            alignment=aligned / steps.ALIGNMENT_FILE,
            clusters=clusters,
            start=model["start"],
            stop=model["stop"],
            settings=settings.phrases,
        )
        for model in models
    ]
    lm_options = LmSettings(order=settings.order), files.tokenizers[1]
    corpora = _lm_corpora(text, models)
    if clusters is None:
        language_models = [plan_language_model(plan, corpus, *lm_options) for corpus in corpora]
    else:
        parts = _lm_corpora(clusters, summary["clusters"])
        language_models = [plan_mixture(plan, parts, corpora[0], *lm_options)]
    system = plan.add(
        steps.assemble_system,
        tables=[table / steps.TABLE_FILE for table in tables],
        language_models=[model / MODEL_FILE for model in language_models],
        recaser=recaser,
        memory=memory,
        clusters=clusters,
        tokenizers=files.tokenizers,
        meta=summary,
    )
    languages = [tokenizer.language for tokenizer in files.tokenizers]
    return Result(
        system, summary | {"languages": languages, "warnings": warnings} | plan.summary(system)
    )


def _plan_clusters(
    plan: Plan, settings: TrainingSettings, text: Ref, n_tokens: int, language: str
) -> tuple[Ref | None, list[Summary]]:
    """The clusters of the pairs and their sizes, unless there is only one."""
    wanted = None if settings.clusters == "auto" else settings.clusters
    n_clusters = 1 if settings.separate else cluster_count(wanted, n_tokens)
    if n_clusters == 1:
        return None, []
    needs = Needs(seconds=n_tokens / _CLUSTERED_TOKENS_PER_SECOND, memory_bytes=60 * n_tokens)
    clusters = plan.add(
        steps.cluster_text,
        needs,
        text=text,
        n_clusters=n_clusters,
        seed=settings.seed,
        language=language,
    )
    found = plan.summary(clusters)["clusters"]
    return (clusters, found) if len(found) > 1 else (None, [])


def _lm_corpora(artifact: Ref, parts: list[Summary]) -> list[CorpusFile]:
    return [
        CorpusFile(artifact=artifact, name=steps.lm_corpus_file(index), tokens=part["tokens"])
        for index, part in enumerate(parts)
    ]
