"""The colours of domains and of the units of a map, with the keys that explain them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

EMPTY = "#f1f3f5"
NO_DOMAIN = "#c3c9d0"

Key = list[tuple[str, str]]  # Each colour comes with what it means.

_BLUES = np.array([[244, 248, 252], [158, 202, 225], [49, 130, 189], [8, 48, 107]]) / 255
_EMBERS = np.array([[255, 250, 235], [250, 200, 110], [215, 95, 65], [75, 20, 70]]) / 255

# Domains take twelve hues in three tones, chosen in B. Ottosson's Oklab, where distances are as
# people see them. A tone is a lightness and a chroma.
_TONES = (0.76, 0.125), (0.63, 0.115), (0.88, 0.07)
_HUES = (np.arange(12) * 5 % 12 + 8.3) * np.pi / 6
_PALETTE = np.array([[L, C * np.cos(h), C * np.sin(h)] for L, C in _TONES for h in _HUES])
# Neighbours differ by the first distance where an unused colour allows it. A colour is used twice
# sooner than let them differ by less than the second.
_GOOD_DISTANCE, _LEAST_DISTANCE = 0.13, 0.09
_OKLAB_TO_CONES = np.array([[1, 0.3963, 0.2158], [1, -0.1056, -0.0639], [1, -0.0895, -1.2915]])
_CONES_TO_RGB = np.array(
    [[4.0767, -3.3077, 0.2310], [-1.2684, 2.6098, -0.3413], [-0.0042, -0.7034, 1.7076]]
)


class Colouring(NamedTuple):
    fills: list[str]  # There is one for each unit.
    key: Key


def of_domains(ids: Iterable[int], neighbours: set[tuple[int, int]]) -> dict[int, str]:
    """Give each domain a colour that is unlike those of its neighbours on the map.

    A domain takes the colour of its id where it can, and older domains choose first. So most
    keep their colour from version to version.
    """
    distances = np.linalg.norm(_PALETTE[:, None] - _PALETTE, axis=2)
    chosen: dict[int, int] = {}
    for id_ in sorted(ids):
        beside = [colour for other, colour in chosen.items() if (other, id_) in neighbours]
        room = distances[:, beside].min(axis=1, initial=_GOOD_DISTANCE)
        uses = np.bincount([*chosen.values()], minlength=len(_PALETTE))
        turn = (np.arange(len(_PALETTE)) - id_ + 1) % len(_PALETTE)
        chosen[id_] = int(np.lexsort((turn, -room, uses, -np.minimum(room, _LEAST_DISTANCE)))[0])
    linear = (_PALETTE @ _OKLAB_TO_CONES.T) ** 3 @ _CONES_TO_RGB.T
    palette = _hex(linear.clip(0, 1) ** (1 / 2.2))
    return {id_: palette[colour] for id_, colour in chosen.items()}


def of_counts(counts: NDArray[np.integer]) -> Colouring:
    most = max(int(counts.max()), 1)
    steps = np.unique((most * np.linspace(0, 1, 5) ** 2).round().astype(int))
    key = zip(_ramp(np.sqrt(steps / most), _BLUES), map("{:,}".format, steps), strict=True)
    return Colouring(_ramp(np.sqrt(counts / most), _BLUES), [*key])


def of_components(components: NDArray[np.float64]) -> Colouring:
    """Show three values a unit as red, green and blue. A unit without a vector has NaN."""
    live = np.isfinite(components[:, 0])
    # Ranks spread the colours: a few far units would otherwise leave the rest grey.
    ranks = [np.searchsorted(np.sort(column[live]), column) for column in components.T]
    fills = np.where(live, _hex(0.25 + 0.7 * np.transpose(ranks) / live.sum()), EMPTY).tolist()
    names = "first component", "second", "third"
    return Colouring(fills, [*zip(_hex(0.25 + 0.7 * np.eye(3)), names, strict=True)])


def of_distances(distances: NDArray[np.float64]) -> Colouring:
    known = np.isfinite(distances)
    low, high = np.percentile(distances[known], [1, 99]) if known.any() else (0, 0)
    levels = (np.nan_to_num(distances) - low) / max(high - low, 1e-9)
    steps = np.linspace(0, 1, 4)
    key = zip(_ramp(steps, _EMBERS), (f"{low + s * (high - low):.2f}" for s in steps), strict=True)
    return Colouring(np.where(known, _ramp(levels, _EMBERS), EMPTY).tolist(), [*key])


def _ramp(levels: NDArray[np.floating], stops: NDArray[np.float64]) -> list[str]:
    places = np.linspace(0, 1, len(stops))
    return _hex(np.transpose([np.interp(levels, places, channel) for channel in stops.T]))


def _hex(colours: ArrayLike) -> list[str]:
    return ["#" + row.tobytes().hex() for row in (np.array(colours) * 255).round().astype(np.uint8)]
