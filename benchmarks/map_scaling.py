"""How training scales: over MPI ranks of one thread each, and to millions of stored documents."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import xxhash

from benchmarks.map_data import crawl_vectors
from benchmarks.measure import parser, print_table, run, timed
from topoglot import runtime
from topoglot.kernels.ranks import Ranks
from topoglot.som.settings import SomSettings
from topoglot.som.training import Map
from topoglot.vectors.samples import Sparse, load_samples, save_samples
from topoglot_worker.mpi import launcher


def train(folder, threads, repeats=1, **fields):
    """Runs on every rank. The clock covers the epochs, and the best time counts."""
    from mpi4py import MPI

    samples, ranks = load_samples(Path(folder)), Ranks(MPI.COMM_WORLD)
    few = type(samples).of(samples.block(0, 50))
    Map.start(few, SomSettings(**fields | {"epochs": 1})).train(few)  # Loads the kernels.
    with runtime.use(threads=threads):
        start = Map.start(samples, SomSettings(**fields))
        ranks.comm.Barrier()
        trained, seconds = timed(lambda: start.train(samples, ranks=ranks), repeats)
    if ranks.rank == 0:
        print(seconds, xxhash.xxh32_hexdigest(trained.units.data))


def launch(folder, ranks, threads, **fields):
    code = f"from benchmarks.map_scaling import train; train({folder!r}, {threads}, **{fields})"
    done = run([*launcher(ranks), sys.executable, "-m", "mpi4py", "-c", code])
    seconds, digest = done.stdout.split()
    return float(seconds), done.peak_mb, digest


def store(folder, matrix, count):
    """Store `count` vectors, going round and round `matrix`."""
    cuts = np.split(np.arange(count) % matrix.shape[0], range(5000, count, 5000))
    repeats = sum(np.bincount(rows, minlength=matrix.shape[0]) for rows in cuts)
    sizes = np.bincount(matrix.indices, repeats.repeat(np.diff(matrix.indptr)), matrix.shape[1])
    save_samples(Path(folder), (Sparse.of(matrix[rows]) for rows in cuts), sizes.astype(np.int64))


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--cases", nargs="+", default=["ranks", "million"])
    options = arguments.parse_args()
    samples = crawl_vectors(options.data)
    matrix = samples.block(0, len(samples))
    if "ranks" in options.cases:
        rows = []
        with tempfile.TemporaryDirectory() as folder:
            store(folder, matrix, len(samples))
            for training, side, epochs in ("batch", 16, 10), ("batch", 32, 5), ("online", 32, 1):
                fields = {"rows": side, "columns": side, "training": training, "epochs": epochs}
                (one, _, first), (two, _, second) = (
                    launch(folder, n, 1, repeats=3, **fields) for n in (1, 2)
                )
                rows.append([training, side, epochs, one, two, one / two, first == second])
        print_table(
            ["Training", "Side", "Epochs", "1 rank, s", "2 ranks, s", "Ratio", "Same"], rows
        )
    if "million" in options.cases:
        rows = []
        # Fewer terms a document, so that millions fit on a small disk.
        few_terms = matrix[:, np.arange(0, matrix.shape[1], 16)]
        for vectors, count in (matrix, 10**6), (few_terms, 2 * 10**6), (few_terms, 8 * 10**6):
            with tempfile.TemporaryDirectory() as folder:
                store(folder, vectors, count)
                size_mb = sum(file.stat().st_size for file in Path(folder).iterdir()) / 2**20
                seconds, peak_mb, _ = launch(folder, 1, runtime.allowed_cpus(), epochs=2)
            rows.append([f"{count:,}", size_mb, seconds / 2, peak_mb])
        print_table(["Documents", "Vectors on disk, MB", "Seconds an epoch", "Peak MB"], rows)


if __name__ == "__main__":
    main()
