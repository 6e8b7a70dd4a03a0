"""Routing and scoring as plain records, the same for a command and for a request."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from topoglot_api.messages import RoutedText, Score

if TYPE_CHECKING:
    from topoglot.atlas import Atlas
    from topoglot.lm.model import LanguageModel


def route_texts(atlas: "Atlas", texts: Sequence[str]) -> list[RoutedText]:
    from topoglot.atlas.routing import route_documents

    clusters = (*atlas.clusters, None)
    return [
        RoutedText(
            cluster=cluster.id if (cluster := clusters[found.nearest]) else None,
            name=cluster.name if cluster else None,
            weights=found.named_weights(atlas.cluster_ids),
            perplexity=found.perplexity,
        )
        for found in route_documents(atlas.mixture, atlas.tokenizer.encode_documents(texts))
    ]


def score_lines(
    model: "LanguageModel", reference: str, lines: Sequence[str], pretokenized: bool
) -> Score:
    from topoglot.lm.formats import tokenizer_for

    tokenizer = tokenizer_for(model.stated_tokenizer, pretokenized, Path(reference))
    scores = model.score_corpus(tokenizer.encode(lines))
    each = scores.sentence_log10_probs().tolist()
    return Score(model=reference, log10_probs=each, **scores.totals().to_json())
