"""What a reader does with a record that it cannot read."""

from collections.abc import Callable

from topoglot.errors import InputError

MAX_NAMED = 5  # So many faults of each kind get a warning of their own.

# If this returns, the record is passed over.
Reject = Callable[[InputError], None]


def refuse(error: InputError) -> None:
    """Raise the error, with the way to skip the record."""
    error.fix = f"{error.fix}; `train`, `align` and `translate` pass over it with --skip-bad"
    raise error


def skip_warning(error: InputError, name: str) -> str:
    """Return the warning that a record of the file `name` was passed over."""
    place = f"{name}:{error.line}" if error.line else name
    return f"{place}: skipped, because {error.cause}"
