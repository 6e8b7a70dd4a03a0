"""How clusters are found. Importing this loads neither NumPy nor Numba."""

from dataclasses import dataclass
from typing import Literal, get_args

from topoglot.errors import InputError
from topoglot.options import check_choice

Rule = Literal["auto", "knee", "knee2"]
Linkage = Literal["ward", "single", "complete", "average", "weighted", "centroid", "median"]
Direct = Literal["kmeans", "bisection"]
Method = Literal[Linkage, Direct]
Basis = Literal["words", "directions", "vectors"]

MAX_AUTO_CLUSTERS = 32
MAX_CLUSTERS = 255


@dataclass(frozen=True, kw_only=True)
class ClusterSettings:
    """`clusters` is their number or a rule that chooses it.

    A linkage compares units by how often their documents use each word, by the directions of
    their vectors or, as the thesis does, by those vectors as they are. The direct methods
    cluster documents instead of units; a rule then takes their number from Ward's tree.
    """

    clusters: int | Rule = "auto"
    method: Method = "ward"
    basis: Basis = "words"

    def __post_init__(self) -> None:
        check_choice("clustering method", self.method, Method)
        check_choice("basis for comparing units", self.basis, Basis)
        if self.clusters not in (*get_args(Rule), *range(1, MAX_CLUSTERS + 1)):
            fix = f"give {', '.join(get_args(Rule))} or a number from 1 to {MAX_CLUSTERS}"
            raise InputError(f"{self.clusters!r} is not a number of clusters", fix)
