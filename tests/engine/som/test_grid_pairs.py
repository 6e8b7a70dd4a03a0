import pytest
from scipy.spatial import KDTree

from topoglot.som.grid import Grid


@pytest.mark.parametrize("hexagonal", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (6, 1), (4, 2), (7, 9)])
def test_near_pairs_are_those_of_a_tree_search(shape, hexagonal):
    grid = Grid(*shape, hexagonal)
    for distance in (1, 1.5, 2.7):
        expected = KDTree(grid.positions).query_pairs(distance + 1e-6)
        assert sorted(map(tuple, grid.pairs_within(distance).tolist())) == sorted(expected)
