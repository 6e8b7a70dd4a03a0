"""Choose the models, write each as a task of its own, and gather them with their word list."""

from topoglot.atlas.pipeline import export_tasks
from topoglot.atlas.pipeline.models import text_of
from topoglot.lm.estimation.plan import MODEL_FILE, CorpusFile, plan_mixture
from topoglot.lm.settings import LmSettings
from topoglot.planning import File, Model, Needs, Plan, Ref, Result

_LISTING_BYTES = 100 << 20
# These are the bytes held per n-gram of a cluster's model, and of the total model.
_PRUNING_BYTES, _LINKED_BYTES = 60, 25
_NGRAMS_PER_S = 3e6


def plan_export(
    plan: Plan,
    atlas: Model,
    *,
    sample: list[File],
    cluster: list[int],
    size_bytes: int | None,
    compress: bool,
    spoken: bool,
    alphabet: str | None,
    order: int | None,
) -> Result:
    """Plan a folder of ARPA files: the mixture that fits `sample`, or the clusters' own models."""
    model = _plan_spoken(plan, atlas, alphabet, order) if spoken or alphabet else None
    chosen = plan.add(
        export_tasks.choose_models,
        atlas=atlas,
        model=model,
        sample=sample,
        clusters=cluster,
    )
    plan.expect(atlas.size / 40 / _NGRAMS_PER_S)
    found = plan.summary(chosen)
    plan.expect(0)
    suffix = ".arpa.gz" if compress else ".arpa"
    written = [
        plan.add(
            export_tasks.write_model,
            _needs(entry["name"], entry["ngrams"], in_memory=bool(sample or size_bytes)),
            atlas=atlas,
            model=model,
            weights=entry["weights"],
            name=entry["name"] + suffix,
            size_bytes=size_bytes,
        )
        for entry in found["models"]
    ]
    folder = plan.add(export_tasks.gather, parts=[chosen, *written])
    return Result(folder, found | {"models": plan.summaries(written)})


def _plan_spoken(plan: Plan, atlas: Model, alphabet: str | None, order: int | None) -> Ref:
    """Estimate the atlas's models again, from its text as it is said."""
    needs = Needs(seconds=atlas.size / 1e8, memory_bytes=atlas.size)
    texts = plan.add(export_tasks.say_text, needs, atlas=atlas, alphabet=alphabet or "")
    plan.expect(atlas.size / 1e7)
    said = plan.summary(texts)
    total, *clusters = (
        CorpusFile(artifact=texts, name=text_of(name), tokens=words)
        for name, words in said["words"]
    )
    settings = LmSettings(order=order or said["order"])
    return (
        plan_mixture(plan, clusters, total, settings, texts / export_tasks.TOKENIZER) / MODEL_FILE
    )


def _needs(name: str, ngrams: int, in_memory: bool) -> Needs:
    each = _PRUNING_BYTES if name.startswith("cluster") else _LINKED_BYTES
    held = each * ngrams if in_memory else 0
    return Needs(seconds=ngrams / _NGRAMS_PER_S, memory_bytes=_LISTING_BYTES + held)
