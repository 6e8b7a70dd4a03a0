"""Adapting the models of transformers with an atlas. Running one needs the `neural` extra."""

from typing import TYPE_CHECKING

from topoglot.lazy import lazy_exports

if TYPE_CHECKING:
    from topoglot.neural.processor import AtlasLogitsProcessor as AtlasLogitsProcessor

__getattr__ = lazy_exports(__name__, {"AtlasLogitsProcessor": ".processor"})
