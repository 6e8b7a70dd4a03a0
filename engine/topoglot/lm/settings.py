"""What a user can choose about a language model."""

from dataclasses import dataclass

from topoglot.errors import InputError
from topoglot.options import Settings, option

MAX_ORDER = 20
MAX_SHARDS = 4096
MOST_HELD_BYTES = 3 << 29  # Of one order while it is packed; a larger one waits in a file.
FALLBACK_DISCOUNTS = (0.5, 1.0, 1.5)  # For an order whose counts cannot give its own.


@dataclass(frozen=True, kw_only=True)
class LmSettings(Settings):
    """`prune[n - 1]` drops n-grams seen at most that often; its last value serves higher orders.

    `shards` is the number of count tasks, by default chosen from the size of the text. It never
    changes the model.
    """

    order: int = option(5, "The order of the language model.", limits=(1, MAX_ORDER))
    prune: tuple[int, ...] = option((), "Per order, drop n-grams seen at most this often.", "0,0,1")
    shards: int | None = option(
        None, "Counting tasks; auto is one per 100 million tokens.", limits=(1, MAX_SHARDS)
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if len(self.prune) > self.order:
            raise InputError(
                f"there are {len(self.prune)} pruning thresholds for {self.order} orders",
                "give at most one threshold per order",
            )
        if list(self.prune) != sorted(self.prune) or min(self.prune, default=0) < 0:
            raise InputError(
                f"the pruning thresholds are {','.join(map(str, self.prune))}",
                "give counts of 0 or more that never fall as the order rises, such as 0,0,1",
            )

    def threshold(self, order: int) -> int:
        """N-grams of this order must occur more often than this to be kept."""
        return self.prune[min(order, len(self.prune)) - 1] if self.prune else 0

    def check_for_mixture(self) -> None:
        if self.threshold(1):
            raise InputError(
                "models that are mixed share one vocabulary, so words cannot be pruned",
                "start the pruning thresholds with 0",
            )


@dataclass(frozen=True, kw_only=True)
class AtlasLmSettings(LmSettings):
    """An atlas's models are compact unless `exact_lms` is set. Only exact ones follow `shards`."""

    exact_lms: bool = option(
        False, "Keep every n-gram and its exact values, in models that are over ten times as large."
    )
