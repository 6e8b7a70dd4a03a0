"""What translating gives."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Candidate:
    """One translation of one line."""

    text: str
    score: float
    # These two come with the setting `details`.
    features: dict[str, list[float]] | None = None  # Unweighted
    links: list[tuple[int, int]] | None = (
        None  # (source, target) whitespace-separated words, from 0
    )


@dataclass(frozen=True, slots=True)
class Passage:
    """Consecutive lines that were translated with the same models and weights."""

    lines: list[list[Candidate]]  # Best first
    domains: dict[str, float]  # The weights of the atlas's models, keyed by cluster id and `total`
    training_domains: dict[str, float]  # Likewise for the clusters of the parallel text, from 1
    system: str | None = None  # Its name, if it was chosen among several
