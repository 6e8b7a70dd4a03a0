"""Settings of maps. Importing this loads neither NumPy nor Numba."""

import math
from dataclasses import dataclass
from typing import Any, Literal

from topoglot.options import check_choice, check_range
from topoglot.vectors.settings import Metric

Topology = Literal["square", "hexagonal"]
Training = Literal["batch", "online"]
Classifier = Literal["prototypes", "vote"]

MAX_SIDE = 256
MAX_EPOCHS = 10_000


@dataclass(frozen=True, kw_only=True)
class SomSettings:
    """The shape of a map and its training schedule.

    The radius is the standard deviation of the Gaussian neighbourhood, in distances between
    neighbouring units. It decays exponentially from `radius`, by default a quarter of the longer
    side, to `final_radius`. Online training decays its `rate` likewise.
    """

    rows: int = 16
    columns: int = 16
    topology: Topology = "square"
    metric: Metric = "euclidean"
    training: Training = "batch"
    epochs: int = 20
    radius: float | None = None
    final_radius: float = 0.5
    rate: float = 0.25
    final_rate: float = 0.02
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("topology", self.topology, Topology)
        check_choice("metric", self.metric, Metric)
        check_choice("training", self.training, Training)
        check_range("the number of rows", self.rows, 1, MAX_SIDE)
        check_range("the number of columns", self.columns, 1, MAX_SIDE)
        check_range("the number of epochs", self.epochs, 1, MAX_EPOCHS)
        check_range("the final radius", self.final_radius, 0.01, MAX_SIDE)
        check_range("the radius", self.first_radius, self.final_radius, MAX_SIDE)
        check_range("the rate", self.rate, 1e-6, 0.5)
        check_range("the final rate", self.final_rate, 1e-6, 0.5)

    @property
    def first_radius(self) -> float:
        default = max(self.rows / 4, self.columns / 4, self.final_radius)
        return default if self.radius is None else self.radius

    def radius_at(self, epoch: int) -> float:
        return self.radius_after(epoch / (self.epochs - 1) if self.epochs > 1 else 1.0)

    def radius_after(self, progress: Any) -> Any:
        """`progress` is the share of training that is done: a number or an array."""
        return self.final_radius * (self.first_radius / self.final_radius) ** (1 - progress)

    def rate_after(self, progress: Any) -> Any:
        return self.final_rate * (self.rate / self.final_rate) ** (1 - progress)


def default_side(n_samples: int, largest: int) -> int:
    """The side of a square map of about five times the square root of `n_samples` units."""
    return min(largest, math.ceil(math.sqrt(min(5 * math.sqrt(n_samples), n_samples))))
