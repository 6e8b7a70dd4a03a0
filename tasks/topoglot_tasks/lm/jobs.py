"""Plans for the `lm` commands."""

from topoglot.lm.estimation.plan import MODEL_FILE, CorpusFile, plan_language_model
from topoglot.lm.preparation.tokenizer import Units
from topoglot.planning import Needs, Plan, Ref, Result, Summary
from topoglot_tasks.lm import editing, text
from topoglot_tasks.lm.spec import (
    LmBuildSpec,
    LmConvertSpec,
    LmMixSpec,
    LmPruneSpec,
    LmStatsSpec,
    TextSpec,
)

# Rough CPU seconds per byte of input.
_TOKENIZE_S, _ESTIMATE_S, _EDIT_S = 1e-8, 5e-8, 1e-8
# Rough memory per byte of a model, and per token of text.
_EDIT_BYTES, _MIX_BYTES, _TOKEN_BYTES = 1, 4, 12


def plan_build(plan: Plan, spec: LmBuildSpec) -> Result:
    tokenized = _tokenize(plan, spec)
    model, summary = _estimate(plan, spec, tokenized, tokenized, spec.file_name)
    return Result(model / spec.file_name, summary)


def plan_stats(plan: Plan, spec: LmStatsSpec) -> Result:
    tokenized = _tokenize(plan, spec)
    corpus = tokenized / text.CORPUS
    needs = Needs(memory_bytes=_TOKEN_BYTES * plan.summary(tokenized)["tokens"])
    parts = plan.add(text.hold_out, needs, corpus=corpus, share=spec.held_out, seed=spec.seed)
    model, summary = _estimate(plan, spec, tokenized, parts, MODEL_FILE)
    report = plan.add(text.describe, needs, model=model / MODEL_FILE, parts=parts, training=summary)
    return Result(report / text.STATISTICS, plan.summary(report))


def plan_edit(plan: Plan, spec: LmConvertSpec | LmPruneSpec | LmMixSpec) -> Result:
    models = spec.models if isinstance(spec, LmMixSpec) else [spec.model]
    size = sum(model.size for model in models)
    held = _MIX_BYTES if isinstance(spec, LmMixSpec) else _EDIT_BYTES
    needs = Needs(seconds=0.1 + _EDIT_S * size, memory_bytes=held * size)
    if isinstance(spec, LmMixSpec):
        done = plan.add(editing.mix_models, needs, spec=spec)
    elif isinstance(spec, LmPruneSpec):
        done = plan.add(editing.prune_model, needs, spec=spec)
    else:
        done = plan.add(editing.convert_model, needs, spec=spec)
    return Result(done / spec.file_name, plan.summary(done))


def _tokenize(plan: Plan, spec: TextSpec) -> Ref:
    size = sum(file.size for file in spec.text)
    plan.expect(size * _ESTIMATE_S)
    # Tokens stay on disk unless they are recoded. Words and the lengths of sentences are held.
    chosen = spec.preparation
    held = size if chosen.vocab or chosen.vocab_size or chosen.units is Units.SUBWORD else size // 4
    needs = Needs(seconds=0.05 + size * _TOKENIZE_S, memory_bytes=min(10 * size, 200 << 20) + held)
    return plan.add(text.tokenize, needs, text=spec.text, preparation=chosen)


def _estimate(
    plan: Plan, spec: TextSpec, tokenized: Ref, artifact: Ref, name: str
) -> tuple[Ref, Summary]:
    """The model of the corpus in `artifact`, and facts about both."""
    sizes = plan.summary(artifact)
    plan.expect(0)
    corpus = CorpusFile(artifact=artifact, name=text.CORPUS, tokens=sizes["tokens"])
    compact, tokenizer = isinstance(spec, LmBuildSpec) and spec.compact, tokenized / text.TOKENIZER
    model = plan_language_model(plan, corpus, spec.settings, tokenizer, name, compact=compact)
    return model, sizes | plan.summary(model)
