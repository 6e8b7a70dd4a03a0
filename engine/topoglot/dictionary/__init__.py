"""Bilingual dictionaries and glossaries."""

from typing import TYPE_CHECKING

from topoglot.lazy import lazy_exports

if TYPE_CHECKING:
    from topoglot.dictionary.index import Dictionary
    from topoglot.dictionary.loading import load_dictionary

__all__ = ["Dictionary", "load_dictionary"]

__getattr__ = lazy_exports(
    __name__,
    {
        "Dictionary": ".index",
        "load_dictionary": ".loading",
    },
)
