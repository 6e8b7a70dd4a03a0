"""Writing n-grams in the query format, in bounded memory.

Each order takes two passes: blocks of n-grams become entries grouped by range of key, then each
range is sorted and appended to the table. Equal models give equal bytes, in any order.
"""

import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from topoglot import arrayfile, runtime
from topoglot.errors import InputError
from topoglot.kernels.pages import PageWarmer
from topoglot.lm import layout
from topoglot.lm.disk import Appender
from topoglot.lm.layout import Section
from topoglot.lm.ngrams import Ngrams, NgramSource, linear
from topoglot.lm.packing.kernels import KEY, Entries, make_entries, place_entries, sort_entries
from topoglot.lm.packing.spool import Spool
from topoglot.lm.settings import MOST_HELD_BYTES
from topoglot.text.tokenizer import Tokenizer
from topoglot.text.vocabulary import UNK

_PART_ENTRIES = 1 << 16  # Sorted inside the cache.
_MAX_PARTS = 1 << 11


def write_model(
    path: Path,
    source: NgramSource,
    tokenizer: Tokenizer | None,
    components: Sequence[NgramSource] = (),
    scratch: Path | None = None,
) -> None:
    """Write `source`. With `components` it is their total model, and holds all their n-grams."""
    if len(components) > layout.MAX_COMPONENTS:
        raise InputError(
            f"a mixture of {len(components)} models is too large",
            f"use at most {layout.MAX_COMPONENTS}",
        )
    unseen = [linear(part.block(1, 0).log10_probs[UNK : UNK + 1])[0] for part in components]
    arrays = arrayfile.nested("vocabulary", source.vocabulary.to_arrays())
    arrays["unseen"] = np.array(unseen, np.float32)
    sections: list[Section] = []
    meta: dict[str, Any] = {
        "tokenizer": tokenizer and tokenizer.to_json(),
        "counts": source.counts,
        "postings": [],
    }
    meta["component_counts"] = [part.counts for part in components]
    with arrayfile.save_growing(path, layout.FORMAT, arrays, meta, "data") as file:
        origin = file.tell()
        for order in range(1, len(source.counts) + 1):
            with tempfile.TemporaryFile(dir=scratch or path.parent) as spill:
                writer = _OrderWriter(
                    file,
                    origin,
                    layout.next_section(sections, source.counts, bool(components)),
                    layout.padded_components(len(components)),
                )
                sections.append(_pack_order([source, *components], order, writer, spill))
            runtime.checkpoint(sum(source.counts[:order]) / sum(source.counts))
        file.truncate(origin + sections[-1].end)
        meta["postings"] = [section.postings for section in sections]


def _as_component(ngrams: Ngrams) -> Ngrams:
    """Convert to linear values, and leave out the words that the component never saw."""
    if ngrams.words.shape[1] == 1:
        unseen = ngrams.log10_probs[UNK]
        ngrams = ngrams.take((ngrams.log10_probs != unseen) | (ngrams.log10_backoffs != 0))
    return Ngrams(ngrams.words, *(linear(values).astype(np.float32) for values in ngrams[1:]))


def _pack_order(
    sources: list[NgramSource], order: int, writer: "_OrderWriter", spill: BinaryIO
) -> Section:
    total = sum(source.counts[order - 1] for source in sources)
    parts = 1 if order == 1 else min(total // _PART_ENTRIES + 1, _MAX_PARTS)
    spread = np.uint64(2**32 // writer.section.slots if order == 1 else parts)
    posted = total - sources[0].counts[order - 1] if order > 1 else 0
    writer.reserve(posted)
    held_bytes = min(runtime.current().memory_bytes // 8, MOST_HELD_BYTES)
    spool = Spool(total, parts, len(sources), held_bytes, spill)

    def group(item: tuple[int, int]) -> None:
        owner, index = item
        ngrams = sources[owner].block(order, index)
        words, probs, backoffs = _as_component(ngrams) if owner else ngrams
        entries, ends = np.empty((len(words), 3), np.uint64), np.zeros(parts, np.int64)
        keys = np.empty(len(words), np.uint64)
        bits = probs.view(np.uint32), backoffs.view(np.uint32)
        make_entries(words, *bits, owner, keys, entries, ends)
        spool.add(entries, ends)

    def sort(part: int) -> tuple[int, Entries, NDArray[np.uint32]]:
        entries = spool.part(part)
        writer.warm(1 / parts, posted // parts)
        rows = np.empty(len(entries), np.uint32)
        sort_entries(entries, spread, np.zeros(2 * len(entries), np.uint32), rows)
        return part, entries, rows

    def place(part: int, entries: Entries, rows: NDArray[np.uint32]) -> None:
        writer.add(entries, rows)
        spool.drop(part + 1)

    blocks = [(o, i) for o, source in enumerate(sources) for i in range(source.n_blocks(order))]
    runtime.parallel_map(group, blocks)
    if total:
        runtime.parallel_stream(sort, range(parts), lambda sorted_: place(*sorted_))
    section = writer.finish()
    if writer.ngrams != section.ngrams:
        raise InputError(
            f"there are {writer.ngrams} different {order}-grams where {section.ngrams} are listed",
            "remove the repeated n-grams",
        )
    return section


class _OrderWriter:
    """Appends ascending entries to one order's table, words and postings."""

    def __init__(self, file: BinaryIO, origin: int, section: Section, width: int) -> None:
        self.section, self.width = section, width
        self.ngrams = self.slots = self.postings = 0
        self.file, self.origin = file, origin
        starts = section.start, section.words_start, section.postings_start
        self.outputs = [Appender(file.fileno(), origin + start) for start in starts]
        self.warmers = [PageWarmer(file.fileno(), origin + start) for start in starts]

    def reserve(self, least_postings: int) -> None:
        self.file.truncate(self.origin + self.section._replace(postings=least_postings).end)

    def warm(self, share: float, postings: int) -> None:
        """Get the pages for a share of the slots and for some of the postings reserved."""
        slots = int(share * self.section.slots)
        sizes = self.section.stride, self.section.word_bytes, layout.POSTING_BYTES
        for warmer, size, count in zip(self.warmers, sizes, (slots, slots, postings), strict=True):
            warmer.warm(size * count)

    def add(self, entries: Entries, rows: NDArray[np.uint32], least_slots: int = 0) -> None:
        section = self.section
        last_home = int(entries[rows[-1], KEY]) * section.homes >> 64 if len(rows) else 0
        room = max(last_home - self.slots, least_slots) + len(rows) + 2
        table = np.full(room * section.stride, 0xFF, np.uint8)
        words = np.zeros(room * section.word_bytes + 8, np.uint8)
        # A dense list is at most four times as long as its entries.
        postings = np.empty(3 * 4 * len(rows) if self.width else 0, np.uint32)
        shape = section.homes, section.stride, section.word_bytes, self.width
        ngrams, slots, posted = place_entries(
            entries, rows, shape, self.slots, self.postings, table, words, postings
        )
        slots = max(slots, least_slots)
        self.ngrams += ngrams
        self.slots += slots
        self.postings += posted
        if max(self.slots, self.postings) > layout.MAX_SLOTS:
            raise InputError("one order has over 3.5 billion n-grams", "prune the model")
        self.outputs[0].write(table[: slots * section.stride])
        self.outputs[1].write(words[: slots * section.word_bytes])
        self.outputs[2].write(postings[: 3 * posted].view(np.uint8))

    def finish(self) -> Section:
        gaps = self.section.slots - self.slots
        if gaps < 1:
            raise InputError("the n-grams' keys are too unevenly spread for a table")
        self.add(np.empty((0, 3), np.uint64), np.empty(0, np.uint32), gaps)
        for output in self.outputs:
            output.flush()
        return self.section._replace(postings=self.postings)
