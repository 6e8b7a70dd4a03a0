"""Choose the models, write each as a task of its own, and gather them with their word list."""

from topoglot.lm.estimation.plan import MODEL_FILE, CorpusFile, plan_mixture
from topoglot.lm.settings import LmSettings
from topoglot.planning import Needs, Plan, Result
from topoglot_tasks.build.atlas_tasks import text_of
from topoglot_tasks.export import tasks
from topoglot_tasks.export.spec import ExportSpec
from topoglot_tasks.inputs import Ref

_LISTING_BYTES = 100 << 20
_PRUNING_BYTES, _LINKED_BYTES = 60, 25  # Per n-gram of a cluster, and of the total model
_NGRAMS_PER_S = 3e6


def plan_export(plan: Plan, spec: ExportSpec) -> Result:
    model = _plan_spoken(plan, spec) if spec.spoken or spec.alphabet else None
    chosen = plan.add(
        tasks.choose_models,
        atlas=spec.atlas,
        model=model,
        sample=spec.sample,
        clusters=spec.cluster,
    )
    plan.expect(spec.atlas.size / 40 / _NGRAMS_PER_S)
    found = plan.summary(chosen)
    plan.expect(0)
    suffix = ".arpa.gz" if spec.compress else ".arpa"
    written = [
        plan.add(
            tasks.write_model,
            _needs(spec, entry["name"], entry["ngrams"]),
            atlas=spec.atlas,
            model=model,
            weights=entry["weights"],
            name=entry["name"] + suffix,
            size_bytes=spec.size_bytes,
        )
        for entry in found["models"]
    ]
    folder = plan.add(tasks.gather, parts=[chosen, *written])
    return Result(folder, found | {"models": plan.summaries(written)})


def _plan_spoken(plan: Plan, spec: ExportSpec) -> Ref:
    """The atlas's models, estimated again from its text as it is said."""
    needs = Needs(seconds=spec.atlas.size / 5e8, memory_bytes=spec.atlas.size // 5)
    texts = plan.add(tasks.say_text, needs, atlas=spec.atlas, alphabet=spec.alphabet or "")
    plan.expect(spec.atlas.size / 6e7)
    said = plan.summary(texts)
    total, *clusters = (
        CorpusFile(artifact=texts, name=text_of(name), tokens=words)
        for name, words in said["words"]
    )
    settings = LmSettings(order=spec.order or said["order"])
    return plan_mixture(plan, clusters, total, settings, texts / tasks.TOKENIZER) / MODEL_FILE


def _needs(spec: ExportSpec, name: str, ngrams: int) -> Needs:
    each = _PRUNING_BYTES if name.startswith("cluster") else _LINKED_BYTES
    held = each * ngrams if spec.sample or spec.size_bytes else 0
    return Needs(seconds=ngrams / _NGRAMS_PER_S, memory_bytes=_LISTING_BYTES + held)
