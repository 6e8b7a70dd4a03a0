"""The map as a scikit-learn estimator."""

from collections.abc import Iterator
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.preprocessing import normalize
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from topoglot import runtime
from topoglot.errors import InputError
from topoglot.kernels.ranks import Ranks
from topoglot.som import views
from topoglot.som.settings import Metric, SomSettings, Topology, Training
from topoglot.som.training import Map
from topoglot.vectors.samples import MAX_MAGNITUDE, DenseSamples, Samples, SparseSamples


class SelfOrganizingMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A self-organising map of sparse or dense rows, computed in 32-bit floats.

    `grid` is the side of a square map, or (rows, columns); units are numbered row by row. The
    other parameters are those of `SomSettings`.

    Fitting sets `labels_` (each row's unit), `errors_` (the quantisation error after each epoch)
    and `map_`. Reading `cluster_centers_` writes out the codebook, which sparse batch maps
    otherwise never do.
    """

    def __init__(
        self,
        grid: int | tuple[int, int] = 16,
        *,
        epochs: int = SomSettings.epochs,
        training: Training = "batch",
        topology: Topology = "square",
        metric: Metric = "euclidean",
        radius: float | None = None,
        final_radius: float = SomSettings.final_radius,
        rate: float = SomSettings.rate,
        final_rate: float = SomSettings.final_rate,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.grid = grid
        self.epochs = epochs
        self.training = training
        self.topology = topology
        self.metric = metric
        self.radius = radius
        self.final_radius = final_radius
        self.rate = rate
        self.final_rate = final_rate
        self.random_state = random_state

    def fit(self, X: Any, y: object = None, *, comm: Any = None) -> Self:
        """With an mpi4py `comm`, all its ranks call this with the same `X` and get the same map."""
        options = self.get_params()
        grid, seed = options.pop("grid"), options.pop("random_state")
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
            seed = seed if comm is None else comm.bcast(seed)
        sides = np.asarray(grid)
        if sides.dtype.kind not in "iu" or sides.shape not in ((), (2,)):
            raise InputError(f"grid is {grid!r}", "give a whole number, or (rows, columns)")
        rows, columns = np.broadcast_to(sides, 2).tolist()
        settings = SomSettings(rows=rows, columns=columns, seed=int(seed), **options)
        samples = self._samples(X, settings.metric, reset=True)
        self.map_ = Map.start(samples, settings).train(samples, ranks=Ranks(comm))
        self.labels_, self.errors_ = self.map_.units, self.map_.history.errors
        self._n_features_out = rows * columns
        return self

    def predict(self, X: Any) -> NDArray[np.int32]:
        """The nearest unit to each row."""
        samples = self._new_samples(X)
        return self.map_.codebook.match(samples).units

    def fit_predict(self, X: Any, y: object = None) -> NDArray[np.int32]:
        return self.fit(X).labels_

    def transform(self, X: Any) -> NDArray[np.float32]:
        """(rows, units): distances. A unit far from all data stands just behind a `live_` one."""
        samples = self._new_samples(X)
        codebook = self.map_.codebook
        result = np.empty((len(samples), len(codebook.grid)), np.float32)

        def fill(run: tuple[int, int]) -> None:
            result[slice(*run)] = codebook.distances(samples, *run)

        runtime.parallel_map(fill, self._runs(samples))
        if (dead := ~codebook.live).any():
            nearest = result[:, codebook.grid.nearest_among(codebook.live)[dead]]
            result[:, dead] = np.nextafter(nearest, np.float32(np.inf))
        return result

    def quantization_error(self, X: Any) -> float:
        """The mean distance from a row to its nearest unit."""
        samples = self._new_samples(X)
        return float(self.map_.codebook.match(samples).distances.mean(dtype=np.float64))

    def topographic_error(self, X: Any) -> float:
        """The share of rows whose two nearest units do not touch, not even at a corner."""
        samples = self._new_samples(X)
        codebook = self.map_.codebook

        def count_apart(run: tuple[int, int]) -> int:
            distances = codebook.distances(samples, *run)
            first = distances.argmin(axis=1)
            distances[np.arange(len(first)), first] = np.inf
            return int((~codebook.grid.touching(first, distances.argmin(axis=1))).sum())

        if codebook.live.sum() < 2:
            return 0.0
        return sum(runtime.parallel_map(count_apart, self._runs(samples))) / len(samples)

    def score(self, X: Any, y: object = None) -> float:
        """Minus the quantisation error, so that more is better."""
        return -self.quantization_error(X)

    def u_matrix(self) -> NDArray[np.float64]:
        """(rows, columns): each unit's mean distance to its neighbours; NaN unless it is live."""
        check_is_fitted(self)
        return views.u_matrix(self.map_.codebook).reshape(self.map_.grid.rows, -1)

    @property
    def live_(self) -> NDArray[np.bool_]:
        """(units,): whether any training row is near enough on the grid to give it a vector."""
        return self.map_.codebook.live

    @property
    def cluster_centers_(self) -> NDArray[np.float32]:
        """(units, features). A unit that is not live repeats the nearest that is."""
        return self.map_.codebook.vectors()[self.map_.grid.nearest_among(self.live_)]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float32"]
        return tags

    def _runs(self, samples: Samples) -> Iterator[tuple[int, int]]:
        parts = len(samples) * len(self.map_.grid) >> 19
        return iter(runtime.split_range(len(samples), parts + 1))

    def _new_samples(self, X: Any) -> Samples:
        check_is_fitted(self)
        return self._samples(X, self.map_.settings.metric, reset=False)

    def _samples(self, X: Any, metric: Metric, reset: bool) -> Samples:
        X = validate_data(self, X, accept_sparse="csr", dtype=np.float32, order="C", reset=reset)
        if sparse.issparse(X):
            X.check_format()  # Kernels trust the indices.
            if not X.has_canonical_format:
                X = X.copy()
                X.sum_duplicates()
        values = X.data if sparse.issparse(X) else X
        if max(values.max(initial=0), -values.min(initial=0)) > MAX_MAGNITUDE:
            raise InputError(f"X holds a number beyond {MAX_MAGNITUDE:g}", "scale the features")
        X = normalize(X) if metric == "cosine" else X
        if sparse.issparse(X):
            return SparseSamples.of(X)
        return DenseSamples(np.require(X, requirements=["C", "W"]))
