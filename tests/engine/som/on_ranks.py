"""Run under mpiexec: train maps of every kind and save them in the folder given."""

import sys
from itertools import product
from pathlib import Path

from tests.engine.som.reference import as_samples, random_matrix
from topoglot.kernels.ranks import Ranks
from topoglot.som.settings import SomSettings
from topoglot.som.training import Map

KINDS = list(product(["sparse", "dense"], ["batch", "online"], [3, 11]))


def train_all(folder, ranks):
    for form, training, side in KINDS:
        samples = as_samples(random_matrix(0, 3000 if training == "batch" else 100, 400), form)
        settings = SomSettings(rows=side, columns=side, training=training, epochs=2)
        trained = Map.start(samples, settings).train(samples, ranks=ranks)
        trained.save(folder / f"{form}-{training}-{side}-{ranks.rank}-of-{ranks.size}")


if __name__ == "__main__":
    from mpi4py import MPI

    train_all(Path(sys.argv[1]), Ranks(MPI.COMM_WORLD))
