"""Translation adapted to each document."""

from typing import TYPE_CHECKING

from topoglot.lazy import lazy_exports

if TYPE_CHECKING:
    from topoglot.adapt.development import DevDocument as DevDocument
    from topoglot.adapt.settings import TranslationSettings as TranslationSettings
    from topoglot.adapt.tuning import tune as tune

__getattr__ = lazy_exports(
    __name__,
    {
        "DevDocument": ".development",
        "TranslationSettings": ".settings",
        "tune": ".tuning",
    },
)
