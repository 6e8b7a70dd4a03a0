import numpy as np
import pytest

from topoglot.adapt.passages import find_passages
from topoglot.adapt.weights import Anchor, ModeWeights
from topoglot.atlas.routing import Evidence
from topoglot.mt.features import Weights


def evidence(subjects):
    """Ten tokens a line, drawn from the unigram model of the line's subject."""
    random = np.random.default_rng(0)
    models = random.dirichlet(np.full(300, 0.3), 3)
    tokens = np.concatenate([random.choice(300, 10, p=models[s]) for s in subjects])
    table = np.vstack([models, models.mean(axis=0)]).T.astype(np.float32)
    return Evidence(table[tokens], np.arange(len(subjects) + 1) * 10)


@pytest.mark.parametrize("lengths", [[1], [500], [20, 20], [15, 10, 15, 10], [701, 99, 403]])
def test_cuts_fall_where_the_subject_changes(lengths):
    subjects = np.repeat(np.arange(len(lengths)) % 2, lengths)
    cuts = find_passages(evidence(subjects), np.arange(len(subjects) + 1))
    assert cuts == np.cumsum([0, *lengths]).tolist()


@pytest.mark.parametrize(("odds", "expected"), [(1.4, [0, 2000]), (4, [0, 1000, 2000])])
def test_a_slight_change_makes_no_passage_however_long_it_lasts(odds, expected):
    table = np.repeat(np.float32([[1, 1, 1], [odds, 1, 1]]), 10_000, axis=0)
    assert find_passages(Evidence(table, np.arange(2001) * 10), np.arange(2001)) == expected


def test_empty_lines_belong_to_some_passage():
    line_offsets = np.array([0, *range(21), *range(20, 41), 40])
    cuts = find_passages(evidence([0] * 20 + [1] * 20), line_offsets)
    assert line_offsets[cuts].tolist() == [0, 20, 40]
    assert (cuts[0], cuts[-1]) == (0, len(line_offsets) - 1)


@pytest.mark.parametrize(("buckets", "expected"), [([0], 1), ([0, *[1] * 9], -1), ([2], 0)])
def test_weights_come_from_the_nearest_anchor_or_are_the_shared_ones(buckets, expected):
    first, second, usual = 100 * np.eye(3, dtype=np.int64)
    anchors = [Anchor(first, Weights({"x": [1]})), Anchor(second, Weights({"x": [-1]}))]
    shared = Weights({"x": [0]})
    blended = ModeWeights(shared, anchors).blend(np.array(buckets * 50), usual, shared)
    assert blended["x"][0] == pytest.approx(expected, abs=0.1)
