"""The map: one cell per unit, with the clusters' borders and names on top."""

from collections import defaultdict
from functools import cached_property

import numpy as np

from topoglot.atlas.report import colours
from topoglot.atlas.report.drawing import Area, Figure, Label, Lines, Points
from topoglot.atlas.stored import StoredAtlas
from topoglot.som.views import principal_components, u_matrix

VIEWS = {
    "clusters": "Clusters",
    "components": "Components",
    "documents": "Documents",
    "u-matrix": "U-matrix",
}

_SIZE, _MARGIN = 720, 6
_LABEL_SIZE = 13
_SQUARE = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) / 2
_HEXAGON = np.array([[0, -2], [1, -1], [1, 1], [0, 2], [-1, 1], [-1, -1]]) / [2, 12**0.5]


class MapFigure:
    def __init__(self, atlas: StoredAtlas) -> None:
        self._atlas, grid = atlas, atlas.map.grid
        self.counts = np.bincount(atlas.map.units, minlength=len(grid))
        corners = grid.positions[:, None, ::-1] + (_HEXAGON if grid.hexagonal else _SQUARE)
        corners -= corners.min(axis=(0, 1))
        self._corners = corners * (_SIZE / corners.max()) + _MARGIN

    @cached_property
    def fills(self) -> dict[str, list[str]]:
        """Each unit's colour in each of the `VIEWS`."""
        palette = {id_: colours.of_cluster(id_) for id_ in self._atlas.cluster_ids}
        clusters = [palette[id_] for id_ in self._atlas.partition.units.tolist()]
        codebook = self._atlas.map.codebook
        components = colours.of_components(principal_components(codebook))
        distances = colours.of_distances(u_matrix(codebook))
        fills = clusters, components, colours.of_counts(self.counts), distances
        return dict(zip(VIEWS, fills, strict=True))

    def draw(self, view: str) -> Figure:
        centres = self._corners.mean(axis=1, keepdims=True)
        cells = (centres + 0.96 * (self._corners - centres)).tolist()
        width, height = self._corners.max(axis=(0, 1)) + _MARGIN
        return Figure(
            f"The map: {VIEWS[view]}",
            width,
            height,
            [Area(cell, fill) for cell, fill in zip(cells, self.fills[view], strict=True)],
            [Lines(self._borders(), width=1.6)],
            self._names(width),
        )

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

    def _names(self, width: float) -> list[Label]:
        """Each cluster's id and first terms, as near its middle as the larger ones leave room."""
        centres = self._corners.mean(axis=1)
        labels: list[Label] = []
        for cluster in sorted(self._atlas.clusters, key=lambda cluster: -cluster.documents):
            own = centres[self._atlas.partition.units == cluster.id]
            if not len(own):
                continue
            n_terms = 1 + (len(own) > len(centres) / 25) + (len(own) > len(centres) / 8)
            text = f"{cluster.id} {','.join(cluster.name.split(',')[:n_terms])[:32]}"
            reach = _half_width(text)
            for x, y in own[np.argsort(np.square(own - np.median(own, axis=0)).sum(axis=1))]:
                x = min(max(x, reach + _MARGIN), width - reach - _MARGIN)
                if not any(
                    abs(x - other.x) < reach + _half_width(other.text)
                    and abs(y - other.y) < 1.3 * _LABEL_SIZE
                    for other in labels
                ):
                    labels.append(Label(x, y, text, "middle", size=_LABEL_SIZE, halo=True))
                    break
        return labels


def _half_width(text: str) -> float:
    return 0.3 * _LABEL_SIZE * len(text)
