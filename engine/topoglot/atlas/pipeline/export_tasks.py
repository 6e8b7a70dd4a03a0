"""Choosing and writing the models of an export."""

from typing import TYPE_CHECKING

import orjson

from topoglot import runtime
from topoglot.atlas.pipeline.models import write_texts
from topoglot.errors import InputError
from topoglot.lm.preparation.tokenizer import UnitTokenizer
from topoglot.planning import File, Model, Ref, Summary, TaskContext, task
from topoglot.text.documents import read_documents

if TYPE_CHECKING:
    from topoglot.lm.model import LanguageModel

TOKENIZER = "tokenizer.json"


@task()
def say_text(ctx: TaskContext, *, atlas: Model, alphabet: str) -> Summary:
    """Write the atlas's text as spoken words: all of it, and each cluster's."""
    from topoglot.atlas.stored import StoredAtlas
    from topoglot.lm.formats import write_tokenizer

    loaded = StoredAtlas.load(ctx.path(atlas))
    tokenizer = UnitTokenizer(**vars(loaded.tokenizer), spoken=True, alphabet=alphabet)
    write_tokenizer(ctx.out / TOKENIZER, tokenizer)
    parts = runtime.parallel_map(tokenizer.say, loaded.corpora())
    if sum(len(part.tokens) for part in parts) < sum(c.words for c in loaded.clusters) / 4:
        fix = f"give the letters of its language ({tokenizer.language}) to --alphabet"
        raise InputError("few of the atlas's words can be spelt as spoken words", fix, atlas.name)
    words = write_texts(parts, loaded.labels, loaded.components, ctx.out)
    return {"words": words, "order": loaded.mixture.order}


@task()
def choose_models(
    ctx: TaskContext,
    *,
    atlas: Model,
    model: Ref | None,
    sample: list[File],
    clusters: list[int],
) -> Summary:
    """Find the weights of each model to write. If `model` is given, it replaces the atlas's own."""
    import numpy as np

    from topoglot.atlas.routing import Evidence, named_weights
    from topoglot.atlas.stored import StoredAtlas
    from topoglot.lm.mixture_weights import perplexity

    loaded, mixture = StoredAtlas.load(ctx.path(atlas)), _mixture(ctx, atlas, model)
    found: Summary = {}
    if sample:
        corpus = mixture.tokenizer.encode_documents(
            d.text for file in sample for d in read_documents(ctx.path(file))
        )
        if not (known := np.count_nonzero(corpus.recoded(mixture.vocabulary).tokens)):
            fix = f"give text in the atlas's language ({loaded.tokenizer.language})"
            raise InputError("the atlas knows none of the sample's words", fix, sample[0].name)
        evidence = Evidence.of(mixture, corpus)
        models = {"mixture": evidence.weights()}
        found["sample"] = {
            "words": len(corpus.tokens),
            "oov": len(corpus.tokens) - known,
            "perplexity": perplexity(evidence.rows(), models["mixture"]),
        }
    else:
        models = {f"cluster-{i}": loaded.weights_of(i) for i in clusters or loaded.cluster_ids}
        if not clusters:
            models["total"] = np.eye(mixture.n_components)[-1]
    described = {
        "clusters": {str(cluster.id): cluster.name for cluster in loaded.clusters},
        "weights": {
            name: {id_: w for id_, w in named_weights(weights, loaded.components).items() if w}
            for name, weights in models.items()
        },
    }
    (ctx.out / "models.json").write_bytes(orjson.dumps(described, option=orjson.OPT_INDENT_2))
    (ctx.out / "words.txt").write_bytes("\n".join([*mixture.vocabulary.words(), ""]).encode())
    sizes = np.sum(mixture.component_counts, axis=1)
    found["models"] = [
        {"name": name, "weights": weights.tolist(), "ngrams": sizes[weights > 0].max()}
        for name, weights in models.items()
    ]
    return found


@task()
def write_model(
    ctx: TaskContext,
    *,
    atlas: Model,
    model: Ref | None,
    weights: list[float],
    name: str,
    size_bytes: int | None,
) -> Summary:
    from topoglot import lm

    mixture = _mixture(ctx, atlas, model)
    with runtime.stage(0, 0.7):
        ngrams = lm.ngrams_of(mixture, weights, ctx.scratch)
    if size_bytes is not None:
        with runtime.stage(0.7, 0.95):
            ngrams = lm.prune_to_size(ngrams, size_bytes, arpa=True, scratch=ctx.scratch)
    with runtime.stage(0.7 if size_bytes is None else 0.95, 1):
        lm.write_ngrams(ctx.out / name, ngrams, mixture.tokenizer, ctx.scratch)
    return {"file": name, "ngrams": sum(ngrams.counts), "bytes": (ctx.out / name).stat().st_size}


@task()
def gather(ctx: TaskContext, *, parts: list[Ref]) -> Summary:
    for part in parts:
        ctx.link(part)
    return {"models": len(parts) - 1}


def _mixture(ctx: TaskContext, atlas: Model, model: Ref | None) -> "LanguageModel":
    from topoglot.atlas.stored import StoredAtlas
    from topoglot.lm.model import LanguageModel

    return (
        LanguageModel.load(ctx.path(model)) if model else StoredAtlas.load(ctx.path(atlas)).mixture
    )
