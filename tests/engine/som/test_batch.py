import numpy as np
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

from tests.engine.som.reference import as_samples, batch_update, random_matrix
from topoglot import runtime
from topoglot.som.batch import train_batch
from topoglot.som.codebook import MIN_MASS
from topoglot.som.grid import Grid
from topoglot.som.settings import SomSettings
from topoglot.som.sparse import SparseCodebook
from topoglot.som.start import first_units
from topoglot.vectors import samples as stored
from topoglot.vectors.samples import DenseSamples, Sparse


def train(samples, settings):
    units = first_units(samples, Grid.of(settings), settings.seed)
    return list(train_batch(samples, settings, units, range(settings.epochs)))[-1]


@pytest.mark.parametrize("form", ["sparse", "dense"])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize(
    ("rows", "columns", "topology", "radius"),
    [
        (1, 1, "square", 0.5),
        (5, 7, "square", 1.5),
        (6, 5, "hexagonal", 0.5),
        (19, 35, "square", 0.5),
        (35, 19, "hexagonal", 4.0),
    ],
)
def test_an_epoch_equals_the_reference(form, metric, rows, columns, topology, radius):
    shape = {"rows": rows, "columns": columns, "topology": topology}
    settings = SomSettings(**shape, metric=metric, epochs=1, final_radius=radius)
    grid, matrix = Grid.of(settings), random_matrix(rows)
    units = np.random.default_rng(0).integers(len(grid) // 2 + 1, size=300, dtype=np.int32)
    samples = as_samples(matrix, form)
    [(codebook, matches)] = train_batch(samples, settings, units, range(1))

    vectors, masses = batch_update(matrix, units, grid, radius)
    live = masses >= MIN_MASS
    np.testing.assert_array_equal(codebook.live, live)
    np.testing.assert_allclose(codebook.vectors()[live], vectors[live], atol=1e-5)
    gram = codebook.gram(np.flatnonzero(live))
    np.testing.assert_allclose(gram, vectors[live] @ vectors[live].T, atol=1e-5)
    distances = codebook.distances(samples, 0, len(matrix))
    expected = cdist(matrix, vectors[live], metric)
    np.testing.assert_allclose(distances[:, live] ** 2, expected**2, atol=1e-5)
    np.testing.assert_array_equal(matches.distances, distances.min(axis=1))
    np.testing.assert_array_equal(matches.distances, distances[np.arange(300), matches.units])


@pytest.mark.parametrize("form", ["sparse", "dense"])
def test_threads_do_not_change_the_map(form):
    samples = as_samples(random_matrix(1, 4000, 300), form)
    results = []
    for threads in (1, 5):
        with runtime.use(threads=threads):
            codebook, matches = train(samples, SomSettings(rows=12, columns=12, epochs=4))
        results.append((codebook.vectors(), *matches))
    for one, many in zip(*results, strict=True):
        np.testing.assert_array_equal(one, many)


def test_a_map_of_a_plane_is_ordered_even_far_from_the_origin():
    points = np.random.default_rng(0).random((3000, 2)) * [3, 1] + 10_000
    codebook, matches = train(DenseSamples(np.float32(points)), SomSettings(rows=4, columns=12))
    x = codebook.vectors()[:, 0].reshape(4, 12)
    assert abs(np.sign(np.diff(x)).mean()) == 1
    assert matches.distances.mean() < 0.11


def test_a_codebook_is_rebuilt_from_its_sums():
    samples = as_samples(random_matrix(2), "sparse")
    codebook, _ = train(samples, SomSettings(rows=6, columns=6, epochs=3))
    parts = Sparse.of(codebook.sums()), codebook.counts, codebook.radius
    rebuilt = SparseCodebook.from_sums(codebook.grid, "euclidean", *parts)
    before, after = (book.distances(samples, 0, 300) for book in (codebook, rebuilt))
    np.testing.assert_allclose(before, after, atol=1e-5)


@pytest.mark.parametrize("bounds", [(0, 300), (0, 1, 1, 170, 300)])
def test_stored_samples_give_the_same_map_however_they_were_cut(bounds, tmp_path, monkeypatch):
    monkeypatch.setattr(stored, "_RESIDENT_BYTES", 0)
    matrix, settings = random_matrix(3), SomSettings(rows=5, columns=5, epochs=3)
    parts = [Sparse.of(sparse.csr_array(part)) for part in np.split(matrix, bounds[1:-1])]
    stored.save_samples(tmp_path, parts, np.count_nonzero(matrix, axis=0))
    from_disk = train(stored.load_samples(tmp_path), settings)[1]
    in_memory = train(as_samples(matrix, "sparse"), settings)[1]
    np.testing.assert_array_equal(from_disk, in_memory)
