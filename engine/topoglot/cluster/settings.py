"""How clusters are found. Importing this loads neither NumPy nor Numba."""

from dataclasses import dataclass
from typing import Literal

from topoglot.options import Settings, option

CountRule = Literal["auto", "knee", "knee2"]
Linkage = Literal["ward", "single", "complete", "average", "weighted", "centroid", "median"]
Direct = Literal["kmeans", "bisection"]
Method = Literal[Linkage, Direct]
Basis = Literal["words", "directions", "vectors"]
Vectors = Literal["subjects", "terms"]

MAX_AUTO_CLUSTERS = 32
MAX_CLUSTERS = 255


@dataclass(frozen=True, kw_only=True)
class ClusterSettings(Settings):
    """`clusters` is their number or a rule that chooses it.

    A linkage compares units by how often their documents use each word, by the directions of
    their vectors or, as the thesis does, by those vectors as they are. The direct methods
    cluster documents instead of units; a rule then takes their number from Ward's tree.
    """

    clusters: int | CountRule = option(
        "auto", "The number of clusters, or a rule that chooses it.", limits=(1, MAX_CLUSTERS)
    )
    method: Method = option("ward", "How clusters are formed.")
    basis: Basis = option("directions", "What a linkage compares units by.")
    vectors: Vectors = option("subjects", "Map learnt subject vectors, or the weights of terms.")
    sample_size: int = option(
        30_000, "Learn the subjects and the map from so many documents.", limits=(1000, 10**7)
    )
