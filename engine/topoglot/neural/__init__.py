"""Adapting the models of transformers with an atlas. Running one needs the `neural` extra."""

from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from topoglot.errors import InputError
from topoglot.lazy import lazy_exports

if TYPE_CHECKING:
    from topoglot.neural.model import NeuralModel as NeuralModel
    from topoglot.neural.processor import AtlasLogitsProcessor as AtlasLogitsProcessor

_EXPORTS = {"AtlasLogitsProcessor": ".processor", "NeuralModel": ".model"}
_export = lazy_exports(__name__, _EXPORTS)


def require_extra() -> None:
    """Raise `InputError`, with the way to install it, unless the `neural` extra is installed."""
    if missing := [name for name in ("torch", "transformers", "langcodes") if not find_spec(name)]:
        raise InputError(
            f"neural models need the neural extra, but {missing[0]} is not installed",
            "in topoglot's source folder, run: pip install '.[neural]'",
        )


def __getattr__(name: str) -> Any:
    if name in _EXPORTS:
        require_extra()
    return _export(name)
