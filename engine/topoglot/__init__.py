"""topoglot's algorithms as a plain library."""

import os

from topoglot.lazy import lazy_exports

if os.name != "posix":
    raise ImportError("topoglot runs on Linux and macOS. On Windows, install it under WSL 2.")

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
