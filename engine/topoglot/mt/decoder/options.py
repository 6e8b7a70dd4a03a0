"""The translation options of a text. They do not depend on weights or language models."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike, NDArray

from topoglot.kernels.ragged import offsets_of, positions_of, take_runs
from topoglot.text.corpus import Corpus

PASSED_THROUGH = -1


@dataclass(frozen=True, kw_only=True, eq=False)
class Options:
    """Every way to translate a span of `source`. A phrase that occurs twice is listed once.

    A *phrase* is a source phrase of one table, or a word to pass through; its options are a run.
    """

    source: Corpus
    spans: NDArray[np.int64]  # (n_spans, 3): position in source.tokens (ascending), length, phrase
    phrase_offsets: NDArray[np.int64]  # (n_phrases + 1,), into the options
    targets: Corpus  # One sentence per option
    links: NDArray[np.uint32]  # Per target token; bit i: aligned to word i of the span
    scores: Mapping[str, NDArray[np.float32]]  # (n_options, n_values) by feature
    table: NDArray[np.int32]  # Per option: the index of its table, or PASSED_THROUGH
    pair: NDArray[np.int64]  # Per option: its row in that table
    fallbacks: NDArray[np.int64]  # Per source token: the phrase that would pass it through
    forced_table: int | None = None  # The table whose matches must be used

    def __len__(self) -> int:
        return len(self.table)

    def with_scores(self, scores: Mapping[str, NDArray[np.floating]]) -> "Options":
        """Add or replace features. Each has a row, or one number, per option."""
        changed = dict(self.scores)
        for name, values in scores.items():
            if len(values) != len(self):
                raise ValueError(f"{name} has {len(values)} rows; expected {len(self)}")
            columns = values[:, None] if values.ndim == 1 else values
            changed[name] = np.ascontiguousarray(columns, np.float32)
        return replace(self, scores=changed)

    def with_phrases(
        self,
        spans: NDArray[np.int64],
        sizes: ArrayLike,
        targets: Sequence[Corpus],
        links: NDArray[np.uint32],
        scores: Mapping[str, NDArray[np.floating]],
        table: NDArray[np.int32],
        pair: NDArray[np.int64],
    ) -> "Options":
        """Append phrases that have `sizes` options each. They are numbered after the others.

        `spans` replaces all the spans, and may be in any order. The other arguments describe just
        the new options, which score 0 in the features that `scores` lacks.
        """

        def extended(name: str, old: NDArray[np.float32]) -> NDArray[np.float32]:
            added = scores[name] if name in scores else np.zeros((len(table), old.shape[1]))
            return np.vstack([old, added], dtype=np.float32)

        return replace(
            self,
            spans=spans[np.argsort(spans[:, 0], kind="stable")],
            phrase_offsets=np.append(self.phrase_offsets, len(self) + offsets_of(sizes)[1:]),
            targets=Corpus.concatenate([self.targets, *targets]).as_one_document(),
            links=np.append(self.links, links),
            scores={name: extended(name, old) for name, old in self.scores.items()},
            table=np.append(self.table, table),
            pair=np.append(self.pair, pair),
        )

    def without(self, dropped: NDArray[np.bool_], emptied: ArrayLike = ()) -> "Options":
        """Drop the marked options, unless forced. A word left with none may pass through.

        The options at the positions `emptied` lose their target words, in the same copy.
        """
        kept = ~dropped | (self.table == PASSED_THROUGH)
        if self.forced_table is not None:
            kept |= self.table == self.forced_table
        alive = np.diff(offsets_of(kept)[self.phrase_offsets])[self.spans[:, 2]] > 0
        spans, lost = self.spans[alive], self.spans[~alive]
        stranded = np.zeros(len(self.fallbacks), np.bool_)
        stranded[positions_of(lost[:, 0], lost[:, 1])] = True
        spans = with_fallbacks(spans, stranded, self.fallbacks)
        return replace(self, spans=spans)._keeping(kept, emptied)

    def take_sentences(self, indices: ArrayLike) -> "Options":
        """The options of some sentences (positions or a mask), as one document."""
        source = self.source.take_sentences(indices)
        rows = np.arange(self.source.n_sentences)[np.asarray(indices) if source.n_sentences else []]
        starts = self.source.sentence_offsets[rows]
        span_offsets = np.searchsorted(self.spans[:, 0], self.source.sentence_offsets)
        counts = np.diff(span_offsets)[rows]
        spans = self.spans[positions_of(span_offsets[rows], counts)]
        spans[:, 0] += np.repeat(source.sentence_offsets[:-1] - starts, counts)
        fallbacks = self.fallbacks[positions_of(starts, np.diff(source.sentence_offsets))]
        used = np.zeros(len(self.phrase_offsets) - 1, np.bool_)
        used[spans[:, 2]] = used[fallbacks] = True
        taken = replace(self, source=source, spans=spans, fallbacks=fallbacks)
        return taken._keeping(np.repeat(used, np.diff(self.phrase_offsets)))

    def _keeping(self, kept: NDArray[np.bool_], emptied: ArrayLike = ()) -> "Options":
        """Only the marked options. Phrases keep their numbers, so some may be left empty."""
        rows = np.flatnonzero(kept)
        # An emptied option takes its words from an empty run that is added after the last.
        word_offsets = np.append(self.targets.sentence_offsets, len(self.links))
        runs = np.where(np.isin(rows, emptied), len(self), rows)
        tokens, offsets = take_runs(self.targets.tokens, word_offsets, runs)
        return replace(
            self,
            phrase_offsets=np.searchsorted(rows, self.phrase_offsets),
            targets=Corpus(self.targets.vocabulary, tokens, offsets, offsets_of([len(rows)])),
            links=take_runs(self.links.view(np.int32), word_offsets, runs)[0].view(np.uint32),
            scores={name: values.take(rows, axis=0) for name, values in self.scores.items()},
            table=self.table[rows],
            pair=self.pair[rows],
        )


def with_fallbacks(
    spans: NDArray[np.int64], marked: NDArray[np.bool_], fallbacks: NDArray[np.int64]
) -> NDArray[np.int64]:
    """Add a span to pass through each marked token that has none of one word, and sort them all."""
    lacking = marked.copy()
    lacking[spans[spans[:, 1] == 1, 0]] = False
    positions = np.flatnonzero(lacking)
    added = np.column_stack([positions, np.ones_like(positions), fallbacks[positions]])
    spans = np.concatenate([spans, added])
    return spans.take(np.argsort(spans[:, 0], kind="stable"), axis=0)
