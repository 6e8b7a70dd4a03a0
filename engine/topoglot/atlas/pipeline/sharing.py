"""A copy of an atlas without its documents."""

from dataclasses import replace

from topoglot.atlas import layout
from topoglot.atlas.pipeline.editing import write_description
from topoglot.lm.filetypes import LAYERS_FOLDER
from topoglot.planning import Model, Needs, Plan, Result, Summary, TaskContext, task

# Only these files are passed on, so a new kind of file is private until it is listed here.
_DOMAIN_FILES = (
    *(layout.RULE, layout.SUBJECTS, layout.VECTORIZER),
    *(layout.MAP, layout.PARTITION, layout.LABELS, layout.UNIT_TERMS),
)
_MODEL_FILES = layout.MODEL, LAYERS_FOLDER


def plan_share(plan: Plan, atlas: Model, lms: bool) -> Result:
    """Plan the atlas without its documents and sources, and unless `lms` without its models."""
    shared = plan.add(strip_atlas, Needs(seconds=1), atlas=atlas, lms=lms)
    return Result(shared, plan.summary(shared))


@task()
def strip_atlas(ctx: TaskContext, *, atlas: Model, lms: bool) -> Summary:
    from topoglot.atlas.stored import StoredAtlas

    loaded = StoredAtlas.load(ctx.path(atlas))
    for name in _DOMAIN_FILES + _MODEL_FILES * lms:
        if (loaded.path / name).exists():
            ctx.link(loaded.path / name, name)
    loaded.fluency.save(ctx.out / layout.FLUENCY)  # An older atlas fits it from the documents.
    manifest = replace(
        loaded.manifest,
        clusters=tuple(replace(domain, typical=()) for domain in loaded.clusters),
        topics=tuple(replace(topic, typical=()) for topic in loaded.topics),
        components=loaded.components if lms else (),
        has_documents=False,
        details=loaded.manifest.details.model_copy(update={"changes": None, "history": []}),
    )
    return write_description(ctx, manifest)
