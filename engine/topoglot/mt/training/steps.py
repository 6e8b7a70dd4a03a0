"""The steps from parallel files to a system. Each reads files and writes the folder `ctx.out`.

They import the models only when they run, so that planning a job does not load Numba.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import TYPE_CHECKING, Any

from topoglot.mt.alignment.settings import MAX_WORDS, Symmetrisation
from topoglot.mt.parallel.settings import PairFilterSettings
from topoglot.mt.phrases.settings import PhraseSettings
from topoglot.mt.training.inputs import ParallelFiles
from topoglot.planning import Ref, Summary, TaskContext, task
from topoglot.text.tokenizer import Tokenizer

if TYPE_CHECKING:
    from topoglot.mt.parallel.bitext import Bitext
    from topoglot.mt.parallel.faults import Faults

ALIGNMENT_FILE = "alignment.bin"
LINKS_FILE = "alignment.txt"
TABLE_FILE = "phrases.bin"
_CASED_FILE = "cased.corpus"
_LABELS_FILE = "labels.npy"


def lm_corpus_file(index: int) -> str:
    return f"lm-{index}.corpus"


@task()
def check_text(ctx: TaskContext, *, files: ParallelFiles) -> Summary:
    """Find a fault in files that are needed late, before the work that leads up to them."""
    return {"pairs": sum(len(part) for part, _ in _read(ctx, files))}


@task()
def prepare_text(
    ctx: TaskContext,
    *,
    files: ParallelFiles,
    cleaning: PairFilterSettings,
    separate: bool,
) -> Summary:
    """Tokenise and clean the corpora. Each of the summary's `models` is a run of the pairs kept."""
    from topoglot.mt.alignment.links import Alignment, read_alignment
    from topoglot.mt.parallel.bitext import Bitext, require_pairs

    names = [source for source, _ in files.pairs] + files.corpora
    parts, links, skipped = [], [], Counter[str]()
    shifted, warnings = [], []
    for index, (part, faults) in enumerate(_read(ctx, files)):
        fit, unfit = part.screen(cleaning)
        shifted.append([[run.start, run.stop] for run in faults.shifts(part, may_refuse=True)])
        for start, stop in shifted[-1]:
            unfit["shifted"] = unfit.get("shifted", 0) + int(fit[start:stop].sum())
            fit[start:stop] = False
        if faults.n_malformed:
            unfit["malformed"] = faults.n_malformed
        require_pairs(fit, unfit, ctx.path(names[index]))
        skipped.update(unfit)
        warnings += faults.warnings
        parts.append(part.take(fit))
        if files.alignments:
            links.append(read_alignment(ctx.path(files.alignments[index]), part.lengths, fit))
    if files.alignments:
        Alignment.concatenate(links).save(ctx.out / ALIGNMENT_FILE)
    text = Bitext.concatenate(parts)
    if files.tokenizers[1].lowercase:
        text.target.save(ctx.out / _CASED_FILE)
        text = text.lowercased()
    text.save(ctx.out)

    models, start = [], 0
    for index, size in enumerate(map(len, parts) if separate else [len(text)]):
        target = text.target.take_sentences(range(start, start + size))
        target.save(ctx.out / lm_corpus_file(index))
        models.append({"start": start, "stop": start + size, "tokens": len(target.tokens)})
        start += size
    return {
        "pairs": len(text),
        "skipped": dict(skipped),
        "source_tokens": len(text.source.tokens),
        "target_tokens": len(text.target.tokens),
        "models": models,
        "shifted": shifted,
        "warnings": warnings,
    }


@task()
def align_text(ctx: TaskContext, *, text: Ref, symmetrisation: Symmetrisation) -> Summary:
    """Link the words of every pair."""
    from topoglot.mt.alignment.aligner import align
    from topoglot.mt.parallel.bitext import Bitext

    pairs = Bitext.load(ctx.path(text))
    alignment = align(pairs.source, pairs.target, symmetrisation)
    alignment.save(ctx.out / ALIGNMENT_FILE)
    return {"links": len(alignment.links)}


@task()
def cluster_text(
    ctx: TaskContext, *, text: Ref, n_clusters: int, seed: int, language: str
) -> Summary:
    """Label the pairs, and write each cluster's target text for its language model."""
    import numpy as np

    from topoglot.mt.clusters.clustering import cluster_pairs
    from topoglot.mt.clusters.description import describe
    from topoglot.mt.parallel.bitext import Bitext
    from topoglot.mt.system import CLUSTERS_FILE

    pairs = Bitext.load(ctx.path(text))
    labels = cluster_pairs(pairs, n_clusters, seed)
    np.save(ctx.out / _LABELS_FILE, labels)
    clusters, found = describe(pairs, labels, language), []
    clusters.save(ctx.out / CLUSTERS_FILE)
    for index, name in enumerate(clusters.names):
        target = pairs.target.take_sentences(labels == index)
        target.save(ctx.out / lm_corpus_file(index))
        found.append({"name": name, "pairs": target.n_sentences, "tokens": len(target.tokens)})
    return {"clusters": found}


@task()
def extract_phrases(
    ctx: TaskContext,
    *,
    text: Ref,
    alignment: Ref,
    clusters: Ref | None,
    start: int,
    stop: int,
    settings: PhraseSettings,
) -> Summary:
    """Build the phrase table of the pairs from `start` up to `stop`."""
    import numpy as np

    from topoglot.mt.alignment.links import Alignment
    from topoglot.mt.parallel.bitext import Bitext
    from topoglot.mt.phrases.build import build_table

    pairs, links = Bitext.load(ctx.path(text)), Alignment.load(ctx.path(alignment))
    if stop - start < len(pairs):
        pairs, links = pairs.take(np.arange(start, stop)), links.take(np.arange(start, stop))
    labels = np.load(ctx.path(clusters / _LABELS_FILE)) if clusters else None
    table = build_table(pairs.source, pairs.target, links, ctx.out / TABLE_FILE, settings, labels)
    return {"phrase_pairs": len(table)}


@task()
def learn_casing(ctx: TaskContext, *, text: Ref) -> Summary:
    """Learn from the target text how to restore the capitals of lowercased output."""
    from topoglot.mt.system import save_recaser
    from topoglot.text.casing import Recaser
    from topoglot.text.corpus import Corpus

    save_recaser(Recaser.train(Corpus.load(ctx.path(text / _CASED_FILE))), ctx.out)
    return {}


@task()
def memorise_pairs(
    ctx: TaskContext,
    *,
    files: ParallelFiles,
    cleaning: PairFilterSettings,
    shifted: list[list[list[int]]],
) -> Summary:
    """Store each sentence's most frequent translation as it was written, unless it is lopsided.

    `shifted` has, for each corpus, the start and stop of each run of pairs to leave out.
    """
    from topoglot.dictionary.memory import Memory
    from topoglot.mt.system import MEMORY_FILE
    from topoglot.text.parallel.reading import read_pairs
    from topoglot.text.parallel.segments import read_parallel

    languages = files.tokenizers[0].language, files.tokenizers[1].language
    documents = [ctx.path(file) for file in files.documents]
    corpora: Iterable[Iterable[tuple[str, ...]]] = chain(
        (zip(*read_parallel([*map(ctx.path, pair)]), strict=True) for pair in files.pairs),
        # `prepare_text` has already refused or reported the bad records.
        (read_pairs(ctx.path(f), languages, documents, lambda _: None) for f in files.corpora),
    )
    pairs = (
        pair
        for corpus, runs in zip(corpora, shifted, strict=True)
        for index, pair in enumerate(corpus)
        if not (runs and any(start <= index < stop for start, stop in runs))
    )
    ratio, stripped = cleaning.max_ratio, ((s.strip(), t.strip()) for s, t in pairs)
    even = ((s, t) for s, t in stripped if 1 / ratio <= (len(s) + 1) / (len(t) + 1) <= ratio)
    Memory.from_pairs(even, by_frequency=True).save(ctx.out / MEMORY_FILE)
    return {}


@task()
def assemble_system(
    ctx: TaskContext,
    *,
    tables: list[Ref],
    language_models: list[Ref],
    recaser: Ref | None,
    memory: Ref | None,
    clusters: Ref | None,
    tokenizers: tuple[Tokenizer, Tokenizer],
    meta: dict[str, Any],
) -> Summary:
    """Gather the models in one folder, with the weights that tuning starts from."""
    from topoglot.dictionary.memory import Memory
    from topoglot.lm.model import LanguageModel
    from topoglot.mt.clusters.model import Clusters
    from topoglot.mt.features import default_weights, table_feature
    from topoglot.mt.phrases.scoring import STARTING_WEIGHTS
    from topoglot.mt.phrases.table import PhraseTable
    from topoglot.mt.system import (
        CLUSTERS_FILE,
        MEMORY_FILE,
        System,
        lm_file,
        load_recaser,
        table_file,
    )

    loaded = [PhraseTable.load(ctx.link(ref, table_file(i))) for i, ref in enumerate(tables)]
    weights = default_weights([table.n_scores for table in loaded], len(language_models))
    system = System(
        tables=loaded,
        language_models=[
            LanguageModel.load(ctx.link(ref, lm_file(i))) for i, ref in enumerate(language_models)
        ],
        weights=weights.updated({table_feature(i): STARTING_WEIGHTS for i in range(len(loaded))}),
        source_tokenizer=tokenizers[0],
        target_tokenizer=tokenizers[1],
        recaser=load_recaser(ctx.link(recaser)) if recaser else None,
        clusters=Clusters.load(ctx.link(clusters / CLUSTERS_FILE)) if clusters else None,
        memory=Memory.load(ctx.link(memory / MEMORY_FILE)) if memory else None,
        meta={"training": meta},
    )
    system.save_manifest(ctx.out)
    return {"tables": len(tables), "phrase_pairs": sum(map(len, system.tables))}


@task()
def align_files(
    ctx: TaskContext, *, files: ParallelFiles, symmetrisation: Symmetrisation, tokens: bool
) -> Summary:
    """Write a line of links for every pair, an empty one where the pair cannot be aligned."""
    from topoglot.mt.alignment.aligner import align
    from topoglot.mt.parallel.bitext import Bitext

    corpora = _read(ctx, files)
    for part, faults in corpora:
        faults.shifts(part, may_refuse=False)
    cased = Bitext.concatenate([part for part, _ in corpora])
    text = cased.lowercased()
    alignment = align(text.source, text.target, symmetrisation)
    lines = (
        map("\t".join, zip(*cased.lines(), alignment.lines(), strict=True))
        if tokens
        else alignment.lines()
    )
    with (ctx.out / LINKS_FILE).open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)
    _, skipped = text.screen(PairFilterSettings(max_length=MAX_WORDS, max_ratio=MAX_WORDS))
    if n_malformed := sum(faults.n_malformed for _, faults in corpora):
        skipped["malformed"] = n_malformed
    return {
        "pairs": len(text),
        "links": len(alignment.links),
        "skipped": skipped,
        "warnings": [warning for _, faults in corpora for warning in faults.warnings],
    }


def _read(ctx: TaskContext, files: ParallelFiles) -> list[tuple[Bitext, Faults]]:
    """Each corpus, tokenised but with its case, and the faults that were passed over in it."""
    from topoglot.mt.parallel.faults import Faults
    from topoglot.mt.parallel.reading import read_corpus, read_file_pair

    source, target = (replace(tokenizer, lowercase=False) for tokenizer in files.tokenizers)
    documents = [ctx.path(file) for file in files.documents]
    corpora = []
    for first, second in files.pairs:
        faults = Faults(f"{first.name} and {second.name}", "line", files.skip_bad)
        text = read_file_pair(ctx.path(first), ctx.path(second), (source, target))
        corpora.append((text, faults))
    for file in files.corpora:
        faults = Faults(file.name, "pair", files.skip_bad)
        text = read_corpus(ctx.path(file), (source, target), documents, faults.reject)
        corpora.append((text, faults))
    return corpora
