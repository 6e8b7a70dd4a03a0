"""What translating gives."""

from dataclasses import dataclass
from typing import Literal

Flag = Literal[
    "number",
    "placeholder",
    "negation",
    "term",
    "length",
    "copy",
    "fragments",
    "unknown",
    "language",
]


@dataclass(frozen=True, slots=True)
class Candidate:
    """One translation of one line."""

    text: str
    score: float
    # These two come with the setting `details`, from the engines that know them.
    features: dict[str, list[float]] | None = None  # They are unweighted.
    # Each link joins a source word to a target word, counting whitespace-separated words from 0.
    links: list[tuple[int, int]] | None = None
    # This runs from 0 to 1 and, unlike the score, can be compared between lines.
    confidence: float | None = None
    unknown: tuple[str, ...] = ()  # The source words that the engine could only copy.
    # Where each protected span of the source stands in `text`, as a start and a stop.
    places: list[tuple[int, int]] | None = None
    flags: tuple[Flag, ...] = ()  # These are the checks that it failed.
    from_memory: bool = False  # Whether it is a stored translation.
    is_repair: bool = False  # Whether it was made from the stored translation of a similar line.

    @property
    def needs_review(self) -> bool:
        """Whether it should not be shipped unread.

        A memory is trusted but for its placeholders. Copying a word or a foreign line does little
        harm, unlike the loss of a character.
        """
        if self.from_memory:
            return "placeholder" in self.flags
        has_failed = not {"unknown", "language"}.issuperset(self.flags)
        return self.is_repair or has_failed or not all(map(str.isalpha, self.unknown))


@dataclass(frozen=True, slots=True)
class Passage:
    """Consecutive lines that were translated with the same models and weights."""

    lines: list[list[Candidate]]  # Best first
    domains: dict[str, float]  # The weights of the atlas's models, keyed by cluster id and `total`
    training_domains: dict[str, float]  # Likewise for the clusters of the parallel text, from 1
    system: str | None = None  # Its name, if it was chosen among several
