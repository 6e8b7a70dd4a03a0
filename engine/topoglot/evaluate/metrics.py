"""Each metric as the way from lines to its statistics, and from any number of sums to scores.

Tokenisers and signatures are sacreBLEU's; the statistics of BLEU, chrF and TER equal its own.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import chain, count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics import BLEU, CHRF, TER

from topoglot.evaluate import bleu, chrf, meteor, ter
from topoglot.evaluate.segments import Segments
from topoglot.kernels.ragged import offsets_of
from topoglot.text.languages import language as rules_of

Score = Callable[[NDArray[Any]], Any]
Statistics = Callable[[Segments, Sequence[Segments]], NDArray[Any]]


class Metric(NamedTuple):
    encode: Callable[[Sequence[str]], Segments]
    statistics: Statistics  # A row per segment, given a text and all references
    score: Score
    signature: str


def metrics(language: str, lowercase: bool, n_references: int) -> dict[str, Metric]:
    """`length` is the output's length as a percentage of the closest references'."""
    blanks = [[""]] * n_references  # sacreBLEU learns the number for its signatures from these.
    style = rules_of(language).bleu_tokenizer
    peer = BLEU(lowercase=lowercase, tokenize=style, references=blanks)
    ids: dict[str, int] = defaultdict(count().__next__)
    cased: Callable[[str], str] = str.lower if lowercase else str

    def encoder(case: Callable[[str], str], stem: Callable[[str], str]) -> Any:
        @cache
        def piece_ids(piece: str) -> list[int]:
            plain = style == "13a" and piece.isalnum()
            return [ids[stem(word)] for word in (piece if plain else peer.tokenizer(piece)).split()]

        def line_ids(line: str) -> Iterable[int]:
            line = case(line).rstrip()  # No rule of 13a looks past a space, so words can be cached.
            return chain.from_iterable(
                map(piece_ids, line.split(" ") if style == "13a" else [line])
            )

        return lambda lines: Segments.of(map(line_ids, lines))

    def words(lines: Sequence[str]) -> Segments:
        return Segments.of(map(ids.__getitem__, line.lower().split()) for line in lines)

    def letters(lines: Sequence[str]) -> Segments:
        joined = ["".join(cased(line).split()) for line in lines]
        data = bytearray("".join(joined), "utf-32-le", "surrogatepass")
        return Segments(np.frombuffer(data, "<i4"), offsets_of([*map(len, joined)]))

    tokens, stems = encoder(cased, str), encoder(str.lower, meteor.stemmer(language))
    return {
        "bleu": Metric(tokens, bleu.statistics, bleu.bleu, str(peer.get_signature())),
        "chrf": Metric(
            letters,
            _of_best_reference(chrf.statistics, chrf.chrf),
            chrf.chrf,
            str(CHRF(lowercase=lowercase, references=blanks).get_signature()),
        ),
        "ter": Metric(words, ter.statistics, ter.ter, str(TER(references=blanks).get_signature())),
        "meteor": Metric(
            stems,
            _of_best_reference(meteor.statistics, meteor.meteor),
            meteor.meteor,
            meteor.signature(language),
        ),
        "length": Metric(tokens, bleu.statistics, _length, f"percent of the reference|tok:{style}"),
    }


def _of_best_reference(
    statistics: Callable[[Segments, Segments], NDArray[Any]], score: Score
) -> Statistics:
    def best(hypotheses: Segments, references: Sequence[Segments]) -> NDArray[Any]:
        rows = np.stack([statistics(hypotheses, text) for text in references])
        return rows[score(rows).argmax(axis=0), np.arange(rows.shape[1])]

    return best


def _length(sums: NDArray[np.float64]) -> Any:
    return 100 * sums[..., bleu.LENGTH] / np.maximum(sums[..., bleu.REFERENCE_LENGTH], 1)
