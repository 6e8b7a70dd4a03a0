"""An atlas's settings for terms and the map, with defaults that depend on the size of the crawl."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from topoglot.som.settings import Metric, SomSettings, Topology, Training, default_side
from topoglot.vectors.settings import VectorSettings, Weighting

_FEW_DOCUMENTS = 20  # With fewer, no term is too rare or too common to tell them apart.
_TERMS_PER_ORDER = 1 << 16
_LARGEST_DEFAULT_SIDE = 16


@dataclass(frozen=True, kw_only=True)
class TermOptions:
    """See `VectorSettings`."""

    ngrams: int = 1
    weighting: Weighting = "log-tf-idf"
    min_documents: int | None = None
    max_share: float | None = None
    max_terms: int | None = None
    stop_words: tuple[str, ...] = ()
    terms: tuple[str, ...] | None = None

    def __post_init__(self) -> None:
        self.for_documents(1)

    def for_documents(self, count: int) -> VectorSettings:
        limits: dict[str, Any] = {"min_documents": 2, "max_share": 0.5}
        if count < _FEW_DOCUMENTS:
            limits = {"min_documents": 1, "max_share": 1.0}
        limits["max_terms"] = _TERMS_PER_ORDER * max(self.ngrams, 1)
        given = {name: value for name, value in asdict(self).items() if value is not None}
        return VectorSettings(**limits | given)


@dataclass(frozen=True, kw_only=True)
class MapOptions:
    """See `SomSettings`. `grid` is the rows and columns."""

    grid: tuple[int, int] | None = None
    topology: Topology = "square"
    metric: Metric = "euclidean"
    training: Training = "batch"
    epochs: int = 20
    seed: int = 0

    def __post_init__(self) -> None:
        self.for_documents(1)

    def for_documents(self, count: int, n_clusters: int = 1) -> SomSettings:
        side = max(default_side(count, _LARGEST_DEFAULT_SIDE), math.ceil(2 * n_clusters**0.5))
        given = asdict(self)
        rows, columns = given.pop("grid") or (side, side)
        return SomSettings(rows=rows, columns=columns, **given)
