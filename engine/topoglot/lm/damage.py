"""The error for damage that shows only once a model's n-grams are read."""

from pathlib import Path

from topoglot.errors import InputError


class DamagedModel(InputError):
    """A model's n-grams are missing, miscounted or out of range."""


def require_sound(is_sound: object, path: Path | None = None) -> None:
    """Raise `DamagedModel` unless a check of the model at `path` has passed."""
    if not is_sound:
        raise DamagedModel("the language model is damaged", "copy it again", path)
