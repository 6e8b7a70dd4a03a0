"""Learning to recognise the new subjects that an update has found, from their terms."""

import numpy as np

from topoglot import runtime
from topoglot.cluster.centres import Groups
from topoglot.cluster.domains import divide_into_topics
from topoglot.cluster.novelty import OUTSIDE
from topoglot.cluster.rule import Detector
from topoglot.text.corpus import Corpus
from topoglot.vectors.projection import Floats, project
from topoglot.vectors.samples import SparseSamples
from topoglot.vectors.vectorizer import Vectorizer

_RIDGE, _RIDGE_STEPS = 2.0, 20
# Unseen documents score lower than those that a detector was fitted to, so its threshold is only a
# share of their median score. The threshold is raised if the other documents that pass it would
# exceed the second share of all others, or the third share of the subjects' own documents.
_THRESHOLD_SHARE, _PASSED_OF_OTHERS, _PASSED_OF_MEMBERS = 0.35, 0.02, 0.25


def fit_detector(
    text: Corpus,
    vectorizer: Vectorizer,
    vectors: Floats,
    found: tuple[Groups, Groups],
    n_topics: float,
    first_id: int,
) -> Detector:
    """Divide the result of `find_subjects` into about `n_topics`, and learn to recognise them."""
    subjects, cells = found
    inside = subjects > OUTSIDE
    topics = divide_into_topics(vectors[inside], subjects[inside], cells[inside], n_topics)
    groups = subjects[inside][np.unique(topics, return_index=True)[1]]
    targets = np.zeros((len(inside), len(groups)), np.float32)
    targets[inside, topics] = 1
    vectorizer = vectorizer.normalized()
    rows = vectorizer.transform(text)
    table = _ridge(rows, targets).astype(np.float16)
    totals = project(rows.rows, table.astype(np.float32)).sum(axis=1)
    passed = min(_PASSED_OF_OTHERS, _PASSED_OF_MEMBERS * inside.sum() / (~inside).sum())
    threshold = float(
        max(_THRESHOLD_SHARE * np.median(totals[inside]), np.quantile(totals[~inside], 1 - passed))
    )
    ids = np.arange(first_id, first_id + len(groups), dtype=np.int32)
    return Detector(vectorizer, table, groups, ids, threshold)


def _ridge(rows: SparseSamples, targets: Floats) -> Floats:
    """Return the weights of a ridge regression, by conjugate gradients on its dual form."""
    solution, residual, direction = np.zeros_like(targets), targets.copy(), targets.copy()
    size = np.square(residual).sum(axis=0)
    for _ in range(_RIDGE_STEPS):
        runtime.checkpoint()
        image = project(rows.rows, project(rows.columns, direction)) + _RIDGE * direction
        step = size / np.maximum((direction * image).sum(axis=0), 1e-20)
        solution += step * direction
        residual -= step * image
        size, before = np.square(residual).sum(axis=0), size
        direction = residual + size / np.maximum(before, 1e-20) * direction
    return project(rows.columns, solution)
