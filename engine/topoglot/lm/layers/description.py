"""What a layered model's own file says of its layers, and which of them an update keeps."""

from collections.abc import Sequence
from dataclasses import dataclass

# A layer is merged with the text above it once that has this share of its tokens.
MERGED_SHARE = 0.25
MAX_LAYERS = 4
LEAST_LAYER_TOKENS = 2_000_000  # It takes about a second to estimate fewer again.


@dataclass(frozen=True, kw_only=True)
class Layer:
    """A total model and its components, estimated from consecutive documents.

    Attributes:
        documents: The number of those documents.
        tokens: The number of their tokens.
        words: The size of the vocabulary. Later layers add words after these.
        shards: The number of files.
        thresholds: The pruning threshold of each order.
        components: The names of the components, by which they are matched with other layers'.
        counts: The n-grams of each order that each component holds, and then the total model.
        distinct: The number of n-grams from bigrams up, before any were pruned.
    """

    documents: int
    tokens: int
    words: int
    shards: int
    thresholds: tuple[int, ...]
    components: tuple[str, ...]
    counts: list[list[int]]
    distinct: int


def layers_to_keep(layers: Sequence[Layer], unchanged: int, tokens: int) -> list[Layer]:
    """Return the first of `layers` that can stay. The rest of the text is to be one new layer.

    The text now has `tokens`, and begins with `unchanged` of the documents that `layers` cover.
    """
    kept = list(layers)
    while kept:
        above = tokens - sum(layer.tokens for layer in kept)
        is_outgrown = above > 0 and (
            above >= MERGED_SHARE * kept[-1].tokens
            or len(kept) >= MAX_LAYERS
            or tokens < LEAST_LAYER_TOKENS
        )
        if sum(layer.documents for layer in kept) <= unchanged and not is_outgrown:
            break
        kept.pop()
    return kept


def records_file(shard: int) -> str:
    """Return the name of the file in which a batch of text leaves a shard's records."""
    return f"{shard}.records"
