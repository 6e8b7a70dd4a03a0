"""The task graphs of word alignment and of training."""

from topoglot.errors import InputError
from topoglot.lm.estimation.plan import MODEL_FILE, CorpusFile, plan_language_model, plan_mixture
from topoglot.lm.settings import LmSettings
from topoglot.mt.clusters.settings import cluster_count
from topoglot.mt.tuning.settings import TuningSettings
from topoglot_tasks.inputs import Ref
from topoglot_tasks.plan import Needs, Plan, Result
from topoglot_tasks.task import Summary
from topoglot_tasks.train import tasks
from topoglot_tasks.train.spec import UNDETERMINED, AlignSpec, ParallelFiles, TrainSpec, paired
from topoglot_tasks.tune.plan import plan_tuning

# Rough rates for one core, behind the time remaining.
_READ_BYTES_PER_SECOND = 10e6
_ALIGNED_BYTES_PER_SECOND = 1e6
_ALIGNED_TOKENS_PER_SECOND = 3e5
_EXTRACTED_TOKENS_PER_SECOND = 4e5
_CLUSTERED_TOKENS_PER_SECOND = 1.5e6

_ALIGNMENT_BYTES_PER_TOKEN = 60


def plan_align(plan: Plan, spec: AlignSpec) -> Result:
    files = spec.files()
    aligned = plan.add(
        tasks.align_files,
        Needs(seconds=files.size / _ALIGNED_BYTES_PER_SECOND),
        files=files,
        symmetrisation=spec.symmetrisation,
        tokens=spec.tokens,
    )
    return Result(aligned / tasks.LINKS_FILE, plan.summary(aligned))


def plan_train(plan: Plan, spec: TrainSpec) -> Result:
    files = checked_files(spec)
    development = paired(spec.dev_src, spec.dev_tgt, "--dev-src", "--dev-tgt")
    checks = []
    if development:
        dev = ParallelFiles(
            pairs=development, corpora=[], documents=[], tokenizers=files.tokenizers
        )
        checks.append(plan.add(tasks.check_text, files=dev))
    text = plan.add(
        tasks.prepare_text,
        Needs(seconds=files.size / _READ_BYTES_PER_SECOND),
        files=files,
        alignments=spec.alignment,
        cleaning=spec.cleaning,
        separate=spec.separate,
    )
    plan.expect(2 * files.size / _ALIGNED_BYTES_PER_SECOND)
    summary = dict(plan.summaries([text, *checks])[0])
    models, n_tokens = summary.pop("models"), summary["target_tokens"]

    aligned = text
    if not spec.alignment:
        needs = Needs(
            seconds=n_tokens / _ALIGNED_TOKENS_PER_SECOND,
            memory_bytes=n_tokens * _ALIGNMENT_BYTES_PER_TOKEN,
        )
        aligned = plan.add(tasks.align_text, needs, text=text, symmetrisation=spec.symmetrisation)
    recaser = None if spec.pretokenized else plan.add(tasks.learn_casing, text=text)
    plan.expect(2 * n_tokens / _EXTRACTED_TOKENS_PER_SECOND)
    clusters, summary["clusters"] = _plan_clusters(plan, spec, text, n_tokens)

    tables = [
        plan.add(
            tasks.extract_phrases,
            Needs(
                seconds=model["tokens"] / _EXTRACTED_TOKENS_PER_SECOND,
                memory_bytes=min(plan.memory_bytes, model["tokens"] * 300),
            ),
            text=text,
            alignment=aligned / tasks.ALIGNMENT_FILE,
            clusters=clusters,
            start=model["start"],
            stop=model["stop"],
            settings=spec.phrases,
        )
        for model in models
    ]
    lm_options = LmSettings(order=spec.order), files.tokenizers[1]
    corpora = _lm_corpora(text, models)
    if clusters is None:
        language_models = [plan_language_model(plan, corpus, *lm_options) for corpus in corpora]
    else:
        parts = _lm_corpora(clusters, summary["clusters"])
        language_models = [plan_mixture(plan, parts, corpora[0], *lm_options)]
    system = plan.add(
        tasks.assemble_system,
        tables=[table / tasks.TABLE_FILE for table in tables],
        language_models=[model / MODEL_FILE for model in language_models],
        recaser=recaser,
        clusters=clusters,
        tokenizers=files.tokenizers,
        meta=summary,
    )
    summary = summary | {"languages": [tokenizer.language for tokenizer in files.tokenizers]}
    if not development:
        return Result(system, summary | plan.summary(system))
    tuned = plan_tuning(plan, system, spec.dev_src, spec.dev_tgt, TuningSettings(seed=spec.seed))
    return Result(tuned.output, summary | plan.summary(system) | {"tuning": tuned.summary})


def _plan_clusters(
    plan: Plan, spec: TrainSpec, text: Ref, n_tokens: int
) -> tuple[Ref | None, list[Summary]]:
    """The clusters of the pairs and their sizes, unless there is only one."""
    wanted = None if spec.clusters == "auto" else spec.clusters
    n_clusters = 1 if spec.separate else cluster_count(wanted, n_tokens)
    if n_clusters == 1:
        return None, []
    needs = Needs(seconds=n_tokens / _CLUSTERED_TOKENS_PER_SECOND, memory_bytes=60 * n_tokens)
    clusters = plan.add(tasks.cluster_text, needs, text=text, n_clusters=n_clusters, seed=spec.seed)
    found = plan.summary(clusters)["clusters"]
    return (clusters, found) if len(found) > 1 else (None, [])


def _lm_corpora(artifact: Ref, parts: list[Summary]) -> list[CorpusFile]:
    return [
        CorpusFile(artifact=artifact, name=tasks.lm_corpus_file(index), tokens=part["tokens"])
        for index, part in enumerate(parts)
    ]


def checked_files(spec: TrainSpec) -> ParallelFiles:
    """The corpora to train on, if their languages are known and their alignments are complete."""
    files = spec.files()
    languages = [tokenizer.language for tokenizer in files.tokenizers]
    if UNDETERMINED in languages and not spec.pretokenized:
        fix = "give --src-lang and --tgt-lang, or name the files like train.de and train.en"
        raise InputError("the files' names do not tell their languages", fix)
    n_corpora = len(files.pairs) + len(files.corpora)
    if spec.alignment and len(spec.alignment) != n_corpora:
        cause = f"--alignment names {len(spec.alignment)} files for {n_corpora} corpora"
        raise InputError(cause, "give one for each, in the same order")
    return files
