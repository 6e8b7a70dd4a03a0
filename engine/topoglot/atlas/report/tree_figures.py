"""How the clusters came about: the dendrogram, and the curves that say where to cut it."""

import numpy as np
from numpy.typing import NDArray

from topoglot.atlas.report import colours
from topoglot.atlas.report.drawing import FAINT, INK, MUTED, Area, Figure, Label, Lines
from topoglot.atlas.stored import StoredAtlas
from topoglot.cluster.settings import MAX_CLUSTERS

_WIDTH = 600
_ACCENT = "#2563a8"
_MOST_BRANCHES = 64


def dendrogram(atlas: StoredAtlas) -> Figure:
    """The top of the tree, down to as many branches as there are clusters."""
    partition = atlas.partition
    merges, size = partition.tree.merges, partition.tree.n_leaves
    count = min(len(atlas.clusters), size, _MOST_BRANCHES)
    branch_of_unit = np.full(len(partition.units), -1)
    branch_of_unit[partition.leaves] = partition.tree.cut(count)
    branches = branch_of_unit[atlas.map.units]
    names = {cluster.id: cluster.name for cluster in atlas.clusters}
    row = min(max(570 // count, 18), 60)
    figure = Figure("Dendrogram of the map's units", _WIDTH, count * row + 16)
    tallest = max(merges[:, 2].max(initial=0), 1e-9)
    joints, right = Lines([], MUTED, 1.3), 0.5 * _WIDTH
    figure.lines.append(joints)

    def place(node: int) -> tuple[float, float]:
        if node >= 2 * size - count:
            first, second, height, _ = merges[node - size]
            upper, lower = place(int(first)), place(int(second))
            x = right - (right - 10) * height / tallest
            joints.runs.append([upper, (x, upper[1]), (x, lower[1]), lower])
            return x, (upper[1] + lower[1]) / 2
        y = 8 + row * (len(figure.areas) + 0.5)
        cluster = int(np.bincount(partition.documents[branches == node], minlength=1).argmax())
        square = [(right + dx, y + dy) for dx, dy in ((0, -6), (12, -6), (12, 6), (0, 6))]
        figure.areas.append(Area(square, colours.of_cluster(cluster)))
        figure.labels.append(Label(right + 18, y, f"{cluster} {names.get(cluster, '')}"[:44]))
        return right, y

    place(2 * size - 2)
    return figure


def knee_curve(atlas: StoredAtlas) -> Figure:
    tree, chosen = atlas.partition.tree, len(atlas.clusters)
    heights = tree.merges[::-1, 2][: max(32, chosen + 4)]
    first, second = tree.knees(MAX_CLUSTERS)
    marks = {second: "knee 2", first: "knee", chosen: "chosen"}
    return _curve("Height of the merge undone for each number of clusters", heights, 2, marks)


def gain_curve(atlas: StoredAtlas) -> Figure:
    title = "Held-out gain over one model, in nats a word"
    return _curve(title, atlas.partition.gains, 1, {len(atlas.clusters): "chosen"})


def _curve(title: str, values: NDArray[np.float64], first: int, marks: dict[int, str]) -> Figure:
    """`values` for `first` clusters and up, with some numbers of clusters marked."""
    figure = Figure(title, _WIDTH, 250, labels=[Label(8, 12, title)])
    left, right, top, bottom = 48, _WIDTH - 28, 44, 212
    ticks = _round_ticks(values.min(initial=0), values.max(initial=1e-3))
    counts = np.arange(len(values)) + first
    xs = np.linspace(left, right, len(values))
    ys = np.interp(values, ticks[[0, -1]], [bottom, top])
    for value, y in zip(ticks, np.linspace(bottom, top, len(ticks)), strict=True):
        figure.lines.append(Lines([[(left, y), (right, y)]], FAINT, 1))
        figure.labels.append(Label(left - 6, y, f"{value:.3g}", "end", MUTED, 11))
    every = len(values) // 12 + 1
    for count, x, y in zip(counts.tolist(), xs, ys, strict=True):
        if count % every == 0:
            figure.labels.append(Label(x, bottom + 12, str(count), "middle", MUTED, 11))
        if count in marks:
            end = max(y - 20, top - 8)
            figure.lines.append(Lines([[(x, bottom), (x, end)]], INK, 0.8))
            figure.labels.append(Label(x, end - 8, marks[count], "middle", size=11, halo=True))
    if len(values):
        figure.lines.append(Lines([list(zip(xs, ys, strict=True))], _ACCENT, 2))
    figure.labels.append(Label((left + right) / 2, bottom + 28, "clusters", "middle", MUTED, 11))
    return figure


def _round_ticks(low: float, high: float) -> NDArray[np.float64]:
    """A few evenly spaced round numbers that reach from `low` to `high`."""
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / 5))
    step = steps[np.argmax(5 * steps >= high - low)]
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
