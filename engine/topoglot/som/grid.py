"""Where the units of a map lie. Units are numbered row by row."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topoglot.som.settings import SomSettings

_BLOCK = 1 << 16


@dataclass(frozen=True)
class Grid:
    """Units at distance one from their neighbours. Odd rows of a hexagonal grid shift right."""

    rows: int
    columns: int
    hexagonal: bool = False

    @classmethod
    def of(cls, settings: SomSettings) -> "Grid":
        return cls(settings.rows, settings.columns, settings.topology == "hexagonal")

    def __len__(self) -> int:
        return self.rows * self.columns

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, self.columns

    @property
    def steps(self) -> tuple[float, float]:
        """The vertical and horizontal spacing of the rectangular lattice that holds all units."""
        return (math.sqrt(3) / 2, 0.5) if self.hexagonal else (1.0, 1.0)

    @cached_property
    def cells(self) -> NDArray[np.int64]:
        """(units, 2): each unit's row and column in that lattice."""
        row, column = np.divmod(np.arange(len(self)), self.columns)
        return np.stack([row, 2 * column + row % 2 if self.hexagonal else column], axis=1)

    @cached_property
    def positions(self) -> NDArray[np.float64]:
        """(units, 2): y and x."""
        return self.cells.astype(np.float64) * np.array(self.steps, np.float64)

    def count(self, units: NDArray[np.integer]) -> NDArray[np.int64]:
        """How often each unit occurs. Unlike `bincount`, this makes no 64-bit copy of them all."""
        counts = np.zeros(len(self), np.int64)
        for start in range(0, len(units), _BLOCK):
            counts += np.bincount(units[start : start + _BLOCK], minlength=len(self))
        return counts

    def touching(self, a: NDArray[np.integer], b: NDArray[np.integer]) -> NDArray[np.bool_]:
        """Whether units `a` and `b` share a side or a corner."""
        return np.square(self.positions[a] - self.positions[b]).sum(axis=-1) < 2.01

    def pairs_within(self, distance: float) -> NDArray[np.int64]:
        """(pairs, 2): all pairs of different units at most `distance` apart, each once."""
        rows, columns = int(distance / self.steps[0]) + 1, int(distance) + 1
        steps = np.add.outer(np.arange(rows + 1) * self.columns, np.arange(-columns, columns + 1))
        units, pairs = np.arange(len(self)), [np.empty((0, 2), np.int64)]
        for step in np.unique(steps[(steps > 0) & (steps < len(self))]).tolist():
            gaps = np.linalg.norm(self.positions[step:] - self.positions[:-step], axis=1)
            firsts = units[:-step][gaps <= distance + 1e-6]
            pairs.append(np.column_stack([firsts, firsts + step]))
        return np.concatenate(pairs)

    def nearest_among(self, chosen: NDArray[np.bool_]) -> NDArray[np.int64]:
        """For each unit, the closest `chosen` unit on the grid."""
        from scipy.spatial import KDTree

        units = np.flatnonzero(chosen)
        return units[KDTree(self.positions[units]).query(self.positions)[1]]
