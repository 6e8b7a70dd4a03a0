"""Phrase-based machine translation."""

from typing import TYPE_CHECKING

from topoglot.lazy import lazy_exports

if TYPE_CHECKING:
    from topoglot.mt.alignment.aligner import align as align
    from topoglot.mt.phrases.table import PhraseTable as PhraseTable
    from topoglot.mt.system import System as System
    from topoglot.mt.training.local import train as train

__getattr__ = lazy_exports(
    __name__,
    {
        "PhraseTable": ".phrases.table",
        "System": ".system",
        "align": ".alignment.aligner",
        "train": ".training.local",
    },
)
