from typing import get_args

import numpy as np
import pytest

from topoglot.kernels.ragged import offsets_of
from topoglot.mt.alignment.settings import Symmetrisation
from topoglot.mt.alignment.symmetrise import symmetrise


def with_sets(forward, reverse, method):
    plain = {"forward": forward, "reverse": reverse, "union": forward | reverse}
    if method in plain:
        return plain[method]
    links = forward & reverse

    def unaligned(i, j):
        return all(i != a for a, _ in links) + all(j != b for _, b in links)

    size = None
    while method != "intersect" and size != len(links):
        size = len(links)
        for i, j in sorted(forward | reverse):
            if unaligned(i, j) and any(max(abs(i - a), abs(j - b)) == 1 for a, b in links):
                links.add((i, j))
    if "final" in method:
        for link in sorted(forward) + sorted(reverse):
            if unaligned(*link) >= 1 + method.endswith("and"):
                links.add(link)
    return links


@pytest.mark.parametrize("method", get_args(Symmetrisation))
def test_matches_the_definition(method):
    rng = np.random.default_rng(0)
    lengths = [*rng.integers(0, 8, (300, 2)), (255, 255)]
    reverse = [rng.integers(-1, m, n, np.int16) for n, m in lengths]
    forward = [rng.integers(-1, n, m, np.int16) for n, m in lengths]

    alignment = symmetrise(
        np.concatenate(reverse),
        offsets_of([n for n, _ in lengths]),
        np.concatenate(forward),
        offsets_of([m for _, m in lengths]),
        method,
    )

    for pair in range(len(lengths)):
        expected = with_sets(
            {(i, j) for j, i in enumerate(forward[pair].tolist()) if i >= 0},
            {(i, j) for i, j in enumerate(reverse[pair].tolist()) if j >= 0},
            method,
        )
        assert alignment[pair] == sorted(expected)
