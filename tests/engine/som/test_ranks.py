import subprocess
import sys

from tests.engine.som import on_ranks
from topoglot.kernels.ranks import ALONE
from topoglot_worker.mpi import launcher


def test_every_rank_of_one_two_and_three_ends_with_the_same_map(tmp_path):
    on_ranks.train_all(tmp_path, ALONE)
    for size in (2, 3):
        command = [*launcher(size), sys.executable, "-m", "mpi4py", "-m", on_ranks.__name__]
        subprocess.run([*command, tmp_path], check=True, stdin=subprocess.DEVNULL, timeout=300)
    for form, training, side in on_ranks.KINDS:
        maps = [path.read_bytes() for path in tmp_path.glob(f"{form}-{training}-{side}-*")]
        assert (len(maps), len(set(maps))) == (6, 1), (form, training, side)
