"""What a reader does with a record that it cannot read."""

from collections.abc import Callable

from topoglot.errors import InputError

# If this returns, the record is passed over.
Reject = Callable[[InputError], None]


def refuse(error: InputError) -> None:
    """Raise the error, with the way to skip the record."""
    error.fix = f"{error.fix}; `train`, `align` and `translate` pass over it with --skip-bad"
    raise error
