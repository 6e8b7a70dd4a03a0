"""topoglot's algorithms as a plain library."""

from topoglot.lazy import lazy_exports

__version__ = "0.3.0"

__getattr__ = lazy_exports(
    __name__,
    {
        "Atlas": ".atlas",
        "Translator": ".translate.translator",
        "lm": ".lm",
        "mwe": ".mwe",
        "som": ".som",
        "text": ".text",
    },
)
