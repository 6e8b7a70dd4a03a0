"""The jobs of word alignment and of training, which hand their specifications to the engine."""

from dataclasses import replace

from topoglot.errors import InputError
from topoglot.mt.training.inputs import ParallelFiles, paired
from topoglot.mt.training.plan import plan_alignment, plan_training
from topoglot.mt.training.steps import check_text
from topoglot.mt.tuning.settings import TuningSettings
from topoglot.planning import Plan, Result
from topoglot.text.languages import UNDETERMINED
from topoglot_tasks.train.spec import AlignSpec, TrainSpec
from topoglot_tasks.tune.plan import plan_tuning


def plan_align(plan: Plan, spec: AlignSpec) -> Result:
    return plan_alignment(plan, spec.files(), spec.symmetrisation, spec.tokens)


def plan_train(plan: Plan, spec: TrainSpec) -> Result:
    """Train a system, and tune it if there is a development set."""
    files = checked_files(spec)
    settings = spec.settings
    pairs = paired(spec.dev_src, spec.dev_tgt, "--dev-src", "--dev-tgt")
    if not pairs:
        return plan_training(plan, files, settings)
    check = plan.add(check_text, files=ParallelFiles(tokenizers=files.tokenizers, pairs=pairs))
    trained = plan_training(plan, files, settings, [check])
    tuning = TuningSettings(seed=settings.seed)
    tuned = plan_tuning(plan, trained.output, spec.dev_src, spec.dev_tgt, tuning)
    return Result(tuned.output, trained.summary | {"tuning": tuned.summary})


def checked_files(spec: TrainSpec) -> ParallelFiles:
    """The corpora to train on, if their languages are known and their alignments are complete."""
    files = spec.files()
    languages = [tokenizer.language for tokenizer in files.tokenizers]
    if UNDETERMINED in languages and not spec.pretokenized:
        fix = "give --src-lang and --tgt-lang, or name the files like train.de and train.en"
        raise InputError("the files' names do not tell their languages", fix)
    return replace(files, alignments=spec.alignment)
