"""Self-organising maps of documents."""

from typing import TYPE_CHECKING

from topoglot.lazy import lazy_exports

if TYPE_CHECKING:
    from topoglot.som.estimator import SelfOrganizingMap as SelfOrganizingMap
    from topoglot.som.grid import Grid as Grid
    from topoglot.som.settings import SomSettings as SomSettings
    from topoglot.vectors.settings import VectorSettings as VectorSettings
    from topoglot.vectors.vectorizer import Vectorizer as Vectorizer

__getattr__ = lazy_exports(
    __name__,
    {
        "Grid": ".grid",
        "SelfOrganizingMap": ".estimator",
        "SomSettings": ".settings",
        "VectorSettings": "..vectors.settings",
        "Vectorizer": "..vectors.vectorizer",
    },
)
