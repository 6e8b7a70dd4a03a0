"""Where things lie in an exact model's one array of bytes.

Each order has a table of slots, then each slot's first word, then its postings.

A slot holds a 64-bit key, the log10 probability, the log10 backoff (not at the top order) and, in
a mixture, where its postings start. Keys ascend and lie at or after their home slot; gaps hold the
largest key, so a search stops as early for an absent n-gram as for a present one. A backoff of
+0.0 says that no longer n-gram continues this one; -0.0 is a zero backoff of one that is continued.

Postings give the n-gram's linear probabilities, then backoffs, then component numbers, in each
component that holds it. A list as long as the padded component count is dense: its position is the
component, and those that lack the n-gram have probability 0 and backoff 1.
"""

from collections.abc import Sequence
from typing import NamedTuple

from topoglot.arrayfile import Format

FORMAT = Format("language model", 2)  # Version 2 added compact models.

EMPTY_KEY = 2**64 - 1
POSTING_BYTES = 12
MAX_COMPONENTS = 1024  # This does not count the total model.
MAX_SLOTS = 2**32 - 1
SPARE_BYTES = 64  # These follow each part, so that wide loads stay inside the array.

_COMPONENT_PADDING = 16  # Vectors of components are whole lines of `kernels.simd`.

# Both loads give less than KenLM's probing tables, which take 24 and 18 bytes an n-gram.
_LOAD, _TOP_LOAD = 0.82, 0.85
_OVERFLOW_SLOTS = 512  # At these loads, keys run this far past the last home with p < 1e-60.


class Section(NamedTuple):
    """One order's part of the array. Offsets are in bytes."""

    ngrams: int
    start: int
    homes: int  # A key's home slot is key * homes >> 64.
    slots: int  # The last one is always a gap.
    stride: int
    word_bytes: int
    postings: int = 0

    @property
    def ngram_bytes(self) -> float:
        """The bytes that each n-gram of a plain model adds, its share of the gaps included."""
        load = 1 if not self.start else _TOP_LOAD if self.stride == 12 else _LOAD
        return (self.stride + self.word_bytes) / load

    @property
    def overhead_bytes(self) -> int:
        """The most that the section takes beyond `ngram_bytes` for each n-gram."""
        spare_slots = min(self.ngrams, _OVERFLOW_SLOTS) + 2
        return spare_slots * (self.stride + self.word_bytes) + 5 * SPARE_BYTES

    @property
    def words_start(self) -> int:
        return self.start + self.slots * self.stride + SPARE_BYTES

    @property
    def postings_start(self) -> int:
        return _aligned(self.words_start + self.slots * self.word_bytes + SPARE_BYTES)

    @property
    def end(self) -> int:
        return _aligned(self.postings_start + self.postings * POSTING_BYTES + SPARE_BYTES)


def next_section(before: list[Section], counts: list[int], mixture: bool) -> Section:
    """Lay out the order after those `before`, in a model with `counts` n-grams per order."""
    ngrams, top = counts[len(before)], len(before) + 1 == len(counts)
    if before:
        homes = int(ngrams / (_TOP_LOAD if top else _LOAD)) + 1
        slots = homes + min(ngrams, _OVERFLOW_SLOTS) + 1
    else:
        homes, slots = 2**32, ngrams + 1  # A word's key is id << 32, so its slot is its id.
    return Section(
        ngrams=ngrams,
        start=before[-1].end if before else 0,
        homes=homes,
        slots=slots,
        stride=(12 if top else 16) + (4 if mixture else 0),
        word_bytes=((counts[0] - 1).bit_length() + 7) // 8,
    )


def all_sections(counts: list[int], mixture: bool, postings: Sequence[int] = ()) -> list[Section]:
    sections: list[Section] = []
    for posted in postings or [0] * len(counts):
        sections.append(next_section(sections, counts, mixture)._replace(postings=posted))
    return sections


def padded_components(count: int) -> int:
    return count + -count % _COMPONENT_PADDING


def _aligned(offset: int) -> int:
    return offset + -offset % 64
