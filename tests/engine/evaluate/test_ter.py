import numpy as np
import pytest
from sacrebleu.metrics import TER

from topoglot.evaluate.metrics import metrics


def assert_edits_are_sacrebleus(hypotheses, references):
    metric = metrics("en", False, 1)["ter"]
    found = metric.statistics(metric.encode(hypotheses), [metric.encode(references)])
    pairs = zip(hypotheses, references, strict=True)
    assert found[:, 0].tolist() == [TER().sentence_score(h, [r]).num_edits for h, r in pairs]


def garbled(words, random):
    """With runs moved, dropped and repeated."""
    pieces = np.split(words, np.sort(random.integers(len(words) + 1, size=6)))
    pieces += [pieces[random.integers(7)]]
    return np.concatenate([pieces[i] for i in random.permutation(8)[: random.integers(6, 9)]])


def line(words):
    return " ".join(map(str, words))


@pytest.mark.parametrize(
    ("count", "longest", "types"), [(300, 8, 3), (100, 16, 6), (6, 40, 3), (8, 70, 200)]
)
def test_garbled_lines(count, longest, types):
    """Few types reach the limit on trials, and long lines those on runs, distance and the band."""
    random = np.random.default_rng(longest)
    references = [random.integers(types, size=random.integers(longest)) for _ in range(count)]
    hypotheses = [garbled(words, random) for words in references]
    assert_edits_are_sacrebleus([*map(line, hypotheses)], [*map(line, references)])


def test_very_unequal_lengths():
    random = np.random.default_rng(0)
    lengths = [(1, 49), (2, 99), (2, 100), (2, 101), (3, 190), (7, 120), (0, 5), (0, 0)]
    short, long = ([line(random.integers(30, size=n[side])) for n in lengths] for side in (0, 1))
    assert_edits_are_sacrebleus(short + long, long + short)
