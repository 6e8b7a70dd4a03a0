"""Clustering the documents themselves, without the map, through scikit-learn."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topoglot import runtime
from topoglot.cluster.settings import Direct
from topoglot.som.training import spaced
from topoglot.vectors.samples import Samples, take_rows

_SAMPLE_DOCUMENTS = 20_000  # Centres are fitted to so many; then all documents are assigned.
_BLOCK = 8192


def cluster_documents(samples: Samples, method: Direct, count: int, seed: int) -> NDArray[np.int32]:
    """Up to `count` groups by cosine: of k-means, or of splitting the largest in two repeatedly."""
    from sklearn.cluster import BisectingKMeans, KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize
    from threadpoolctl import threadpool_limits

    if count == 1:
        return np.zeros(len(samples), np.int32)
    common: dict[str, Any] = {"n_init": 3, "max_iter": 50, "random_state": seed}
    model = KMeans(count, **common)
    if method == "bisection":
        model = BisectingKMeans(count, bisecting_strategy="largest_cluster", **common)
    groups = []
    # scikit-learn adds its threads' sums in the order in which they finish.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(normalize(take_rows(samples, spaced(len(samples), _SAMPLE_DOCUMENTS))))
        for start in range(0, len(samples), _BLOCK):
            runtime.checkpoint()
            block = samples.block(start, min(start + _BLOCK, len(samples)))
            groups.append(model.predict(normalize(block)))
            samples.release()
    return np.concatenate(groups)
