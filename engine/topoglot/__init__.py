"""topoglot's algorithms as a plain library."""

from topoglot.lazy import lazy_exports

__version__ = "0.3.0"

__getattr__ = lazy_exports(
    __name__,
    {
        "Atlas": ".atlas",
        "Translator": ".translate.translator",
        "clean": ".curation.calls",
        "label": ".curation.calls",
        "sample": ".curation.calls",
        "lm": ".lm",
        "mwe": ".mwe",
        "som": ".som",
        "text": ".text",
    },
)
