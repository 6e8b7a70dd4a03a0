"""Word alignment by two HMMs that are trained to agree."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.mt.alignment.expectation import (
    COUNT_UNIT,
    DECODE,
    HMM,
    MODEL_1,
    PairTable,
    Side,
    insert_pairs,
    run_pass,
)
from topoglot.mt.alignment.first_pass import first_links
from topoglot.mt.alignment.hmm import FAR, NO_JUMP, Lattice
from topoglot.mt.alignment.lexicon import Lexicon
from topoglot.mt.alignment.links import Alignment
from topoglot.mt.alignment.settings import DEFAULT_SYMMETRISATION, MAX_WORDS, Symmetrisation
from topoglot.mt.alignment.spelling import spellings_of
from topoglot.mt.alignment.symmetrise import symmetrise
from topoglot.text.corpus import Corpus

_STAGES = [MODEL_1] * 2 + [HMM] * 4 + [DECODE]  # These follow the first round of Model 1.
_NULL_ODDS = 0.05
_THRESHOLD = 0.2  # A link needs at least this mean of its two posteriors.
_FREQUENT_WORDS = 200
_JUMP_PRIOR = 100.0  # A word's own jumps are smoothed with this many jumps of all words.
_FAR_DECAY = 0.85  # A jump's probability falls by this factor for each word beyond FAR.

_BATCH_CELLS = 1_000_000
_BATCH_INSERTS = 10_000_000


class _Language:
    """What is learnt about one language: its unaligned words, and the jumps between its words.

    Each frequent word has its own distribution of jumps, smoothed towards that of all words (He
    2007). Its chance of a jump of length 0 stands in for its fertility.
    """

    def __init__(self, corpus: Corpus, null_counts: NDArray[np.floating]) -> None:
        self.corpus, self.null_counts = corpus, null_counts
        frequent = np.argsort(-corpus.counts(), kind="stable")[:_FREQUENT_WORDS]
        self.classes = np.ones(len(corpus.vocabulary), np.int32)
        self.classes[frequent] = np.arange(2, len(frequent) + 2)
        self.jump_counts = np.zeros((_FREQUENT_WORDS + 2, 2 * FAR + 1))
        self.partners = np.full(len(corpus.tokens), -1, np.int16)

    def side(self, totals: NDArray[np.floating]) -> Side:
        general = self.jump_counts.sum(axis=0) + 10 / (1 + abs(np.arange(-FAR, FAR + 1) - 1)) ** 1.5
        by_class = self.jump_counts + _JUMP_PRIOR * general / general.sum()
        by_class /= by_class.sum(axis=1, keepdims=True)
        distances = np.arange(-NO_JUMP, NO_JUMP + 1)
        beyond = abs(distances) - FAR
        tail = np.where(beyond < 0, 1, (1 - _FAR_DECAY) * _FAR_DECAY ** beyond.clip(0, 20))
        jumps = by_class[:, distances.clip(-FAR, FAR) + FAR] * tail
        null = self.null_counts + 1e-3
        return Side(
            tokens=self.corpus.tokens,
            offsets=self.corpus.sentence_offsets,
            inverse_totals=(1 / totals).astype(np.float32),
            null=(_NULL_ODDS * null / null.sum()).astype(np.float32),
            classes=self.classes,
            jumps=jumps.astype(np.float32, order="C"),
            jump_sums=jumps.cumsum(axis=1).astype(np.float32, order="C"),
            null_counts=np.zeros(len(null), np.int64),
            partners=self.partners,
        )


def align(
    source: Corpus, target: Corpus, symmetrisation: Symmetrisation = DEFAULT_SYMMETRISATION
) -> Alignment:
    """Learn from the sentence pairs and align them.

    Args:
        source: The tokenised source sentences.
        target: As many target sentences.
        symmetrisation: How the links of the two directions are combined.

    Returns:
        Each pair's links, as source and target positions from 0. A pair with an empty side, or
        with more than `MAX_WORDS` words on one, gets none.
    """
    if source.n_sentences != target.n_sentences:
        raise ValueError(f"{source.n_sentences} source and {target.n_sentences} target sentences")
    lengths = np.stack([np.diff(source.sentence_offsets), np.diff(target.sentence_offsets)])
    usable = (lengths.min(axis=0) > 0) & (lengths.max(axis=0) <= MAX_WORDS)
    if not usable.any():
        return Alignment.from_pairs([]).spread(usable)
    if not usable.all():
        source, target = source.take_sentences(usable), target.take_sentences(usable)
        return align(source, target, symmetrisation).spread(usable)

    cells = lengths.prod(axis=0).cumsum()
    cuts = np.searchsorted(cells, np.arange(0, cells[-1], _BATCH_CELLS), side="right")
    batches = list(pairwise([*cuts.tolist(), len(cells)]))
    spellings = spellings_of(source.vocabulary, target.vocabulary)
    sources, targets, counts, null_counts = first_links(source, target, spellings, _NULL_ODDS)
    lexicon = Lexicon(sources, targets, counts, spellings)
    languages = _Language(source, null_counts[0]), _Language(target, null_counts[1])
    for done, stage in enumerate(_STAGES, 1):
        runtime.checkpoint(done / (len(_STAGES) + 1))
        counts = _count_links(stage, lexicon, languages, batches, int(lengths.max()))
        if stage != DECODE:
            lexicon.update(counts)
    return symmetrise(
        languages[0].partners,
        source.sentence_offsets,
        languages[1].partners,
        target.sentence_offsets,
        symmetrisation,
    )


def _count_links(
    stage: int,
    lexicon: Lexicon,
    languages: tuple[_Language, _Language],
    batches: list[tuple[int, int]],
    longest: int,
) -> NDArray[np.float32]:
    """The expected links of each pair in the lexicon. Null words and jumps go to `languages`."""
    table, slots = _pair_table(lexicon)
    source = languages[0].side(lexicon.source_totals)
    target = languages[1].side(lexicon.target_totals)

    def run(batch: tuple[int, int]) -> NDArray[np.float64]:
        jump_counts = np.zeros((2, *languages[0].jump_counts.shape))
        lattices = Lattice.allocate(longest), Lattice.allocate(longest)
        run_pass(stage, _THRESHOLD, table, source, target, *batch, *lattices, jump_counts)
        return jump_counts

    jump_counts = sum(runtime.parallel_map(run, batches), np.zeros(1))
    for language, side, jumps in zip(languages, (source, target), jump_counts, strict=True):
        language.null_counts, language.jump_counts = side.null_counts / COUNT_UNIT, jumps
    return np.divide(table.counts, COUNT_UNIT, dtype=np.float32)[slots]


def _pair_table(lexicon: Lexicon) -> tuple[PairTable, NDArray[np.int64]]:
    """Index the lexicon, and say in which slot each of its pairs is."""
    n_pairs = len(lexicon.weights)
    n_slots = max(3 * n_pairs // 2, min(6 * n_pairs, 1 << 22)) + 1
    tags = np.zeros(2 * n_slots, np.uint32)
    table = PairTable(tags, tags.view(np.float32), np.zeros(n_slots, np.int64))
    slots = np.empty(n_pairs, np.int64)
    sources, targets = lexicon.sources, lexicon.targets
    for start in range(0, n_pairs, _BATCH_INSERTS):
        runtime.checkpoint()
        part = slice(start, start + _BATCH_INSERTS)
        insert_pairs(table, sources[part], targets[part], lexicon.weights[part], slots[part])
    return table, slots
