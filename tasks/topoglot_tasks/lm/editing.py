"""Tasks that make one language model from others."""

from pathlib import Path
from typing import TYPE_CHECKING

from topoglot import lm, runtime
from topoglot.errors import InputError
from topoglot.lm.filetypes import is_arpa_name
from topoglot.planning import Model, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer
from topoglot_tasks.lm.spec import EditSpec, LmConvertSpec, LmMixSpec, LmPruneSpec

if TYPE_CHECKING:
    from topoglot.lm.ngrams import NgramSource


@task()
def convert_model(ctx: TaskContext, *, spec: LmConvertSpec) -> Summary:
    return _write(ctx, spec, *_read(ctx, spec, spec.model))


@task()
def prune_model(ctx: TaskContext, *, spec: LmPruneSpec) -> Summary:
    source, tokenizer = _read(ctx, spec, spec.model)
    with runtime.stage(0.2, 0.9):
        if spec.size_bytes:
            is_arpa = is_arpa_name(Path(spec.file_name))
            pruned = lm.prune_to_size(source, spec.size_bytes, is_arpa, tokenizer, ctx.scratch)
        else:
            pruned = lm.prune(source, spec.ngrams or 0, ctx.scratch)
    return {"counts_before": source.counts, **_write(ctx, spec, pruned, tokenizer)}


@task()
def mix_models(ctx: TaskContext, *, spec: LmMixSpec) -> Summary:
    from topoglot.lm.editing.stored import StoredNgrams
    from topoglot.lm.formats import tokenizer_for
    from topoglot.lm.model import normalised_weights
    from topoglot.lm.preparation.reading import read_text

    sources, tokenizers = zip(*(_read(ctx, spec, model) for model in spec.models), strict=True)
    tokenizer = _shared_tokenizer(spec, tokenizers)
    if spec.tune:
        reader = tokenizer_for(
            tokenizer, spec.pretokenized, Path(spec.models[tokenizers.index(tokenizer)].name)
        )
        paths = [ctx.path(file) for file in spec.tune]
        text = read_text(paths, reader, spec.reading, ctx.scratch / "tokens")
        with runtime.stage(0.2, 0.3):
            models = [
                part.model
                if isinstance(part, StoredNgrams)
                else lm.as_model(part, None, ctx.scratch)
                for part in sources
            ]
        weights = lm.tune_weights(models, text)
    else:
        weights = normalised_weights(spec.weights, len(sources))
    with runtime.stage(0.3, 0.6):
        mixed = lm.mix(sources, weights, ctx.scratch)
    return {"weights": weights, **_write(ctx, spec, mixed, tokenizer)}


def _shared_tokenizer(
    spec: LmMixSpec, tokenizers: tuple[Tokenizer | None, ...]
) -> Tokenizer | None:
    """None if any is unknown. With --pretokenized, the user vouches that the tokens agree."""
    rules = [tokenizer and tokenizer.without_region() for tokenizer in tokenizers]
    if len(set(rules)) == 1:
        return tokenizers[0]
    if spec.pretokenized:
        return Tokenizer.whitespace()
    if None in tokenizers:
        return None
    other = next(m for m, t in zip(spec.models, rules, strict=True) if t != rules[0])
    cause = f"{spec.models[0].name} and {other.name} tokenise text differently"
    raise InputError(
        cause, "build them with the same options; if their tokens agree, add --pretokenized"
    )


def _read(ctx: TaskContext, spec: EditSpec, model: Model) -> tuple["NgramSource", Tokenizer | None]:
    from topoglot.lm.formats import read_ngrams

    with runtime.stage(0, 0.2):
        source, tokenizer = read_ngrams(ctx.path(model), ctx.scratch)
    return source, tokenizer or (Tokenizer.whitespace() if spec.pretokenized else None)


def _write(
    ctx: TaskContext, spec: EditSpec, source: "NgramSource", tokenizer: Tokenizer | None
) -> Summary:
    compact = isinstance(spec, LmConvertSpec) and spec.compact
    with runtime.stage(0.6, 1):
        lm.write_ngrams(ctx.out / spec.file_name, source, tokenizer, ctx.scratch, compact=compact)
    return {"counts": source.counts, "bytes": (ctx.out / spec.file_name).stat().st_size}
