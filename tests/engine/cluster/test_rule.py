import numpy as np

from topoglot.cluster.rule import Centres
from topoglot.vectors.projection import unit_rows


def test_the_choice_is_the_nearest_topic_of_the_nearest_group():
    random = np.random.default_rng(0)
    vectors, of_groups, of_topics = (unit_rows(random.normal(size=(n, 21))) for n in (300, 5, 15))
    vectors[7] = 0
    centres = Centres(of_groups, of_topics, np.arange(15) % 5, np.arange(101, 116, dtype=np.int32))
    in_group = centres.groups == (vectors @ of_groups.T).argmax(axis=1)[:, None]
    cosines = np.where(in_group, vectors @ of_topics.T, -np.inf)
    found = centres.choose(vectors)
    expected = np.where(vectors.any(axis=1), centres.ids[cosines.argmax(axis=1)], 0)
    np.testing.assert_array_equal(found.topics, expected)
    np.testing.assert_allclose(found.typicality, cosines.max(axis=1), atol=1e-6)

    gone = [101, 106, 111, 102]  # These are all topics of one group, and one of another.
    after, stays = centres.without(gone).choose(vectors).topics, ~np.isin(expected, gone)
    assert not np.isin(after, gone).any() and np.array_equal(after[stays], expected[stays])
