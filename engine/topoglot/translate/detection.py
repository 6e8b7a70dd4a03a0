"""Names the language of a text, for a client that does not know it."""

import math
import threading
from collections.abc import Collection

import py3langid

from topoglot.text.languages import CODES

_SAMPLE_CHARACTERS = 2000
_LIKELY_NATS = 5.0  # A short text fits many languages, so those on offer get this head start.
_LOADING = threading.Lock()


def likeliest_language(
    text: str, likely: Collection[str] = (), among: Collection[str] = CODES
) -> tuple[str, float]:
    """Return a language's code, and its probability among the others."""
    with _LOADING:
        ranked = py3langid.rank(text[:_SAMPLE_CHARACTERS])
    best = ranked[0][1]
    scores = {c: s - best + _LIKELY_NATS * (c in likely) for c, s in ranked if c in among}
    if not scores:
        return min(among), 0.0
    code = max(scores, key=scores.__getitem__)
    return code, 1 / sum(math.exp(score - scores[code]) for score in scores.values())
