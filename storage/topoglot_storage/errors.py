"""Failures of the storage layer."""

from topoglot.errors import InputError, TopoglotError


class Unavailable(TopoglotError):
    """The database, store or broker cannot be used now. Trying again later may help."""


class NotFound(InputError):
    """No job, name or artifact goes by the given id."""


class Conflict(InputError):
    """The request does not fit the present state of a job or name."""


class Damaged(InputError):
    """A stored or transferred file does not match its checksum."""
