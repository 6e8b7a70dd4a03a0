"""Adding documents to the domains, the map and the names that an atlas already has.

Learning those again costs as much as in a build, and old documents must then be placed again. So it
waits until the atlas or a domain has grown, or a small sample shows a new subject.
"""

from dataclasses import dataclass

from topoglot.atlas import layout
from topoglot.atlas.fluency import spread_evenly
from topoglot.atlas.manifest import Manifest
from topoglot.atlas.pipeline import placing
from topoglot.atlas.pipeline.description import describe_again
from topoglot.atlas.pipeline.domains import Domains
from topoglot.atlas.pipeline.parts import Part, count_documents, count_words
from topoglot.atlas.pipeline.previous import PreviousAtlas
from topoglot.atlas.pipeline.sample import Sample, plan_sample
from topoglot.atlas.settings import AtlasSettings
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task
from topoglot.vectors.settings import VectorSettings

LEAST_WORDS = 2_000_000  # It takes under a second to learn a smaller atlas again.
# The map is learnt again once the atlas, or one domain, has gained such a share of its documents.
_ATLAS_GROWTH, _DOMAIN_GROWTH = 0.25, 0.5
_SAMPLED_PER_NEW, _FEWEST_SAMPLED = 3, 4000


@dataclass(frozen=True)
class Extension:
    """The tasks that add the `new` parts to the `previous` atlas, and that check whether it may."""

    previous: PreviousAtlas
    new: list[Part]
    placed: list[Ref]
    described: Ref
    search: Ref | None

    def domains(self, plan: Plan) -> Domains | None:
        """Wait for the tasks. Return None if the domains have to be learnt again after all."""
        summary, *found = plan.summaries([self.described, *filter(None, [self.search])])
        if summary["largest_growth"] >= _DOMAIN_GROWTH or any(f["subjects"] for f in found):
            return None
        previous, details = self.previous, self.previous.manifest.details
        kept = {layout.RULE, layout.SUBJECTS, layout.FLUENCY} & previous.files.keys()
        return Domains(
            parts=previous.kept_parts + self.new,
            clusters=self.described,
            files={name: previous.files[name] for name in sorted(kept)},
            labels=previous.kept_labels + [ref / layout.LABELS for ref in self.placed],
            owners=previous.owners,
            settings={name: details.settings[name] for name in ("terms", "map")},
            unmapped=details.unmapped + count_documents(self.new),
            listed=(previous.files[layout.ASSIGNMENTS], len(previous.kept_parts)),
        )


def plan_extension(
    plan: Plan, previous: PreviousAtlas, new: list[Part], settings: AtlasSettings
) -> Extension | None:
    """Start to add the `new` parts, unless it is already clear that the atlas has changed more."""
    if not _may_extend(previous, count_documents(new), settings):
        return None
    search = _plan_search(plan, previous, new, settings)
    guide = placing.Guide(
        rule=previous.files[layout.RULE],
        subjects=previous.files.get(layout.SUBJECTS),
        map_=previous.outline,
        partition=previous.files[layout.PARTITION],
        owners=previous.owners,
    )
    placed = [plan.add(placing.place_part, placing.needs_of(p), part=p, guide=guide) for p in new]
    n_documents = count_documents(previous.kept_parts + new)
    described = plan.add(
        describe_again,
        Needs(seconds=0.05 + n_documents / 3e6, memory_bytes=100 * n_documents),
        outline=previous.outline,
        old=previous.kept_parts,
        new=new,
        placed=placed,
    )
    return Extension(previous, new, placed, described, search)


def _may_extend(previous: PreviousAtlas, n_new: int, settings: AtlasSettings) -> bool:
    before, unmapped = previous.manifest.settings, previous.manifest.details.unmapped
    needed = {layout.RULE, layout.FLUENCY, layout.ASSIGNMENTS, layout.UNIT_TERMS}
    return (
        not (previous.removed or previous.edits)
        and needed <= previous.files.keys()
        and (settings.terms, settings.map) == (before.terms, before.map)
        and count_words(previous.kept_parts) >= LEAST_WORDS
        and unmapped + n_new < _ATLAS_GROWTH * (count_documents(previous.kept_parts) - unmapped)
    )


def _plan_search(
    plan: Plan, previous: PreviousAtlas, new: list[Part], settings: AtlasSettings
) -> Ref | None:
    """Plan the search for new subjects, in a sample whose size follows that of the new crawl."""
    if not new:
        return None
    old = spread_evenly(previous.kept_parts)
    wanted = max(_SAMPLED_PER_NEW * count_documents(new), _FEWEST_SAMPLED)
    size = min(wanted, settings.clusters.sample_size, count_documents(old + new))
    sample, n_words = plan_sample(plan, old, new, size)
    terms = settings.terms.for_documents(size)
    return plan.add(
        look_for_subjects,
        Needs(seconds=0.1 + n_words / 1e7, memory_bytes=30 * n_words * terms.ngrams),
        sample=sample,
        first_new=count_documents(old),
        outline=previous.outline,
        rule=previous.files[layout.RULE],
        settings=terms,
    )


@task()
def look_for_subjects(
    ctx: TaskContext,
    *,
    sample: Ref,
    first_new: int,
    outline: Ref,
    rule: Ref,
    settings: VectorSettings,
) -> Summary:
    """Say whether the sample's documents from the position `first_new` on have new `subjects`."""
    from topoglot.atlas.revision import may_have_new_subjects
    from topoglot.cluster.rule import Rule
    from topoglot.vectors.subjects import Subjects

    (text, positions), atlas = Sample.load(ctx, sample), Manifest.load(ctx.path(outline))
    _, vectors = Subjects.fit_transform(text, settings, atlas.settings.map.seed)
    found = may_have_new_subjects(
        atlas, Rule.load(ctx.path(rule)), text, vectors, positions >= first_new
    )
    return {"subjects": found}
