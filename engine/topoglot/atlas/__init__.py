"""An atlas: the map of a crawl, its clusters, and a language model for each and for all."""

from typing import TYPE_CHECKING

from topoglot.lazy import lazy_exports

if TYPE_CHECKING:
    from topoglot.atlas.atlas import Atlas as Atlas
    from topoglot.atlas.stored import Assignment as Assignment

__getattr__ = lazy_exports(__name__, {"Assignment": ".stored", "Atlas": ".atlas"})
