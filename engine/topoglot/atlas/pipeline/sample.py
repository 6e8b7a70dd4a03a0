"""The bounded sample of a crawl that its subjects, domains and names are learnt from."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from topoglot import arrayfile, runtime
from topoglot.atlas.pipeline.parts import Part, count_documents, count_words, load_text
from topoglot.kernels.batching import batched
from topoglot.planning import Needs, Plan, Ref, Summary, TaskContext, task

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from topoglot.text.corpus import Corpus

_FORMAT = arrayfile.Format("sample of documents", 1)
_TEXT, _POSITIONS = "sample.corpus", "positions.bin"
_OPENING = 2000  # The sample holds at most so many tokens of each document.
BATCH_WORDS = 64_000_000  # One task draws from parts with about so many words.


class Sample(NamedTuple):
    """Each document of `text` is one sentence."""

    text: "Corpus"
    positions: "NDArray[np.int64]"  # These ascend, and count among all documents of the crawl.

    def save(self, folder: Path) -> None:
        self.text.save(folder / _TEXT, narrow=True)
        arrayfile.save(folder / _POSITIONS, _FORMAT, {"positions": self.positions})

    @classmethod
    def load(cls, ctx: TaskContext, folder: Ref) -> "Sample":
        from topoglot.text.corpus import Corpus

        positions = arrayfile.load(ctx.path(folder / _POSITIONS), _FORMAT).arrays["positions"]
        return cls(Corpus.load(ctx.path(folder / _TEXT)), positions)

    @classmethod
    def concatenate(cls, samples: Sequence["Sample"]) -> "Sample":
        """Words stay numbered by their first occurrence, if they are in each of the samples."""
        import numpy as np

        from topoglot.text.corpus import Corpus

        texts, positions = zip(*samples, strict=True)
        return cls(Corpus.concatenate(texts), np.concatenate(positions))


@dataclass(frozen=True)
class Stretch:
    """A run of the crawl's documents, of which `wanted` are sampled."""

    start: int
    documents: int
    wanted: int


def plan_sample(plan: Plan, old: list[Part], new: list[Part], size: int) -> tuple[Ref, int]:
    """Return the folder of a `Sample` of up to `size` documents, and about its number of words.

    The `new` parts get a third of it if they can fill that, so that a small update is seen whole.
    """
    n_old, n_new = count_documents(old), count_documents(new)
    of_new = min(n_new, max(size // 3, size * n_new // (n_old + n_new), size - n_old))
    stretches = Stretch(0, n_old, min(n_old, size - of_new)), Stretch(n_old, n_new, of_new)
    pieces, start, words = [], 0, 0
    for parts, stretch in zip((old, new), stretches, strict=True):
        words += min(count_words(parts) // max(stretch.documents, 1), _OPENING) * stretch.wanted
        for batch in batched(parts, lambda part: part.words, BATCH_WORDS):
            read = count_words(batch)
            needs = Needs(seconds=0.02 + read / 1e8, memory_bytes=16 * read)
            pieces.append(plan.add(sample_parts, needs, parts=batch, start=start, stretch=stretch))
            start += count_documents(batch)
    if len(pieces) == 1:
        return pieces[0], words
    needs = Needs(seconds=0.02 + words / 1e8, memory_bytes=16 * words)
    return plan.add(join_samples, needs, pieces=pieces), words


@task()
def sample_parts(ctx: TaskContext, *, parts: list[Part], start: int, stretch: Stretch) -> Summary:
    """Take the parts' share of a sample that does not depend on how the crawl is cut into parts."""
    import numpy as np

    from topoglot.kernels.ragged import take_runs
    from topoglot.text.corpus import Corpus

    # One document is drawn from each of equal runs. Fixed steps could keep meeting one source.
    edges = np.arange(stretch.wanted + 1) * stretch.documents // max(stretch.wanted, 1)
    positions = stretch.start + np.random.default_rng(0).integers(edges[:-1], edges[1:])
    firsts = list(accumulate((part.documents for part in parts), initial=start))

    def draw(index: int) -> Sample:
        own = positions[(positions >= firsts[index]) & (positions < firsts[index + 1])]
        text = load_text(ctx, parts[index])
        bounds = text.document_bounds()
        starts, stops = bounds[own - firsts[index]], bounds[own - firsts[index] + 1]
        runs = np.column_stack([starts, np.minimum(stops, starts + _OPENING)]).ravel()
        tokens, offsets = take_runs(text.tokens, runs, np.arange(0, len(runs), 2))
        taken = Corpus(text.vocabulary, tokens, offsets, np.arange(len(offsets)))
        return Sample(taken.compacted(), own)

    sample = Sample.concatenate(runtime.parallel_map(draw, range(len(parts))))
    sample.save(ctx.out)
    return {"documents": len(sample.positions)}


@task()
def join_samples(ctx: TaskContext, *, pieces: list[Ref]) -> Summary:
    sample = Sample.concatenate([Sample.load(ctx, piece) for piece in pieces])
    sample.save(ctx.out)
    return {"documents": len(sample.positions)}
