import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.engine.som.reference import as_samples, random_matrix
from topoglot import runtime
from topoglot.errors import InputError
from topoglot.som import online, steps
from topoglot.som.settings import SomSettings
from topoglot.som.training import Map


def one_by_one(matrix, vectors, grid, settings):
    n_steps = settings.epochs * len(matrix)
    orders = [
        np.random.default_rng([0, e]).permutation(len(matrix)) for e in range(settings.epochs)
    ]
    for step, sample in enumerate(matrix[np.concatenate(orders)]):
        progress = step / (n_steps - 1)
        best = cdist([sample], vectors, settings.metric).argmin()
        offsets = (grid.positions - grid.positions[best]) / settings.radius_after(progress)
        by_axis = np.exp(-0.5 * offsets**2)
        weights = np.where(by_axis < steps.REACH, 0, by_axis).prod(axis=1)
        vectors += settings.rate_after(progress) * weights[:, None] * (sample - vectors)
    return vectors


@pytest.mark.parametrize("form", ["sparse", "dense"])
@pytest.mark.parametrize(
    ("rows", "columns", "topology", "metric"),
    [(1, 1, "square", "euclidean"), (5, 7, "square", "cosine"), (14, 11, "hexagonal", "euclidean")],
)
def test_blocks_equal_one_sample_at_a_time(form, rows, columns, topology, metric):
    shape = {"rows": rows, "columns": columns, "topology": topology, "metric": metric}
    settings = SomSettings(**shape, training="online", epochs=2, rate=0.5, final_rate=0.1)
    matrix = random_matrix(0)
    samples = as_samples(matrix, form)
    start = Map.start(samples, settings)
    vectors = online.first_codebook(samples, settings, start.units).vectors().astype(float)
    expected = one_by_one(matrix, vectors, start.grid, settings)
    trained = start.train(samples)
    np.testing.assert_allclose(trained.codebook.vectors(), expected, atol=1e-4)
    np.testing.assert_array_equal(trained.units, cdist(matrix, expected, metric).argmin(axis=1))


@pytest.mark.parametrize("training", ["batch", "online"])
@pytest.mark.parametrize("form", ["sparse", "dense"])
def test_checkpoints_and_threads_do_not_change_the_map(form, training, tmp_path, monkeypatch):
    monkeypatch.setattr(online, "_THREAD_WORK", 1)
    samples = as_samples(random_matrix(1), form)
    map_ = Map.start(samples, SomSettings(rows=9, columns=9, training=training, epochs=5))
    with runtime.use(threads=1):
        map_.train(samples).save(tmp_path / "at-once")
    for _ in range(3):
        with runtime.use(threads=3):
            map_.train(samples, 2).save(tmp_path / "in-blocks")
        map_ = Map.load(tmp_path / "in-blocks")
    assert (tmp_path / "at-once").read_bytes() == (tmp_path / "in-blocks").read_bytes()


@pytest.mark.parametrize("size", [1e-3, 1, 1e9])
def test_the_fastest_learning_overflows_at_no_magnitude(size):
    settings = SomSettings(rows=2, columns=2, training="online", epochs=3, rate=0.5, final_rate=0.5)
    matrix = random_matrix(0, 700, 40)
    matrix *= size / np.abs(matrix).max()
    samples = as_samples(matrix, "sparse")
    start = Map.start(samples, settings)
    vectors = online.first_codebook(samples, settings, start.units).vectors().astype(float)
    expected = one_by_one(matrix, vectors, start.grid, settings)
    np.testing.assert_allclose(start.train(samples).codebook.vectors(), expected, atol=1e-4 * size)


def test_a_codebook_beyond_the_memory_limit_is_refused():
    samples = as_samples(random_matrix(0), "sparse")
    with runtime.use(memory_bytes=1000), pytest.raises(InputError, match="use batch training"):
        Map.start(samples, SomSettings(training="online")).train(samples)
