"""Re-ranking another decoder's n-best list with the mixture that fits it."""

import html
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from topoglot.atlas.contrast import Contrast, bonus
from topoglot.atlas.stored import StoredAtlas
from topoglot.errors import InputError
from topoglot.text.detokenizer import detokenize
from topoglot.text.files import read_lines

FEATURE = "AtlasLM0="
_PLAIN_WEIGHT = 0.5
# Most neural decoders divide a total by the number of subword pieces. Such a total, over the root
# of the length in words, is usually below this; an undivided one is usually above it.
_MOST_OF_A_MEAN = 0.35
_PIECES_PER_WORD = 1.5
_FIX = "write each line as: id ||| text ||| features ||| total"


@dataclass(frozen=True, slots=True)
class Hypothesis:
    id: str
    text: str
    features: str
    total: float
    rest: tuple[str, ...] = ()  # These are further columns, such as word links.

    def __str__(self) -> str:
        return " ||| ".join([self.id, self.text, self.features, f"{self.total:.4f}", *self.rest])


def read_n_best(path: Path) -> list[Hypothesis]:
    """Read Moses's n-best format."""
    hypotheses = []
    for number, line in enumerate(read_lines(path), 1):
        if not line.strip():
            continue
        columns = [column.strip() for column in line.split("|||")]
        if len(columns) < 4:
            raise InputError(f"this line has {len(columns)} of 4 columns", _FIX, path, number)
        id_, text, features, total, *rest = columns
        if not math.isfinite(score := _number(total)):
            raise InputError(f"the total {total[:40]!r} is not a number", _FIX, path, number)
        hypotheses.append(Hypothesis(id_, text, features, score, tuple(rest)))
    if not hypotheses:
        raise InputError("this file is empty", _FIX, path)
    return hypotheses


def rescore(
    atlas: StoredAtlas, hypotheses: list[Hypothesis], weight: float | None = None
) -> list[Hypothesis]:
    """Add the adapted model as a feature, and sort each id's hypotheses by their new totals.

    The list is one document. A decoder with n-gram models of its own gets the mixture's natural log
    probability, plus the best hypotheses' mean cost for every token, so that it favours neither
    short nor long ones. Any other is taken to be neural, and gets the `bonus` of `contrast`.
    """
    if weight is not None and not math.isfinite(weight):
        raise InputError(f"the weight {weight} is not a number", "give one such as 0.1")
    places: dict[str, int] = {}
    segments = np.array([places.setdefault(h.id, len(places)) for h in hypotheses])
    totals = np.array([h.total for h in hypotheses], np.float64)
    order = np.lexsort((-totals, segments))
    best = order[np.diff(segments[order], prepend=-1) > 0]

    tokenizer = atlas.tokenizer
    texts = [h.text for h in hypotheses]
    if not tokenizer.pretokenized:  # The list may be tokenised and escaped in Moses's way.
        texts = [detokenize(html.unescape(text).split(), tokenizer.language) for text in texts]
    corpus = tokenizer.encode(texts)
    contrast = Contrast.of(atlas, corpus.take_sentences(best))
    lengths = np.diff(corpus.sentence_offsets) + 1
    starts = lengths.cumsum() - lengths

    def log_probs(weights: NDArray[np.float64]) -> NDArray[np.float64]:
        return atlas.mixture.token_log10_probs(corpus, weights).astype(np.float64) * math.log(10)

    if any(field.lower().startswith("lm") for field in hypotheses[0].features.split()):
        scores = np.add.reduceat(log_probs(contrast.domain), starts)
        scores -= lengths * (scores[best].sum() / lengths[best].sum())
        weight = default_weight(hypotheses) if weight is None else weight
    else:
        scores = np.add.reduceat(
            bonus(*map(log_probs, (contrast.domain, contrast.background))), starts
        )
        if np.median(abs(totals[best]) / np.sqrt(lengths[best])) < _MOST_OF_A_MEAN:
            scores /= _PIECES_PER_WORD * lengths
        weight = contrast.strength if weight is None else weight
    totals += weight * scores
    return [
        replace(
            hypotheses[i],
            features=f"{hypotheses[i].features} {FEATURE} {scores[i]:.4f}".lstrip(),
            total=float(totals[i]),
        )
        for i in np.lexsort((-totals, segments))
    ]


def default_weight(hypotheses: list[Hypothesis]) -> float:
    """The weight that the list's own language models have, found from its features and totals.

    Decoders differ tenfold in the scale of their weights, so no one number would suit them all.
    """
    columns: dict[tuple[str, int], int] = {}
    rows = []
    for hypothesis in hypotheses[:: len(hypotheses) // 5000 + 1]:
        row, name, index = {}, "", 0
        for field in hypothesis.features.split():
            if math.isfinite(value := _number(field)):
                row[columns.setdefault((name, index), len(columns))] = value
                index += 1
            else:
                name, index = field.lower(), 0
        rows.append((row, hypothesis.total))
    models = [column for (name, _), column in columns.items() if name.startswith("lm")]
    if not models or len(columns) > min(len(rows), 1000):
        return _PLAIN_WEIGHT
    features = np.array([[row.get(column, 0) for column in range(len(columns))] for row, _ in rows])
    found = np.linalg.lstsq(features, [total for _, total in rows])[0][models].sum()
    return float(found) if found > 0 else _PLAIN_WEIGHT


def _number(text: str) -> float:
    try:
        return float(text)
    except ValueError:
        return math.nan
