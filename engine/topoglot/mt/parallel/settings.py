"""Which sentence pairs are fit for training."""

from dataclasses import dataclass

from topoglot.errors import InputError
from topoglot.mt.alignment.settings import MAX_WORDS


@dataclass(frozen=True, kw_only=True)
class PairFilterSettings:
    max_length: int = 100  # Tokens on either side.
    max_ratio: float = 5.0  # Of the longer side's tokens to the shorter's.

    def __post_init__(self) -> None:
        if not 1 <= self.max_length <= MAX_WORDS:
            cause = f"--max-length is {self.max_length}"
            raise InputError(cause, f"give a number from 1 to {MAX_WORDS}")
        if not self.max_ratio >= 1:
            raise InputError(f"--max-ratio is {self.max_ratio}", "give a number of at least 1")


def describe_skipped(skipped: dict[str, int]) -> str:
    """Such as "2 empty, 1 too long"."""
    counts = [f"{count:,} {reason.replace('_', ' ')}" for reason, count in skipped.items() if count]
    return ", ".join(counts) or "none"
