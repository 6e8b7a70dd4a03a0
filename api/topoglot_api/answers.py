"""Routing and scoring as plain records, the same for a command and for a request."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from topoglot_api.messages import RoutedText, Score

if TYPE_CHECKING:
    from topoglot.atlas import Atlas
    from topoglot.lm.model import LanguageModel


def route_texts(atlas: "Atlas", texts: Sequence[str]) -> list[RoutedText]:
    routed = (vars(found).items() for found in atlas.route(texts))
    return [RoutedText(**{name: value for name, value in r if name != "id"}) for r in routed]


def score_lines(
    model: "LanguageModel", reference: str, lines: Sequence[str], pretokenized: bool
) -> Score:
    from topoglot.lm.formats import tokenizer_for

    tokenizer = tokenizer_for(model.stated_tokenizer, pretokenized, Path(reference))
    scores = model.score_corpus(tokenizer.encode(lines))
    each = scores.sentence_log10_probs().tolist()
    return Score(model=reference, log10_probs=each, **scores.totals().to_json())
