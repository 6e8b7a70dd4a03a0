"""The colours of clusters and of the units of a map."""

import colorsys

import numpy as np
from numpy.typing import ArrayLike, NDArray

EMPTY = "#f1f3f5"

# Hues nearly repeat after 8, 13, 21 and 34 ids; five tones then differ.
_TONES = (0.84, 0.75), (0.62, 0.62), (0.73, 0.35), (0.52, 0.4), (0.72, 0.8)
_BLUES = np.array([[244, 248, 252], [158, 202, 225], [49, 130, 189], [8, 48, 107]]) / 255
_EMBERS = np.array([[255, 250, 235], [250, 200, 110], [215, 95, 65], [75, 20, 70]]) / 255


def of_cluster(cluster_id: int) -> str:
    """It depends on the id alone, so a cluster keeps its colour from version to version."""
    hue = (0.2 + cluster_id * 0.381966) % 1  # The golden angle keeps near ids apart.
    lightness, saturation = _TONES[cluster_id % len(_TONES)]
    return _hex([colorsys.hls_to_rgb(hue, lightness, saturation)])[0]


def of_counts(counts: NDArray[np.integer]) -> list[str]:
    return _ramp(np.sqrt(counts / max(counts.max(), 1)), _BLUES)


def of_components(components: NDArray[np.float64]) -> list[str]:
    """Three values a unit as red, green and blue; NaN for a unit without a vector."""
    live = np.isfinite(components[:, 0])
    # Ranks spread the colours: a few far units would otherwise leave the rest grey.
    ranks = [np.searchsorted(np.sort(column[live]), column) for column in components.T]
    return np.where(live, _hex(0.25 + 0.7 * np.transpose(ranks) / live.sum()), EMPTY).tolist()


def of_distances(distances: NDArray[np.float64]) -> list[str]:
    known = np.isfinite(distances)
    low, high = np.percentile(distances[known], [1, 99]) if known.any() else (0, 0)
    levels = (np.nan_to_num(distances) - low) / max(high - low, 1e-9)
    return np.where(known, _ramp(levels, _EMBERS), EMPTY).tolist()


def _ramp(levels: NDArray[np.floating], stops: NDArray[np.float64]) -> list[str]:
    places = np.linspace(0, 1, len(stops))
    return _hex(np.transpose([np.interp(levels, places, channel) for channel in stops.T]))


def _hex(colours: ArrayLike) -> list[str]:
    return ["#" + row.tobytes().hex() for row in (np.array(colours) * 255).round().astype(np.uint8)]
