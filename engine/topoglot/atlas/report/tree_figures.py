"""How the domains came about: their dendrogram, and the curves that say where to cut a tree."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from topoglot.atlas.report.drawing import (
    FAINT,
    INK,
    MUTED,
    Figure,
    Label,
    Lines,
    swatch,
    text_width,
)
from topoglot.atlas.stored import StoredAtlas
from topoglot.cluster.settings import MAX_CLUSTERS
from topoglot.cluster.tree import Tree

_WIDTH = 380  # A phone shows a figure at nearly its own size.
_ACCENT = "#2563a8"
_ROW, _TREE_WIDTH = 20, 110


def tree_figures(atlas: StoredAtlas, palette: dict[int, str]) -> dict[str, Figure]:
    figures = {"dendrogram": _dendrogram(atlas, palette), "knee": _knee_curve(atlas)}
    if len(gains := atlas.partition.gains):
        title = "Held-out gain over one model, in nats a word"
        figures["gain"] = _curve(title, gains, 1, {len(atlas.clusters): "chosen"})
    return figures


def _domain_tree(atlas: StoredAtlas) -> Tree:
    """Agglomerate the domains by the mean vector of their documents' units."""
    units, domains = atlas.map.units, atlas.labels.domains
    shape = max(atlas.cluster_ids) + 1, len(atlas.map.grid)
    counts = sparse.csr_array((np.ones(len(units), np.float32), (domains, units)), shape)
    counts = counts[list(atlas.cluster_ids)]
    means = counts @ atlas.map.codebook.sketch() / np.maximum(counts.sum(axis=1), 1)[:, None]
    return Tree.of_gram(means @ means.T, "ward", normalize=False)


def _dendrogram(atlas: StoredAtlas, palette: dict[int, str]) -> Figure:
    """Draw the tree whose leaves are the domains, each once."""
    merges, count = _domain_tree(atlas).merges, len(atlas.clusters)
    title = "Domains that join further right are more alike"
    figure = Figure(title, _WIDTH, count * _ROW + 36, labels=[Label(8, 12, title, size=13)])
    tallest = max(merges[:, 2].max(initial=0), 1e-9)
    joints = Lines([], MUTED, 1.3)
    figure.lines.append(joints)

    def place(node: int) -> tuple[float, float]:
        if node >= count:
            first, second, height, _ = merges[node - count]
            upper, lower = place(int(first)), place(int(second))
            x = _TREE_WIDTH - (_TREE_WIDTH - 8) * height / tallest
            joints.runs.append([upper, (x, upper[1]), (x, lower[1]), lower])
            return x, (upper[1] + lower[1]) / 2
        y, domain = 30 + _ROW * (len(figure.areas) + 0.5), atlas.clusters[node]
        text = f"{domain.id} {domain.name}"
        while text_width(text, 12) > _WIDTH - _TREE_WIDTH - 12:
            text = text[:-2] + "…"
        figure.areas.append(swatch(_TREE_WIDTH, y, palette[domain.id]))
        figure.labels.append(Label(_TREE_WIDTH + 17, y, text))
        return _TREE_WIDTH, y

    place(2 * count - 2)
    return figure


def _knee_curve(atlas: StoredAtlas) -> Figure:
    tree, chosen = atlas.partition.tree, len(atlas.clusters)
    heights = tree.merges[::-1, 2][: max(32, chosen + 4)]
    first, second = tree.knees(MAX_CLUSTERS)
    marks = {second: "knee 2", first: "knee", chosen: "chosen"}
    return _curve("Height at which the tree of units is cut", heights, 2, marks)


def _curve(title: str, values: NDArray[np.float64], first: int, marks: dict[int, str]) -> Figure:
    """`values` for `first` clusters and up, with some numbers of clusters marked."""
    figure = Figure(title, _WIDTH, 250, labels=[Label(8, 12, title, size=13)])
    left, right, top, bottom = 48, _WIDTH - 28, 44, 212
    ticks = _round_ticks(values.min(initial=0), values.max(initial=1e-3))
    counts = np.arange(len(values)) + first
    xs = np.linspace(left, right, len(values))
    ys = np.interp(values, ticks[[0, -1]], [bottom, top])
    for value, y in zip(ticks, np.linspace(bottom, top, len(ticks)), strict=True):
        figure.lines.append(Lines([[(left, y), (right, y)]], FAINT, 1))
        figure.labels.append(Label(left - 6, y, f"{value:.3g}", "end", MUTED))
    every = len(values) // 10 + 1
    for count, x, y in zip(counts.tolist(), xs, ys, strict=True):
        if count % every == 0:
            figure.labels.append(Label(x, bottom + 12, str(count), "middle", MUTED))
        if count in marks:
            end = max(y - 20, top - 8)
            figure.lines.append(Lines([[(x, bottom), (x, end)]], INK, 0.8))
            figure.labels.append(Label(x, end - 8, marks[count], "middle", halo=True))
    if len(values):
        figure.lines.append(Lines([list(zip(xs, ys, strict=True))], _ACCENT, 2))
    figure.labels.append(Label((left + right) / 2, bottom + 28, "domains", "middle", MUTED))
    return figure


def _round_ticks(low: float, high: float) -> NDArray[np.float64]:
    """A few evenly spaced round numbers that reach from `low` to `high`."""
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10((high - low) / 5))
    step = steps[np.argmax(5 * steps >= high - low)]
    return np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step
