"""Which sentence pairs are fit for training."""

from dataclasses import dataclass

from topoglot.errors import InputError
from topoglot.mt.alignment.settings import MAX_WORDS
from topoglot.options import Settings, option


@dataclass(frozen=True, kw_only=True)
class PairFilterSettings(Settings):
    max_length: int = option(100, "Skip sentences of more tokens.", limits=(1, MAX_WORDS))
    max_ratio: float = option(5.0, "Skip pairs with one side more than this many times as long.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.max_ratio >= 1:
            raise InputError(f"--max-ratio is {self.max_ratio}", "give a number of at least 1")


def describe_skipped(skipped: dict[str, int]) -> str:
    """Such as "2 empty, 1 too long"."""
    counts = [f"{count:,} {reason.replace('_', ' ')}" for reason, count in skipped.items() if count]
    return ", ".join(counts) or "none"
