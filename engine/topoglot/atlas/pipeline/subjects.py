"""The tasks that learn from the sample: subject vectors, and the rule that gives labels."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

from topoglot.atlas import layout
from topoglot.atlas.pipeline.maps import load_map
from topoglot.atlas.pipeline.sample import Sample
from topoglot.cluster.settings import ClusterSettings
from topoglot.planning import Ref, Summary, TaskContext, task
from topoglot.som.settings import SomSettings
from topoglot.vectors.settings import VectorSettings

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

DOUBTFUL_TERMS = "doubtful.bin"
_START_DOMAINS = "domains.bin"
_OLD_PER_RECENT = 3  # At most one in so many old documents counts as recent.


@task()
def learn_subjects(
    ctx: TaskContext, *, sample: Ref, settings: VectorSettings, seed: int
) -> Summary:
    """Write the `Subjects`, and the vectors and `Sample` of the documents that have a term."""
    from topoglot.vectors.samples import save_dense
    from topoglot.vectors.subjects import Subjects

    text, positions = Sample.load(ctx, sample)
    subjects, vectors = Subjects.fit_transform(text, settings, seed)
    subjects.save(ctx.out / layout.SUBJECTS)
    if (known := vectors.any(axis=1)).all():
        ctx.link(sample)
    else:
        Sample(text.take_documents(known), positions[known]).save(ctx.out)
        vectors = vectors[known]
    save_dense(ctx.out, (len(vectors), subjects.n_dimensions), [vectors])
    return {"dimensions": subjects.n_dimensions, "style_weight": subjects.style_weight}


@task()
def find_rule(
    ctx: TaskContext, *, learnt: Ref, map_: Ref, settings: ClusterSettings, n_documents: int
) -> Summary:
    """Write the rule of a new atlas, and the sample's partition."""
    from topoglot.cluster.domains import find_domains
    from topoglot.cluster.rule import Rule
    from topoglot.vectors.subjects import Subjects

    text, vectors = Sample.load(ctx, learnt).text, _vectors(ctx, learnt)
    subjects, trained = Subjects.load(ctx.path(learnt / layout.SUBJECTS)), load_map(ctx, map_)
    terms = subjects.vectorizer
    centres, partition = find_domains(text, terms, vectors, trained, settings, n_documents)
    Rule(subjects, centres).save(ctx.out / layout.RULE)
    partition.save(ctx.out / layout.PARTITION)
    return {"owners": list(zip(centres.ids.tolist(), (centres.groups + 1).tolist(), strict=True))}


@task()
def revise_rule(
    ctx: TaskContext,
    *,
    learnt: Ref,
    outline: Ref,
    old_rule: Ref | None,
    owners: Mapping[int, int],
    n_documents: int,
    settings: SomSettings,
) -> Summary:
    """Write the rule of an update, and the map to go on from.

    `owners` gives the domain of each of the atlas's topics. The summary has it for the new rule,
    and says whether topics were `divided` and whether there are terms to `forget`.
    """
    import numpy as np

    from topoglot import arrayfile
    from topoglot.atlas.manifest import Manifest
    from topoglot.atlas.pipeline.previous import Remaining
    from topoglot.atlas.revision import Revision
    from topoglot.cluster import centres
    from topoglot.cluster.labels import FORMAT
    from topoglot.cluster.rule import Rule
    from topoglot.som.training import Map
    from topoglot.vectors.samples import DenseSamples
    from topoglot.vectors.subjects import Subjects

    (text, positions), vectors = Sample.load(ctx, learnt), _vectors(ctx, learnt)
    subjects, base = Subjects.load(ctx.path(learnt / layout.SUBJECTS)), ctx.path(outline)
    manifest, remaining = Manifest.load(base), Remaining.load(base)
    is_new = positions >= len(remaining.topics)
    old_topics, n_old = remaining.topics[positions[~is_new]], len(remaining.topics)
    first_recent = n_old - min(manifest.details.recent, n_old // _OLD_PER_RECENT)
    before = Rule.load(ctx.path(old_rule)) if old_rule else None
    revision = Revision(manifest, owners, text, subjects, vectors, old_topics, n_old, n_documents)
    rule, domains, divided = revision.revise(before, positions >= first_recent)
    if old_rule and before and rule.subjects is before.subjects and rule.groups == before.groups:
        ctx.link(old_rule)  # The versions of an atlas then share the file.
    else:
        rule.save(ctx.out / layout.RULE)
    arrayfile.save(ctx.out / _START_DOMAINS, FORMAT, {"domains": domains})
    doubtful = remaining.doubtful_terms[: None if rule.subjects is not subjects else 0]
    padded = np.pad(doubtful, (0, rule.n_terms - len(doubtful)))
    arrayfile.save(ctx.out / DOUBTFUL_TERMS, FORMAT, {"terms": padded})

    units = np.zeros(len(vectors), np.int64)
    units[~is_new] = remaining.units_on(settings, manifest.grid)[positions[~is_new]]
    if is_new.all():
        start = Map.start(DenseSamples(vectors), settings)
    else:
        means = centres.centres_of(vectors[~is_new], units[~is_new], units.max() + 1)
        units[is_new] = centres.nearest(vectors[is_new], means)
        start = Map.start(DenseSamples(vectors), settings, units.astype(np.int32))
    start.save(ctx.out / layout.MAP)
    return {"owners": list(revision.owners.items()), "divided": divided, "forget": doubtful.any()}


@task()
def divide_map(ctx: TaskContext, *, map_: Ref, revised: Ref) -> Summary:
    """Share the units of an updated map among the domains."""
    from topoglot import arrayfile
    from topoglot.cluster.labels import FORMAT
    from topoglot.cluster.partition import Partition

    domains = arrayfile.load(ctx.path(revised / _START_DOMAINS), FORMAT).arrays["domains"]
    Partition.of(load_map(ctx, map_), domains).save(ctx.out / layout.PARTITION)
    return {}


def _vectors(ctx: TaskContext, learnt: Ref) -> "NDArray[np.float32]":
    from topoglot.vectors.samples import load_dense

    return load_dense(ctx.path(learnt)).values
