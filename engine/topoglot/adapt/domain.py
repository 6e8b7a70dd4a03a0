"""What a passage is about, as weights over the models at hand."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class Domain(NamedTuple):
    """Mixture weights, or `None` where unused. Those over clusters end with the total model's."""

    atlas: NDArray[np.float64] | None = None  # These weigh the atlas's clusters.
    training: NDArray[np.float64] | None = None  # These weigh the clusters of the parallel text.
    familiarity: NDArray[np.float64] | None = None  # These weigh the system's LM and the atlas's.
