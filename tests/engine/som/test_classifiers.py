from collections import Counter

import numpy as np
from scipy.spatial.distance import cdist

from tests.engine.som.reference import as_samples, random_matrix
from topoglot.som import classifiers
from topoglot.som.settings import SomSettings
from topoglot.som.training import Map

TRAIN, TEST = random_matrix(0), random_matrix(1)


def trained_map():
    samples = as_samples(TRAIN, "sparse")
    return Map.start(samples, SomSettings(rows=14, columns=14, epochs=3)).train(samples), samples


def test_a_vote_is_the_majority_of_the_nearest_unit_with_documents():
    map_, _ = trained_map()
    classes, several = TRAIN[:, :3].argmax(axis=1), TRAIN[:, :3] > 0.2
    units = np.unique(map_.units)
    nearest = units[cdist(TEST, map_.codebook.vectors()[units]).argmin(axis=1)]
    test = as_samples(TEST, "sparse")
    single = classifiers.VoteClassifier.fit(map_, np.eye(3, dtype=bool)[classes]).predict(test) > 0
    expected = [Counter(sorted(classes[map_.units == u])).most_common(1)[0][0] for u in nearest]
    np.testing.assert_array_equal(single, np.eye(3)[expected])
    expected = [several[map_.units == unit].mean(axis=0) > 0.5 for unit in nearest]
    found = classifiers.VoteClassifier.fit(map_, several).predict(test)
    np.testing.assert_array_equal(found > 0, expected)


def test_too_many_prototypes_are_merged_and_documents_may_get_no_label(monkeypatch):
    monkeypatch.setattr(classifiers, "_MAX_PROTOTYPES", 40)
    map_, samples = trained_map()
    labels = TRAIN[:, :2] > 0.25
    assert 8 < classifiers._prototypes(map_.grid, map_.units, samples, labels).shape[0] <= 40
    model = classifiers.PrototypeClassifier.fit(map_, samples, labels)
    predicted = model.predict(as_samples(TEST, "sparse")) > 0
    assert (predicted == (TEST[:, :2] > 0.25)).mean() > 0.9
    assert set(predicted.sum(axis=1)) == {0, 1, 2}
