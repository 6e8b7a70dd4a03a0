"""The map: one cell per unit, with the domains' borders and names on top."""

from collections import defaultdict
from functools import cached_property
from typing import Any

import numpy as np

from topoglot.atlas.report import colours
from topoglot.atlas.report.colours import Colouring
from topoglot.atlas.report.drawing import Area, Figure, Label, Lines, Points, text_width
from topoglot.atlas.stored import StoredAtlas
from topoglot.som.views import principal_components, u_matrix

# Each colouring has a short name and a title.
VIEWS = {
    "clusters": ("Domains", "The domain of each unit"),
    "documents": ("Documents", "Documents in each unit"),
    "components": ("Components", "Principal components of each unit: like colours, like subjects"),
    "u-matrix": ("U-matrix", "Distance of each unit from its neighbours: ridges divide subjects"),
}

_SIZE, _MARGIN = 720, 6
_LABEL_SIZE, _PHONE_LABEL_SIZE = 17, 26
_MOST_SNAPSHOT_CELLS = 200_000
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_HEXAGON = np.array([[0, -2], [1, -1], [1, 1], [0, 2], [-1, 1], [-1, -1]]) / [2, 12**0.5]


class MapFigure:
    """The figure is always equally wide and no higher, so a tall map stands in its middle."""

    def __init__(self, atlas: StoredAtlas) -> None:
        self._atlas, grid = atlas, atlas.map.grid
        self.counts = np.bincount(atlas.map.units, minlength=len(grid))
        corners = grid.positions[:, None, ::-1] + (_HEXAGON if grid.hexagonal else _SQUARE)
        corners -= corners.min(axis=(0, 1))
        corners *= _SIZE / corners.max()
        corners[..., 0] += (_SIZE - corners[..., 0].max()) / 2
        self._corners = corners + _MARGIN
        pairs = atlas.partition.units[grid.pairs_within(1.5)].tolist()
        neighbours = {(min(pair), max(pair)) for pair in pairs}
        self.palette = colours.of_domains(atlas.cluster_ids, neighbours)

    @cached_property
    def colourings(self) -> dict[str, Colouring]:
        """The colours of the trained map in each of the `VIEWS`."""
        atlas, codebook = self._atlas, self._atlas.map.codebook
        key = [(self.palette[c.id], f"{c.id} {c.name}") for c in atlas.clusters]
        return {
            "clusters": Colouring(self._of_domains(atlas.partition.units.tolist()), key),
            "documents": colours.of_counts(self.counts),
            "components": colours.of_components(principal_components(codebook)),
            "u-matrix": colours.of_distances(u_matrix(codebook)),
        }

    def snapshots(self) -> list[dict[str, Any]]:
        """Describe the map during training: each unit's documents, and their commonest domain."""
        history, size = self._atlas.map.history, len(self.counts)
        ids, groups = np.unique(self._atlas.labels.domains[history.followed], return_inverse=True)
        count = min(len(history.epochs), max(2, _MOST_SNAPSHOT_CELLS // size))
        snapshots = []
        for at in np.linspace(0, len(history.epochs) - 1, count).round().astype(int):
            cells = history.units[at].astype(np.int64) * len(ids) + groups
            votes = np.bincount(cells, minlength=size * len(ids)).reshape(size, -1)
            domains = np.where(votes.any(axis=1), ids[votes.argmax(axis=1)], 0)
            epoch = int(history.epochs[at])
            snapshots.append(
                {
                    "epoch": epoch,
                    "error": round(float(history.errors[epoch - 1]), 4) if epoch else None,
                    "clusters": [self._of_domains(domains.tolist())],
                    "documents": colours.of_counts(history.counts[at]),
                }
            )
        return snapshots

    def draw(self, view: str, for_phones_too: bool = False) -> Figure:
        """Draw the map without a title or key. A page can choose between two sizes of names."""
        centres = self._corners.mean(axis=1, keepdims=True)
        cells = (centres + 0.96 * (self._corners - centres)).tolist()
        fills = self.colourings[view].fills
        return Figure(
            VIEWS[view][1],
            _SIZE + 2 * _MARGIN,
            self._corners[..., 1].max() + _MARGIN,
            [Area(cell, fill) for cell, fill in zip(cells, fills, strict=True)],
            [Lines(self._borders(), width=1.6)],
            self._names(_LABEL_SIZE, 3),
            self._names(_PHONE_LABEL_SIZE, 1) if for_phones_too else [],
        )

    def _of_domains(self, ids: list[int]) -> list[str]:
        return [self.palette.get(id_, colours.EMPTY) for id_ in ids]

    def _borders(self) -> list[Points]:
        sides = np.stack([self._corners, np.roll(self._corners, 1, axis=1)], axis=2)
        # A side is known by its middle, rounded well away from any tie.
        middles = (sides.mean(axis=2) * 4 + 0.123).round().astype(int).tolist()
        owners: dict[tuple[int, ...], list[int]] = defaultdict(list)
        clusters = self._atlas.partition.units.tolist()
        borders = []
        for unit, cluster in enumerate(clusters):
            for side, middle in enumerate(middles[unit]):
                sharing = owners[tuple(middle)]
                if sharing and sharing[0] != cluster:
                    borders.append(sides[unit, side].tolist())
                sharing.append(cluster)
        return borders

    def _names(self, size: int, most_terms: int) -> list[Label]:
        """Put each domain's first terms, one a line, as near its middle as there is room.

        Where not even one term fits, the domain's id stands for it.
        """
        centres, labels = self._corners.mean(axis=1), list[Label]()
        for cluster in sorted(self._atlas.clusters, key=lambda cluster: -cluster.documents):
            own = centres[self._atlas.partition.units == cluster.id]
            if not len(own):
                continue
            # The best place is near most of the domain's units, even if it lies in several pieces.
            some = own[:: len(own) // 200 + 1]
            nearness = 1 / (np.linalg.norm(some[:, None] - some, axis=2) + _SIZE / 12)
            places = some[np.argsort(-nearness.sum(axis=1), kind="stable")].tolist()
            terms = [term[:24] for term in cluster.name.split(", ")]
            share = len(own) / len(centres)
            n_lines = min(1 + (share > 1 / 60) + (share > 1 / 30), most_terms)
            choices = [*(terms[:count] for count in range(n_lines, 0, -1)), [str(cluster.id)]]
            trials = (_block(lines, x, y, size) for lines in choices for x, y in places)
            labels += next((block for block in trials if not _overlap(block, labels)), [])
        return labels


def _block(lines: list[str], x: float, y: float, size: int) -> list[Label]:
    reach = max(text_width(line, size) for line in lines) / 2
    x = min(max(x, reach + _MARGIN), _SIZE + _MARGIN - reach)
    top = max(y - 0.55 * size * (len(lines) - 1), _MARGIN + 0.6 * size)
    return [
        Label(x, top + 1.1 * size * row, line, "middle", size=size, halo=True)
        for row, line in enumerate(lines)
    ]


def _overlap(block: list[Label], others: list[Label]) -> bool:
    return any(
        abs(new.y - old.y) < 1.3 * new.size
        and 2 * abs(new.x - old.x) < text_width(f"{new.text}  {old.text}", new.size)
        for new in block
        for old in others
    )
