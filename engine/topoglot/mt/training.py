"""Training a system in one process. The `train` job takes the same steps as separate tasks."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from topoglot import lm
from topoglot.mt.alignment.aligner import align
from topoglot.mt.clusters.clustering import cluster_pairs
from topoglot.mt.clusters.description import describe
from topoglot.mt.clusters.model import Clusters
from topoglot.mt.clusters.settings import cluster_count
from topoglot.mt.features import default_weights, table_feature
from topoglot.mt.parallel.bitext import Bitext, require_pairs
from topoglot.mt.parallel.settings import PairFilterSettings
from topoglot.mt.phrases.build import build_table
from topoglot.mt.phrases.scoring import STARTING_WEIGHTS
from topoglot.mt.phrases.settings import PhraseSettings
from topoglot.mt.phrases.table import PhraseTable
from topoglot.mt.system import (
    CLUSTERS_FILE,
    RECASER_FILE,
    System,
    lm_file,
    load_recaser,
    save_recaser,
    table_file,
)
from topoglot.text.casing import Recaser
from topoglot.text.tokenizer import Tokenizer


def train(
    sources: Iterable[str],
    targets: Iterable[str],
    folder: str | Path,
    *,
    languages: tuple[str, str],
    order: int = 5,
    clusters: int | None = None,
    phrases: PhraseSettings | None = None,
) -> System:
    """Train an untuned system on raw sentences that translate each other, into `folder`.

    The pairs are sorted into at most `clusters` domains; by default that depends on their number.
    """
    source_tokenizer, target_tokenizer = map(Tokenizer, languages)
    cased = Bitext(
        replace(source_tokenizer, lowercase=False).encode(sources),
        replace(target_tokenizer, lowercase=False).encode(targets),
    )
    fit, skipped = cased.screen(PairFilterSettings())
    require_pairs(fit, skipped)
    cased = cased.take(fit)
    text = cased.lowercased()
    folder = Path(folder)
    folder.mkdir(parents=True, exist_ok=True)
    alignment = align(text.source, text.target)
    labels = cluster_pairs(text, cluster_count(clusters, len(text.target.tokens)))
    (folder / CLUSTERS_FILE).unlink(missing_ok=True)
    if labels.any():
        describe(text, labels).save(folder / CLUSTERS_FILE)
        parts = [text.target.take_sentences(labels == label) for label in range(labels.max() + 1)]
        model = lm.train_mixture(parts, order=order, tokenizer=target_tokenizer)
    else:
        model = lm.train(text.target, order=order, tokenizer=target_tokenizer)
    model.save(folder / lm_file(0))
    groups = labels if labels.any() else None
    build_table(text.source, text.target, alignment, folder / table_file(0), phrases, groups)
    save_recaser(Recaser.train(cased.target), folder)
    meta = {"pairs": len(text), "skipped": skipped}
    return assemble(folder, 1, (source_tokenizer, target_tokenizer), meta)


def assemble(
    folder: Path, n_models: int, tokenizers: tuple[Tokenizer, Tokenizer], meta: dict[str, Any]
) -> System:
    """Make a system of the trained models that `folder` holds."""
    tables = [PhraseTable.load(folder / table_file(index)) for index in range(n_models)]
    weights = default_weights([table.n_scores for table in tables], n_models)
    system = System(
        tables=tables,
        language_models=[lm.LanguageModel.load(folder / lm_file(i)) for i in range(n_models)],
        weights=weights.updated({table_feature(i): STARTING_WEIGHTS for i in range(n_models)}),
        source_tokenizer=tokenizers[0],
        target_tokenizer=tokenizers[1],
        recaser=load_recaser(folder) if (folder / RECASER_FILE).exists() else None,
        clusters=Clusters.load(clusters) if (clusters := folder / CLUSTERS_FILE).exists() else None,
        meta={"training": meta},
        folder=folder,
    )
    system.save_manifest(folder)
    return system
