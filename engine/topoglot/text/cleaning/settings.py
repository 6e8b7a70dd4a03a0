"""Which cleaning steps run. Importing this loads neither NumPy nor Numba."""

from collections.abc import Iterable
from dataclasses import dataclass, fields

from topoglot.errors import InputError

DETECT = "auto"  # As a tokenizer's language in a build: that of most of the text.


@dataclass(frozen=True, kw_only=True)
class CleanSettings:
    """What is removed."""

    other_languages: bool = True
    duplicates: bool = True
    near_duplicates: bool = True
    boilerplate: bool = True
    noise: bool = True

    @classmethod
    def keeping(cls, names: Iterable[str]) -> "CleanSettings":
        """Without the steps that remove what is named, such as "near-duplicates" or "all"."""
        steps = {field.name.replace("_", "-"): field.name for field in fields(cls)}
        kept = {name.strip().lower() for name in names}
        for name in kept - {*steps, "all", "none"}:
            fix = f"give all, none, or some of: {', '.join(steps)}"
            raise InputError(f"no cleaning step removes {name!r}", fix)
        return cls(**{field: not kept & {name, "all"} for name, field in steps.items()})
