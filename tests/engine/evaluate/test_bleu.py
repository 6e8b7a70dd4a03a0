import numpy as np
import pytest
from sacrebleu.metrics import BLEU

from topoglot.evaluate.bleu import bleu, statistics
from topoglot.evaluate.segments import Segments


def segments(sentences):
    tokens = np.array([word for sentence in sentences for word in sentence], np.int32)
    return Segments(tokens, np.cumsum([0, *map(len, sentences)]))


def peer(hypotheses, references):
    lines = [[" ".join(map(str, words)) for words in side] for side in (hypotheses, references)]
    return BLEU(tokenize="none").corpus_score(lines[0], [lines[1]])


@pytest.mark.parametrize("seed", range(20))
def test_statistics_and_score_equal_sacrebleu(seed):
    random = np.random.default_rng(seed)
    hypotheses, references = (
        [random.integers(2 + seed, size=random.integers(40)) for _ in range(1 + seed % 7)]
        for _ in range(2)
    )
    sums = statistics(segments(hypotheses), segments(references)).sum(axis=0)
    expected = peer(hypotheses, references)
    assert sums.tolist() == [*expected.counts, *expected.totals, expected.ref_len]
    assert bleu(sums) == pytest.approx(expected.score)


@pytest.mark.parametrize(
    ("hypothesis", "reference"),
    [([], [1]), ([1], []), ([1, 2, 3], [1, 2, 3]), ([1, 2, 3, 4], [5]), ([1, 2, 3, 4], [4, 3])],
)
def test_degenerate_cases_equal_sacrebleu(hypothesis, reference):
    sums = statistics(segments([hypothesis]), segments([reference]))[0]
    assert bleu(sums) == pytest.approx(peer([hypothesis], [reference]).score)


def test_hypotheses_of_one_reference_are_counted_apart():
    rows = statistics(
        segments([[1, 1], [1, 1, 1], [2]]), segments([[1, 1], [3], [2]]), [0, 2, 2, 3]
    )
    assert rows[:, :2].tolist() == [[2, 1], [2, 1], [1, 0]]


def test_negative_ids_match_nothing():
    assert statistics(segments([[-1, 4]]), segments([[-1, 4]]))[0, :2].tolist() == [1, 0]


def test_unequal_counts_are_refused():
    with pytest.raises(ValueError, match="2 hypotheses"):
        statistics(segments([[1], [2]]), segments([[1]]))
